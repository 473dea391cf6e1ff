package redact

import (
	"strings"
	"testing"
)

func TestCredentialsAndHosts(t *testing.T) {
	known := Identity{Hosts: []string{"gpu7.lab.example"}, Domains: []string{"site.example."}}
	for text, want := range map[string]string{
		"https://bob@corp.example:pw@host/simple":   "https://REDACTED@host/simple",
		"curl -u bob:pw x":                          "curl -u REDACTED x",
		"['--token', 'pw']":                         "['--token', 'REDACTED']",
		"on 10.1.2.3:/sw, not /cudnn/8.9.2.26:/lib": "on REDACTED:/sw, not /cudnn/8.9.2.26:/lib",
		"GH_PAT=pw":                          "GH_PAT=REDACTED",
		"docker login -u bob -p pw":          "docker login -u bob -p REDACTED",
		"gsk_" + strings.Repeat("a", 24):     "REDACTED",
		"https://hooks.chat.example/T1/pw":   "https://hooks.chat.example/REDACTED",
		"/work/08123/kim/x":                  "/work/08123/USER/x",
		"vega.lab.example, a.b.site.example": "HOST, HOST",
		"python3: no module\ncn04: lost":     "python3: no module\nHOST: lost",
	} {
		if got := Text(text, known); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestValue(t *testing.T) {
	for value, want := range map[string]string{
		"/a:https://bob@corp.example:p/w@h:8443/x?k=1:/b":  "/a:REDACTED:/b",
		"/a:bob:pw@10.0.0.1/x:/b":                          "/a:REDACTED:/b",
		"--xla_dump_to=s3://key:pw@b/x --xla_y":            "--xla_dump_to=REDACTED --xla_y",
		"https://h/bot1:pw/send:$HOME/b":                   "REDACTED:$HOME/b",
		"/a:https://u:pw@h/x:https://h2/pw:ssh://h3/pw:/b": "/a:REDACTED:/b",
		"/a/TOKEN=pw:/b":                                   "/a/TOKEN=REDACTED:/b",
	} {
		if got := Value(value); got != want {
			t.Errorf("%q gives %q, want %q", value, got, want)
		}
	}
	for _, value := range []string{
		"/opt/secret:/opt/python@3.11/lib:/home/al@uni.example/lib::", "@:@v#.#:@stdlib", "cuda@12.1:gcc/11",
		"cuda>=12.1 brand=tesla,driver>=470",
		`C:\Users\al@uni.example\bin;D:/x`, "/srv/webhook/src", "GPU-0123abcd-4567-89ef-0123-456789abcdef",
	} {
		if got := Value(value); got != value {
			t.Errorf("%q became %q", value, got)
		}
	}
}

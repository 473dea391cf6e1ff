package redact

import (
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	known := Identity{Home: "/data/u/kim", Users: []string{"kim", ""}, Hosts: []string{"gpu7.lab.example"}}
	for text, want := range map[string]string{
		"/data/u/kim/env and /data/u/kimono":             "~/env and /data/u/kimono",
		"/home/ann/x, /scratch/ann/y, annotate":          "~/x, /scratch/USER/y, annotate",
		`C:\Users\Jo Doe\env\a.dll`:                      `~\env\a.dll`,
		"/Users/bo/x and /mnt/c/Users/cy/y":              "~/x and ~/y",
		"(base) lee@box-3:~$ ls /work/lee; ssh box-3":    "(base) USER@HOST:~$ ls /work/USER; ssh HOST",
		"mail kim.b@uni.example now":                     "mail USER@HOST now",
		"on gpu7 by kim kim":                             "on HOST by USER USER",
		"hostname=DESK-1 ; Mar 4":                        "hostname=HOST ; Mar 4",
		"https://me:p4ss@index.example/simple":           "https://REDACTED@index.example/simple",
		"HF_TOKEN=abc x --token def":                     "HF_TOKEN=REDACTED x --token REDACTED",
		`{"api_key": "a b"}`:                             `{"api_key": REDACTED}`,
		"use hf_" + strings.Repeat("a", 30):              "use REDACTED",
		"al@ws_lab3:~$ ls; bo@library7:~$":               "USER@HOST:~$ ls; USER@HOST:~$",
		"(al@uni.example), al@10.1.2.3":                  "(USER@HOST), USER@REDACTED",
		"n17:12345:12399 [0] NCCL WARN":                  "HOST:12345:12399 [0] NCCL WARN",
		"srun: error: n17: task 0":                       "srun: error: HOST: task 0",
		"host : n7.uni.example SLURMD_NODENAME=n42":      "host : HOST SLURMD_NODENAME=HOST",
		"/scratch/al/x /u/bo/x /d1/cy/miniconda3/x":      "/scratch/USER/x /u/USER/x /d1/USER/miniconda3/x",
		"/homes/d/dee/x /home/users/eve/x /home/j.doe/x": "~/USER/x ~/x ~/x",
		"/home/u/.julia/x /home/user/envs/x":             "~/.julia/x ~/envs/x",
		`C:\Users\Mary Ann Lee\x d:\mary ann lee\y`:      `~\x d:\USER\y`,
		"USER=al /tmp/torchinductor_zed/x":               "USER=USER /tmp/torchinductor_USER/x",
		"https://me:p/s@s@pypi.corp.example/simple":      "https://REDACTED@HOST/simple",
		"--api_key a WANDB_KEY=b PGPASS=c /x?sig=d&e":    "--api_key REDACTED WANDB_KEY=REDACTED PGPASS=REDACTED /x?sig=REDACTED&e",
		"Authorization: token a Cookie: sid=b":           "Authorization: token REDACTED Cookie: REDACTED",
		"connect to 10.2.3.4, fe80::1ff:fe23:4567:890a":  "connect to REDACTED, REDACTED",
		"/home/library/x: library-missing":               "~/x: library-missing",
		"peer 10.1.2.3:29500":                            "peer REDACTED",
	} {
		if got := Text(text, known); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestTechnicalTextStays(t *testing.T) {
	text := "libcublas 12.1.3.1, libcurand 10.3.2.106, memcpy@GLIBC_2.14 add Flux@0.9.0 f@libcudnn.so.8 /usr/local/cuda" +
		" tokenizers==0.19 cuDNN 4 changed the signature of f" +
		" /opt/miniconda3/lib ?parse@jit@torch@@_N@Z checkout@v4 c10::cuda::add 2025-01-02 10:11:12 from 12.1.3.1 to 12.4.2.65 a.py:12:13"
	if got := Text(text, Identity{Home: "/", Users: []string{"root"}, Hosts: []string{"cuda"}}); got != text {
		t.Errorf("got %q", got)
	}
}

func FuzzText(f *testing.F) {
	f.Add("ann@box:~$ cat /home/ann/x TOKEN=1", "/home/b")
	f.Add("", "/home/\xff")
	f.Fuzz(func(t *testing.T, text, home string) {
		if got := Text(text+"\n/home/zq9/env\n", Identity{Home: home}); strings.HasSuffix(got, "\n/home/zq9/env\n") {
			t.Errorf("the home folder is still in %q", got)
		}
	})
}

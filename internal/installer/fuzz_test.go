package installer

import (
	"io/fs"
	"strings"
	"testing"
)

func FuzzAnswers(f *testing.F) {
	for _, seed := range []string{
		" + jaxlib==0.6.2\n - jaxlib==0.5.3\n", " + mine @ file:///src\n", "Would make no changes\n", "Downloading numpy (17.1MiB)",
		"  Using cached https://example.org/a-1.0%2Bcu12-py3-none-any.whl (240 kB)", "../../../bin/a,,\n../../../../etc/b,,\n\"c",
		`{"install": [{"metadata": {"name": "A_b", "version": "1"}, "download_info": {"url": "file:///a.whl"}}]}`,
		`{"success": true, "actions": {"LINK": [{"name": "a"}], "UNLINK": [{"name": "b"}], "FETCH": [{"name": "a", "size": 1}]}}`,
		"[[packages]]\nname = 'a'\nwheels = [{ size = 1, upload-time = 2024-02-05T23:56:56Z }]",
		"error: Failed to fetch https://me:secret@example.org/simple\n401 Unauthorized",
	} {
		f.Add(seed)
	}
	pattern := transferPattern()
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = readUVDryRun(text, Source{})
		_, _ = readLock(text, Source{})
		_, _ = readPipReport([]byte(text), Source{})
		_, _ = readCondaDryRun([]byte(text), Source{})
		if announced, ok := readTransfer(pattern, text); ok && announced.size < 0 {
			t.Errorf("a size of %d", announced.size)
		}
		for _, file := range filesOnRecord(text, "lib/python3.12/site-packages") {
			if !fs.ValidPath(file) {
				t.Errorf("%q leads out of the prefix", file)
			}
		}
		if says := failure("pip", text).Says; strings.Contains(says, "\n") || strings.Contains(says, "//me:secret@") {
			t.Errorf("it says %q", says)
		}
	})
}

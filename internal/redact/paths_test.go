package redact_test

import (
	"strings"
	"testing"

	"github.com/culprit/culprit/internal/redact"
)

func TestPaths(t *testing.T) {
	for _, c := range []struct{ user, in, want string }{
		{"ann", "/home/ann/channel/planning:/data/ann_envs/x", "/home/USER/channel/planning:/data/USER_envs/x"},
		{"lib", "/home/lib/env/lib:/usr/lib", "/home/USER/env/lib:/usr/lib"},
		{"cu", "/home/cu/cu-12/cuda /scratch/cu/libcudnn.so", "/home/USER/cu-12/cuda /scratch/USER/libcudnn.so"},
		{
			"triton", "/home/triton/.triton:/e/lib/python3.11/site-packages/triton",
			"/home/USER/.triton:/e/lib/python3.11/site-packages/triton",
		},
		{"josé", "--dir=/var/lib/José/x,/tmp/node-7.site.edu/node-7/node-70", "--dir=/var/lib/USER/x,/tmp/HOST/HOST/node-70"},
		{"ann", "https://ann:pass@w@example.com/t/tk-1/ann/x?sig=1", "https://example.com/USER/x"},
		{"torch", "/mnt/scratch/torch/torch:/mnt/gpfs/grp/torch/x", "/mnt/scratch/USER/torch:/mnt/gpfs/grp/USER/x"},
		{"ann", "/home/bob/cuda:/work/bob", "/home/USER2/cuda:/work/USER2"},
		{"admin", "/opt/d:/home/admin/y", "/opt/d:/home/USER/y"},
		{"jdoe", "/data/jdoe2/jdoe2024_x/jdoe2x/jdoes", "/data/USER-2/USER-2024_x/jdoe2x/jdoes"},
	} {
		private := redact.NewPaths(redact.Identity{
			Home: "/home/" + c.user, Hosts: []string{"node-7.site.edu"}, RealHome: "/mnt/gpfs/grp/" + c.user, Source: "/home/bob/",
		})
		if got := private.Text(c.in); got != c.want {
			t.Errorf("%s: got %s, want %s", c.in, got, c.want)
		}
	}
}

func TestOtherPeopleAreToldByTheirPlace(t *testing.T) {
	for _, dir := range []string{
		"/home1/01234/NAME", "/work2/01234/NAME", "/afs/site.ch/user/m/NAME", "/gpfs/u/NAME",
		"/nfs/students/NAME", "/data/NAME@example.com",
	} {
		name := strings.Replace(dir, "NAME", "mkim42", 1) + "/env/lib"
		got := redact.NewPaths(redact.Identity{Source: name}).Path(name)
		if strings.Contains(got, "mkim") || strings.Contains(got, "example") || !strings.HasSuffix(got, "/env/lib") {
			t.Errorf("%s became %s", name, got)
		}
	}
}

func TestReleasesAreNobodysName(t *testing.T) {
	const dirs = "/scratch/cuda-11.8/lib:/scratch/mkim-4.1/lib:/user/12.2/lib"
	if got := redact.NewPaths(redact.Identity{Source: dirs}).Text(dirs); got != strings.Replace(dirs, "mkim", "USER2", 1) {
		t.Errorf("got %s", got)
	}
}

func TestWindowsPaths(t *testing.T) {
	for _, c := range []struct{ user, in, want string }{
		{"Ada King", `c:\users\ADA KING\bin\;"D:\king\x;y";C:/Users/Ada King`, `c:\users\USER\bin\;"D:\USER\x;y";C:/Users/USER`},
		{"Li", `home = C:\Users\Li\Lib;D:\li\cli`, `home = C:\Users\USER\Lib;D:\USER\cli`},
		{"admin", `"\\\\?\\C:\\Users\\admin\\x" C:\Users\admin`, `"\\\\?\\C:\\Users\\USER\\x" C:\Users\USER`},
		{"ada", `D:\ada\Lib\site-packages\ada;D:\ada\ada.DLL`, `D:\USER\Lib\site-packages\ada;D:\USER\ada.DLL`},
		{"ada", `\\Filer7\homes\ada;\\?\UNC\filer8\x`, `\\HOST\homes\USER;\\?\UNC\HOST\x`},
		{"ada", `C:\Users\Bo O'Neil\x;D:\Users\gone\x;C:\Users\Public`, `C:\Users\USER2\x;D:\Users\SOMEONE\x;C:\Users\Public`},
		{"ada", `C:\Users\ada\OneDrive - Initech\env`, `C:\Users\USER\OneDrive - ORG\env`},
	} {
		private := redact.NewPaths(redact.Identity{
			Home: "/Users/" + c.user, Source: "/UNC:/filer7/\n/Users/Bo O'Neil/\n/x/OneDrive - Initech/",
		})
		if got := private.Text(c.in); got != c.want {
			t.Errorf("%s: got %s, want %s", c.in, got, c.want)
		}
	}
}

func TestAGPUsIdentifierKeepsItsBeginnings(t *testing.T) {
	const id = "GPU-0123abcd-4567-89ef-0123-456789abcdef"
	private := redact.NewPaths(redact.Identity{})
	whole := private.Text(id)
	beginning := private.Text(id[:10])
	other := private.Text("GPU-0123ac")
	if whole == id || !strings.HasPrefix(whole, beginning) || strings.HasPrefix(whole, other) {
		t.Errorf("got %s, %s and %s", whole, beginning, other)
	}
}

func TestAServersAddressInAPath(t *testing.T) {
	const dirs = "/net/10.20.30.40/sw:/opt/cudnn/8.9.2.26/lib"
	if got := redact.NewPaths(redact.Identity{Source: dirs}).Text(dirs); got != "/net/HOST/sw:/opt/cudnn/8.9.2.26/lib" {
		t.Errorf("got %s", got)
	}
}

//go:build linux

package cli_test

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/culprit/culprit/internal/testing/testenv"
)

// TestSlurm runs its transcript against Slurm's own daemons.
func TestSlurm(t *testing.T) {
	t.Parallel()
	testenv.Glibc(t)
	config := startCluster(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/slurm", UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("SLURM_CONF", config)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "elf": writeELF},
	})
}

// startCluster starts the nodes n1 to n4. A job on one sources the file that
// PROLOG_NODE names, and n4 has an address-space limit of 3 GiB. The node n5 never starts.
func startCluster(t *testing.T) (config string) {
	t.Helper()
	for _, tool := range []string{"munge", "srun", "sinfo"} {
		if _, err := exec.LookPath(tool); err != nil {
			testenv.Lack(t, tool+" is not installed")
		}
	}
	// Sockets need a short path.
	dir, err := os.MkdirTemp("", "slurm")
	me, _ := user.Current()
	if err != nil || me == nil {
		t.Fatal("no folder or no user: ", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	text := strings.NewReplacer("@DIR", dir, "@USER", me.Username, "@HOST", host, "@PORT", freePort(t)).Replace(`ClusterName=test
SlurmctldHost=@HOST(127.0.0.1)
SlurmctldPort=@PORT
SlurmUser=@USER
SlurmdUser=@USER
AuthInfo=socket=@DIR/munge.socket
StateSaveLocation=@DIR
SlurmdSpoolDir=@DIR/spool-%n
SlurmctldPidFile=@DIR/controller.pid
SlurmdPidFile=@DIR/%n.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
PropagateResourceLimits=NONE
TaskProlog=@DIR/prolog
ReturnToService=2
SchedulerParameters=bf_interval=1,batch_sched_delay=0
PartitionName=gpu Nodes=n[1-4] Default=YES
PartitionName=all Nodes=n[1-5]
`)
	// Slurm can be kept off other addresses only by the host's name.
	if addresses, _ := net.LookupHost(host); slices.Equal(addresses, []string{"127.0.0.1"}) {
		text += "CommunicationParameters=NoInAddrAny,NoCtldInAddrAny\n"
	}
	for i := range 5 {
		text += fmt.Sprintf("NodeName=n%d NodeHostname=%s NodeAddr=127.0.0.1 Port=%s CPUs=1\n", i+1, host, freePort(t))
	}
	config = dir + "/slurm.conf"
	for name, content := range map[string]string{
		"slurm.conf": text, "munge.key": rand.Text() + rand.Text(),
		"prolog": "#!/bin/sh\nfile=$(printenv PROLOG_$SLURMD_NODENAME)\n[ -z \"$file\" ] || . \"$file\"\n",
	} {
		if err := os.WriteFile(dir+"/"+name, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	start := func(args ...string) {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env = append(os.Environ(), "SLURM_CONF="+config)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			_ = cmd.Wait()
		})
	}
	await := func(what string, holds func() bool) {
		for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("gave up waiting for ", what)
			}
		}
	}
	start(testenv.Tool(t, "munged"), "--foreground", "--force", "--socket="+dir+"/munge.socket",
		"--key-file="+dir+"/munge.key", "--pid-file="+dir+"/munge.pid", "--seed-file="+dir+"/seed")
	await("munged", func() bool { return exec.Command("munge", "-n", "-S", dir+"/munge.socket").Run() == nil })
	start(testenv.Tool(t, "slurmctld"), "-D", "-c")
	for i, limit := range []string{"unlimited", "unlimited", "unlimited", fmt.Sprint(3 << 30)} {
		start(testenv.Tool(t, "prlimit"), "--as="+limit, testenv.Tool(t, "slurmd"), "-D", "-N", fmt.Sprint("n", i+1))
	}
	await("four idle nodes", func() bool {
		cmd := exec.Command("sinfo", "-h", "-N", "-p", "gpu", "-o", "%T")
		cmd.Env = append(os.Environ(), "SLURM_CONF="+config)
		out, _ := cmd.Output()
		return strings.Count(string(out), "idle\n") == 4
	})
	return config
}

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		err = listener.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

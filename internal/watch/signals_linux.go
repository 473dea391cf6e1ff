package watch

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// passedOn lists the signals that would end a program, as far as Go can catch them.
func passedOn() []os.Signal {
	signals := []os.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGILL, syscall.SIGTRAP, syscall.SIGABRT,
		syscall.SIGBUS, syscall.SIGFPE, syscall.SIGUSR1, syscall.SIGSEGV,
		syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGTERM, syscall.SIGSTKFLT, syscall.SIGXCPU,
		syscall.SIGVTALRM, syscall.SIGIO, syscall.SIGPWR, syscall.SIGSYS,
	}
	const firstRealTime, lastRealTime = 35, 64
	for s := syscall.Signal(firstRealTime); s <= lastRealTime; s++ {
		signals = append(signals, s)
	}
	return signals
}

// forwarder passes on to a command the signals that did not reach it by themselves.
type forwarder struct {
	signals chan os.Signal
	witness bystander
}

// catchSignals leaves alone those that are ignored, as under nohup, so that the
// command inherits that.
func catchSignals() *forwarder {
	f := &forwarder{signals: make(chan os.Signal, 64)}
	signal.Notify(f.signals, slices.DeleteFunc(passedOn(), signal.Ignored)...)
	f.witness = startWitness()
	return f
}

// forward deals with a signal, and with those that follow at once.
func (f *forwarder) forward(process *os.Process, first os.Signal) {
	// A scheduler signals a job's processes one by one.
	const stragglers = 50 * time.Millisecond
	time.Sleep(stragglers)
	shared := f.witness.pending()
	received := []os.Signal{first}
	for len(f.signals) > 0 {
		received = append(received, <-f.signals)
	}
	if shared != 0 {
		// Pending signals cannot be cleared from outside.
		defer f.witness.dismiss()
		f.witness = startWitness()
	}
	group, _ := syscall.Getpgid(process.Pid)
	for _, s := range received {
		if number, _ := s.(syscall.Signal); !shared.has(number) || group != syscall.Getpgrp() {
			_ = process.Signal(s) // It may just have ended.
		}
	}
}

func (f *forwarder) stop() {
	signal.Stop(f.signals)
	f.witness.dismiss()
}

// tied has the command killed if this process is, by a signal that cannot be
// passed on. The thread that starts the command must live until it ends.
func tied() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// ignoreSignals keeps the relay alive when a scheduler signals a whole job.
func ignoreSignals() { signal.Ignore(passedOn()...) }

// DieOf ends this process by the signal that ended the command, because shells
// stop a loop for a child that died of Ctrl-C, and not for one that exited.
func DieOf(s syscall.Signal) {
	// Go's own handler would print a trace for some, so the default action is set directly.
	var defaultAction [4]uintptr
	const maskSize = 8
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(s), uintptr(unsafe.Pointer(&defaultAction)), 0, maskSize, 0, 0)
	// A core file of this process would overwrite the command's.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	_ = syscall.Kill(os.Getpid(), s)
	time.Sleep(time.Second) // If it has not arrived by then, the caller exits as a shell would.
}

//go:build linux

package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// mishap is what befalls a run of culprit.
type mishap string

const (
	killed        mishap = "killed"
	killedWithAll mishap = "killed with its children"
	diskFull      mishap = "disk full"
	diskFullOfAll mishap = "disk full, also for folders and links"
)

// crashTally counts mishaps.
type crashTally struct {
	kills, fullDisks int
	// halfway counts those that left the files neither as before nor as fixed, and undoStruck those whose undo had a mishap too.
	halfway, undoStruck int
	// neededRoom counts the undos that worked only once the disk had room again.
	neededRoom int
	different  int
}

func (t *crashTally) total() int { return t.kills + t.fullDisks }

func (t *crashTally) String() string {
	return fmt.Sprintf("%d kills and %d full disks; %d left the files half changed, and %d undos were struck too; "+
		"%d undos needed room; %d trees differ", t.kills, t.fullDisks, t.halfway, t.undoStruck, t.neededRoom, t.different)
}

// crash gives ten mishaps to each broken environment whose packages culprit changes.
func (l lab) crash() bool {
	const each = 10
	d := mountDisk(filepath.Join(l.dir, "disk"))
	defer d.unmount()
	var tally crashTally
	for number := l.first; tally.total() < l.count; number++ {
		tool := l.tools[tally.total()/each%len(l.tools)]
		// On the same disk, uv makes hard links into its cache.
		cache := filepath.Join(string(d), "cache")
		must(os.RemoveAll(cache))
		e := l.broken(number, tool, filepath.Join(string(d), "app"), "UV_CACHE_DIR="+cache)
		if e == nil {
			continue
		}
		v := newVictim(e, d, l.random(number))
		if v == nil {
			continue
		}
		if failure := v.suffer(min(each, l.count-tally.total()), &tally); failure != "" {
			l.keepLog(number, e)
			fmt.Printf("%d: %s: %s\n", number, e, failure)
		} else {
			fmt.Printf("%d: %s: always undone\n", number, e)
		}
	}
	fmt.Println(&tally)
	return tally.different == 0
}

func (l lab) keepLog(number int, e *environment) {
	must(os.WriteFile(filepath.Join(l.dir, fmt.Sprintf("%s-%d.log", e.tool, number)), []byte(e.log.String()), 0o644))
}

// victim is an environment on a disk, with what an undisturbed fix and undo do there.
type victim struct {
	*environment
	disk          disk
	random        *rand.Rand
	before, fixed tree
	fix, undo     timing
}

// timing is how long a run takes in all, and from its first change on.
type timing struct{ whole, changing time.Duration }

// newVictim returns nil if there is no fix to disturb.
func newVictim(e *environment, d disk, random *rand.Rand) *victim {
	v := &victim{environment: e, disk: d, random: random, before: treeOf(e.dir)}
	v.fix = v.runUntil(v.fixCommand(), v.fixHasBegun, nil)
	v.fixed = treeOf(e.dir)
	v.undo = v.runUntil(v.undoCommand(), v.undoHasBegun, nil)
	if !v.fixed.has(".kept") && len(v.before.differences(treeOf(e.dir))) == 0 {
		return nil
	}
	return v
}

func (t tree) has(extension string) bool {
	for name := range t {
		if filepath.Ext(name) == extension {
			return true
		}
	}
	return false
}

func (v *victim) inJournal(name string) bool {
	_, err := os.Lstat(v.prefix() + "/.culprit/" + name)
	return err == nil
}

func (v *victim) fixHasBegun() bool  { return v.inJournal("000001.kept/1") }
func (v *victim) undoHasBegun() bool { return !v.inJournal("000001.kept/reserve") }

// suffer stops at the first undo that leaves a difference, and describes it.
func (v *victim) suffer(mishaps int, tally *crashTally) string {
	kinds := []mishap{killed, killedWithAll, diskFull, diskFullOfAll}
	for range mishaps {
		kind := pick(v.random, kinds)
		if kind == killed || kind == killedWithAll {
			tally.kills++
		} else {
			tally.fullDisks++
		}
		v.strike(kind, v.fixCommand(), v.fixHasBegun, v.fix)
		if shape := treeOf(v.dir).shape(); !slices.Equal(shape, v.before.shape()) && !slices.Equal(shape, v.fixed.shape()) {
			tally.halfway++
		}
		if v.inJournal("000001.json") && v.random.IntN(2) == 0 {
			tally.undoStruck++
			v.strike(pick(v.random, kinds), v.undoCommand(), v.undoHasBegun, v.undo)
		}
		// A disk that was filled is still full.
		_, err := v.run(v.undoCommand()...)
		v.disk.free()
		if err != nil {
			tally.neededRoom++
			_, _ = v.run(v.undoCommand()...) // Its failure shows in the tree.
		}
		if differences := v.before.differences(treeOf(v.dir)); len(differences) > 0 {
			tally.different++
			return fmt.Sprintf("%s, and then %d paths differ, such as %s", kind, len(differences), differences[0])
		}
	}
	return ""
}

// strike runs a command, and has a mishap befall it. The changes take a small part of a run, so most moments are drawn from
// after the journal is begun or a package first moves, evenly on a logarithmic scale.
func (v *victim) strike(kind mishap, command []string, begun func() bool, usual timing) {
	var delay time.Duration
	switch v.random.IntN(4) {
	case 0:
		delay = time.Duration(v.random.Int64N(int64(usual.whole)))
		begun = func() bool { return true }
	case 1:
		delay = v.momentWithin(usual.changing)
	default:
		delay = v.momentWithin(5 * time.Millisecond)
		unchanged := v.packagesChanged()
		begun = func() bool { return !v.packagesChanged().Equal(unchanged) }
	}
	fmt.Fprintf(&v.log, "# %s after %v\n", kind, delay)
	v.runUntil(command, begun, func(pid int, ended <-chan struct{}) {
		select {
		case <-time.After(delay):
		case <-ended:
		}
		// The process may have ended by itself.
		switch kind {
		case killed:
			_ = syscall.Kill(pid, syscall.SIGKILL)
		case killedWithAll:
			_ = syscall.Kill(-pid, syscall.SIGKILL)
		default:
			v.disk.fill(kind == diskFullOfAll)
		}
	})
}

func (v *victim) momentWithin(longest time.Duration) time.Duration {
	const soonest = 20 * time.Microsecond
	return time.Duration(float64(soonest) * math.Pow(float64(max(longest, soonest))/float64(soonest), v.random.Float64()))
}

// packagesChanged returns when something last entered or left site-packages.
func (v *victim) packagesChanged() time.Time {
	info, err := os.Stat(v.prefix() + "/lib/python3.12/site-packages")
	must(err)
	return info.ModTime()
}

// runUntil runs a command until it and its children have ended. It calls disturb, unless that is nil, once begun is true.
func (v *victim) runUntil(command []string, begun func() bool, disturb func(pid int, ended <-chan struct{})) timing {
	cmd := v.command(command...)
	cmd.Stdout = &v.log
	cmd.Stderr = &v.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	start := time.Now()
	must(cmd.Start())
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // The tree shows what came of it.
		close(ended)
	}()
	for waiting := true; waiting && !begun(); {
		select {
		case <-ended:
			waiting = false
		case <-time.After(200 * time.Microsecond):
		}
	}
	changing := time.Now()
	if disturb != nil {
		disturb(cmd.Process.Pid, ended)
	}
	<-ended
	return timing{whole: time.Since(start), changing: time.Since(changing)}
}

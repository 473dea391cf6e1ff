package main

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// change is something that users do to a working environment.
type change string

const (
	// asInstalled marks an environment whose import failed before any change.
	asInstalled change = "as-installed"
	upgrade     change = "upgrade"
	downgrade   change = "downgrade"
	uninstall   change = "uninstall"
	rival       change = "rival"
	strayCopy   change = "stray-copy"
	strayFile   change = "stray-file"
)

// changes holds each as often as it is to be drawn.
var changes = []change{
	upgrade, upgrade, upgrade, downgrade, downgrade, downgrade, downgrade, uninstall, rival, strayCopy, strayCopy, strayFile,
}

// change draws changes until one can be made and has an effect.
func (e *environment) change() error {
	imported := e.Truth.Imported
	wheels := slices.Sorted(maps.Keys(imported))
	before := e.installed()
	for attempt := 0; attempt < 12 && wheels != nil; attempt++ {
		e.Change = changes[e.random.IntN(len(changes))]
		victim := wheels[e.random.IntN(len(wheels))]
		if e.Change == rival {
			at := slices.IndexFunc(wheels, func(wheel string) bool { return rivals[wheel] != "" })
			if at < 0 {
				continue
			}
			victim = wheels[at]
		}
		if err := e.apply(victim); err != nil {
			continue
		}
		touched := differing(before, e.installed())
		if touched == nil && (e.Change == upgrade || e.Change == downgrade) {
			continue
		}
		for _, wheel := range append(touched, victim) {
			e.AtFault = slices.Concat(e.AtFault, []string{wheel}, imported[wheel])
		}
		slices.Sort(e.AtFault)
		e.AtFault = slices.Compact(e.AtFault)
		return nil
	}
	return errors.New("no change could be made")
}

func (e *environment) apply(victim string) error {
	earlier := e.Day.AddDate(0, -monthsApart*(2+e.random.IntN(6)), 0)
	switch e.Change {
	case upgrade:
		return e.move(victim, lastDay)
	case downgrade:
		return e.move(victim, earlier, "--no-deps")
	case uninstall:
		_, err := e.pip("uninstall", victim)
		return err
	case rival:
		if err := e.install(e.Day, "--no-deps", rivals[victim]); err != nil || e.random.IntN(2) == 0 {
			return err
		}
		name, _, _ := strings.Cut(rivals[victim], "=")
		_, err := e.pip("uninstall", name)
		return err
	case strayCopy:
		stray := filepath.Join(e.dir, "stray")
		if err := e.install(earlier, "--no-deps", "--target", stray, victim); err != nil {
			return err
		}
		e.Env = []string{"PYTHONPATH=" + stray}
		return nil
	default:
		module := e.Truth.Imported[victim][0]
		return os.WriteFile(filepath.Join(workFolder(e.dir), module+".py"), []byte("print('an experiment')\n"), 0o644)
	}
}

// move installs the release that was the latest on a day. uv's own --upgrade would unpack the wheel anew each time.
func (e *environment) move(wheel string, day time.Time, options ...string) error {
	wanted := filepath.Join(e.dir, "wanted.txt")
	if err := os.WriteFile(wanted, []byte(wheel), 0o644); err != nil {
		return err
	}
	pin, err := e.pipAsOf(day, "compile", "--no-deps", "--no-header", "--no-annotate", wanted)
	if err != nil {
		return err
	}
	return e.install(day, append(options, strings.TrimSpace(pin))...)
}

// installed gives the version of each wheel.
func (e *environment) installed() map[string]string {
	versions := map[string]string{}
	listing, _ := e.pip("freeze") // Without one, nothing seems to have changed.
	for line := range strings.Lines(listing) {
		name, version, _ := strings.Cut(strings.TrimSpace(line), "==")
		versions[name] = version
	}
	return versions
}

// differing lists the wheels that were there before, and have gone or changed.
func differing(before, after map[string]string) (wheels []string) {
	for name, version := range before {
		if after[name] != version {
			wheels = append(wheels, name)
		}
	}
	return wheels
}

package view

import (
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/view/image"
)

// Resolve works out which target the view names. Host, if set, is the program that opens a library.
func (v *View) Resolve(host string) (diagnose.Target, error) {
	name := v.Name
	if v.Kind == Snapshot && name == "" {
		if host == "" {
			return v.Recorded.Target, nil
		}
		name = v.Recorded.Target.Path
	}
	target, err := diagnose.Resolve(v.Machine, v.Cache, name, host)
	err = v.Classify(err, name)
	if v.onMac() && !target.Windows && (err == nil || name == "") {
		return target, ErrNoCUDAOnMac
	}
	return target, err
}

// Activate returns the machine with the variables that the target would run with, and lists those that its activation sets.
func (v *View) Activate(target diagnose.Target) (*machine.Machine, []diagnose.Activated) {
	switch {
	case v.Kind == Snapshot && target.Prefix == v.Recorded.Target.Prefix:
		return v.Machine, v.Recorded.Activated
	// A snapshot, a process and a kernel have their variables already, and so has what an image starts.
	case v.Kind == Snapshot, v.PID != 0, v.Kernel != nil, v.Kind == Image && v.Name == "":
		return v.Machine, nil
	}
	return diagnose.Activate(v.Machine, target, v.Name)
}

// Classify takes the outcome of resolving a name, and adds what the name is if it is no target.
// An image's folder resolves as any other does, so it gets an error even where err is nil.
func (v *View) Classify(err error, name string) error {
	switch {
	case name == "":
		return err
	case v.Kind == Live && (image.IsLayout(name) || (err != nil && image.Resembles(name))):
		return &ImageError{Name: name}
	case err == nil:
		return nil
	}
	refused := &TargetError{Err: err, Name: name}
	info, statErr := v.Machine.Stat(name)
	refused.Missing = statErr != nil
	if statErr == nil && info.Mode.IsRegular() && v.Kind == Live {
		file, openErr := v.Cache.Open(v.Machine, name)
		refused.MayBeLog = openErr == nil && file.Format == object.Unknown
	}
	return refused
}

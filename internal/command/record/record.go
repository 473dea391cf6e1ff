// Package record is `culprit snapshot`: it records one machine, or each node of a cluster.
package record

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/culprit/culprit/internal/command/check"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/redact"
	"github.com/culprit/culprit/internal/view"
	"github.com/culprit/culprit/internal/view/snapshot"
)

// Take returns the contents of a snapshot of the subject.
func Take(subject *check.Subject) ([]byte, error) {
	if subject.View.Kind == view.Snapshot {
		return nil, errors.New("that is a snapshot already")
	}
	host, _ := os.Hostname() // A host without a name has none to hide.
	s, err := snapshot.Take(subject.Machine, subject.Target, subject.Options, redact.Identity{Hosts: []string{host}})
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err = s.Write(&file)
	return file.Bytes(), err
}

// Save writes a snapshot. It refuses to overwrite any other kind of file, since -o is easily taken for the target.
func Save(name string, data []byte) error {
	if holdsOtherData(name) {
		return fmt.Errorf("%s exists and is not a snapshot, so it was left alone", name)
	}
	if err := os.WriteFile(name, data, 0o666); err != nil {
		return fmt.Errorf("cannot write %s: %s", name, machine.Reason(err))
	}
	return nil
}

// holdsOtherData takes a damaged snapshot for one only if it has a snapshot's name.
func holdsOtherData(name string) bool {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	_, err = view.ReadSnapshotHead(name)
	return err != nil && (errors.Is(err, snapshot.ErrNotSnapshot) || !strings.HasSuffix(name, view.SnapshotEnding))
}

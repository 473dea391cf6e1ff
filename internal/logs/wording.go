package logs

import "sync/atomic"

// wording is one way to say a pattern. Few are ever compiled, since a line must hold its cue and pass its sieve first.
type wording struct {
	entry *entry
	// index is its place in the entry, and place that among all wordings.
	index, place int
	prepared     atomic.Pointer[matcher]
}

// matcher is a wording with its placeholders filled in.
type matcher struct {
	sieve      *sieve
	expression lazy
}

func (w *wording) matcher() *matcher {
	if w.prepared.Load() == nil {
		source := placeholders().Replace(w.entry.pattern().Wordings[w.index])
		w.prepared.Store(&matcher{sieve: newSieve(source), expression: lazy{source: "(?i)" + source}})
	}
	return w.prepared.Load()
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

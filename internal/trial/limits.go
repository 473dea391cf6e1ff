package trial

// Limit is one of `ulimit`'s that is unusually tight, or in the stack's case unusually wide.
type Limit struct {
	// Option is its letter in bash, and What says what it limits.
	Option, What string
	// Now and Usual are in the units of bash, or "unlimited".
	Now, Usual string
	// Fixed says that this process may not change it, and Severe that hardly any GPU program could live with it.
	Fixed, Severe bool

	resource int
	usual    uint64
	// hard says that the hard limit has to be raised too.
	hard bool
}

// Command gives the limit its usual value in a shell. Without -S, that would also lower the hard limit for good.
func (l Limit) Command() []string {
	if l.hard {
		return []string{"ulimit", l.Option, l.Usual}
	}
	return []string{"ulimit", "-S", l.Option, l.Usual}
}

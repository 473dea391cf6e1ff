package trial

// Limit is one of `ulimit`'s that is unusually tight, or in the stack's case unusually wide, and that can be changed.
type Limit struct {
	// Option is its letter in bash, and What says what it limits.
	Option, What string
	// Now and Usual are in the units of bash, or "unlimited".
	Now, Usual string

	resource int
	usual    uint64
}

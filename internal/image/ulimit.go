package image

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
)

// limitFlags name the limits that decide whether libraries can be mapped.
const limitFlags = "vd"

// memoryLimit is in bytes, and zero is unlimited.
type memoryLimit struct {
	soft, hard int64
	// at is the line that set it, or "". If it is unknown, the numbers are the loosest that it can have.
	at      string
	unknown bool
}

// memoryLimits are in the order of limitFlags.
type memoryLimits [len(limitFlags)]memoryLimit

func exceeds(a, b int64) bool { return cmp.Or(a, math.MaxInt64) > cmp.Or(b, math.MaxInt64) }

func (l memoryLimit) merge(other memoryLimit) memoryLimit {
	l.unknown = l.unknown || other.unknown || l.soft != other.soft
	if l.at = cmp.Or(l.at, other.at); exceeds(other.soft, l.soft) {
		l.soft = other.soft
	}
	if exceeds(other.hard, l.hard) {
		l.hard = other.hard
	}
	return l
}

// ulimit plays the built-in command.
func (p *process) ulimit(arguments []string) {
	flag, which := 'f', ""
	values := map[rune]string{}
	for _, word := range arguments {
		letters, isFlag := strings.CutPrefix(word, "-")
		if !isFlag {
			values[flag] = word
			continue
		}
		for n, letter := range letters {
			if letter == 'S' || letter == 'H' {
				which += string(letter)
			} else if strings.ContainsRune("0123456789"+unknown, letter) {
				values[flag] = letters[n:]
				break
			} else {
				flag = letter
			}
		}
	}
	// The other limits are the host's to give, and to refuse.
	p.status, p.acted = machine.Undetermined, true
	for n, letter := range limitFlags {
		if value, given := values[letter]; given {
			p.setLimit(&p.limits[n], value, which != "H", which != "S")
		}
	}
	switch n := strings.IndexRune(limitFlags, flag); {
	case len(values) > 0:
	case n < 0 || p.limits[n].unknown:
		p.print(unknown)
	case which == "H":
		p.print(inKiB(p.limits[n].hard))
	default:
		p.print(inKiB(p.limits[n].soft))
	}
}

func inKiB(limit int64) string {
	if limit == 0 {
		return "unlimited"
	}
	return strconv.FormatInt(limit>>10, 10)
}

func (p *process) setLimit(limit *memoryLimit, value string, soft, hard bool) {
	kib, err := strconv.ParseUint(value, 10, 52)
	size, next := max(int64(kib)<<10, 1), *limit
	switch {
	case isUnknown(value):
		if soft {
			*limit = memoryLimit{soft: limit.hard, hard: limit.hard, at: p.at, unknown: true}
		}
		return
	case value == "unlimited":
		size = 0
	case value == "hard":
		size = limit.hard
	case err != nil:
		p.status = machine.Absent
		return
	}
	if soft {
		// An unknown limit stays so, since its hard one may forbid this.
		if next.soft = size; !limit.unknown {
			next.at = p.at
		}
	}
	if hard {
		next.hard = size
	}
	// Without CAP_SYS_RESOURCE, which Docker withholds, even root cannot raise a hard limit.
	if p.status = answer(!exceeds(next.hard, limit.hard) && !exceeds(next.soft, next.hard)); p.status == machine.Present {
		*limit = next
	}
}

// Constrain lays the limits that the scripts set over those of the host.
func (c *Container) Constrain(options *diagnose.Options) {
	for n, host := range []**int64{&options.AddressLimit, &options.DataLimit} {
		if own := c.limits[n].soft; own != 0 && (*host == nil || exceeds(**host, own)) {
			*host = &own
		}
	}
}

// limitedAt returns the line that sets the limit of a finding, or "" if that is the host's.
func (c *Container) limitedAt(d *diagnose.Diagnosis, found *finding.Finding) string {
	held := []int64{d.Inventory.Machine.Limits.AddressSpace, d.Inventory.Machine.Limits.Data}
	for n, limit := range c.limits {
		if found.Culprit == limitName(n) && limit.soft == held[n] {
			return limit.at
		}
	}
	return ""
}

func limitName(n int) string { return "ulimit -" + limitFlags[n:n+1] }

func (c *Container) qualifyLimits(d *diagnose.Diagnosis, given bool) {
	for n, limit := range c.limits {
		ofHost := func(found finding.Finding) bool { return found.Culprit == limitName(n) && c.limitedAt(d, &found) == "" }
		what := "what " + limit.at + " makes of `" + limitName(n) + "`, which only running it would show"
		switch {
		case limit.unknown && n == 0:
			if !given {
				d.Ask(what, "give the value with --address-limit")
			}
		case limit.unknown:
			d.Ask(what, "run culprit inside the container")
		case limit.at != "" && soften(d, "the host's hard limit is as low", ofHost):
			d.Ask("whether the host lets "+limit.at+" raise `"+limitName(n)+"`", "look at `ulimit -H"+limitFlags[n:n+1]+"` there")
		}
	}
}

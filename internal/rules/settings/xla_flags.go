package settings

import (
	"fmt"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/rules/rule"
)

// xla is a framework's copy of XLA, which ends the process at a flag that it does not have.
type xla struct {
	// files are those that have held it in one release or another. Beside the one that does, another may be an empty shell.
	files    []string
	severity finding.Severity
	effect   string
}

var (
	jaxXLA = xla{
		files:    []string{"jaxlib/libjax_common.so", "jaxlib/xla_extension.so", "jaxlib/_jax.so"},
		severity: finding.Error,
		effect:   "JAX will abort at its first computation",
	}
	// TensorFlow reads the flags only once it compiles something.
	tensorFlowXLA = xla{
		files:    []string{"tensorflow/libtensorflow_cc.so.2", "tensorflow/python/_pywrap_tensorflow_internal.so"},
		severity: finding.Warning,
		effect:   "TensorFlow will abort if it compiles with XLA",
	}
)

func (c xla) judge(r reading) *fault {
	names := c.flagNames(r)
	x := &fault{severity: c.severity, effect: c.effect}
	if !strings.HasPrefix(strings.TrimLeft(r.value, xlaBlanks), "-") {
		if _, err := r.Machine.Stat(r.value); !machine.IsAbsent(err) {
			return nil
		}
		x.reason = "does not begin with a dash, so XLA takes it for the name of a file, and there is none"
		unquoted := strings.Trim(r.value, xlaBlanks+`"'`)
		if strings.HasPrefix(unquoted, "xla_") {
			unquoted = "--" + unquoted
		}
		known, _ := sortFlags(unquoted, names)
		x.better = []string{strings.Join(known, " ")}
		return x
	}
	known, unknown := sortFlags(r.value, names)
	if unknown == nil {
		return nil
	}
	x.shown = "has " + rule.List(unknown)
	x.reason = fmt.Sprintf("%s, which the XLA of %s does not know", x.shown, r.subject)
	x.add("looked", names.String())
	x.better = []string{strings.Join(known, " ")}
	return x
}

func (c xla) flagNames(r reading) vocabulary {
	const inEveryRelease = "xla_force_host_platform_device_count"
	for _, file := range c.files {
		if names := vocabularyOf(r, []string{file}, inEveryRelease); names.files != nil {
			return names
		}
	}
	return vocabulary{}
}

// sortFlags returns the whole text of each flag that XLA may have, and the name of each that it lacks.
func sortFlags(value string, names vocabulary) (known, unknown []string) {
	for _, flag := range splitFlags(value) {
		name, _, _ := strings.Cut(flag, "=")
		bare, wellFormed := strings.CutPrefix(name, "--")
		// The same file has the flags of TF_XLA_FLAGS, which XLA_FLAGS does not take.
		if !wellFormed || bare == "" || strings.HasPrefix(bare, "tf_") || names.lacks(bare) {
			unknown = append(unknown, name)
		} else {
			known = append(known, flag)
		}
	}
	return known, unknown
}

const xlaBlanks = " \t\r\n"

// splitFlags follows xla/parse_flags_from_env.cc, which stops without a word at the first that does not begin with a dash.
func splitFlags(value string) (flags []string) {
	for {
		value = strings.TrimLeft(value, xlaBlanks)
		if !strings.HasPrefix(value, "-") {
			return flags
		}
		length := strings.IndexAny(value+" ", xlaBlanks)
		if equals := strings.Index(value[:length], "="); equals >= 0 && strings.IndexAny(value[equals+1:], `"'`) == 0 {
			length = equals + 1 + quotedLength(value[equals+1:])
		}
		flags = append(flags, value[:length])
		value = value[length:]
	}
}

// quotedLength measures the quotation that a text begins with. A backslash escapes only between double quotes.
func quotedLength(text string) int {
	quote := text[0]
	for i := 1; i < len(text); i++ {
		if text[i] == quote {
			return i + 1
		}
		if text[i] == '\\' && quote == '"' {
			i++
		}
	}
	return len(text)
}

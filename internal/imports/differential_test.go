package imports_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

var (
	programs = flag.Int("programs", 600, "how many random packages to compare with CPython")
	seed     = flag.Uint64("seed", 1, "the seed of the first")
)

// TestRandomPackagesAgainstCPython requires that a certain fault is a real one. Where a package
// has nothing that the model cannot know, it also requires that a real failure is found.
func TestRandomPackagesAgainstCPython(t *testing.T) {
	files := map[string]string{"lib.py": "present = 1\n__version__ = '2.3.1'\n"}
	var names []string
	for i := range *programs {
		g := &generator{Rand: rand.New(rand.NewPCG(*seed, uint64(i))), opaque: i%2 == 1}
		name := fmt.Sprint("p", i)
		names = append(names, name)
		files[name+"/__init__.py"] = g.module(true)
		files[name+"/inner.py"] = g.module(false)
	}
	site := writeSite(t, files)
	truths := realImports(t, site, names)
	broken := 0
	for i, trace := range follow(t, site, names...) {
		fails := truths[i] != ""
		if trace.Fault != nil {
			broken++
		}
		if (trace.Fault != nil && !fails) || (trace.Fault == nil && fails && i%2 == 0) {
			t.Fatalf("CPython says %q, and the model %+v, of\n%s\nwith inner.py\n%s",
				truths[i], trace.Fault, files[names[i]+"/__init__.py"], files[names[i]+"/inner.py"])
		}
	}
	if broken < *programs/10 || broken > *programs*9/10 {
		t.Errorf("%d of %d packages fail, which tests little", broken, *programs)
	}
}

// generator writes modules in which flags, exceptions and jumps decide whether a missing name is reached.
type generator struct {
	*rand.Rand
	// opaque allows what the model cannot evaluate.
	opaque   bool
	hasInner bool
	lines    []string
}

// context is where a statement stands.
type context struct {
	depth              int
	inFunction, inLoop bool
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) write(c context, line string) {
	g.lines = append(g.lines, strings.Repeat("    ", c.depth)+line)
}

func (g *generator) module(hasInner bool) string {
	g.hasInner = hasInner
	g.lines = []string{
		"import contextlib, importlib.util, math, sys, lib",
		"a = True; b = False; items = ['x']",
		"def f():",
		"    a = False; b = True; items = ['y']",
	}
	g.block(context{depth: 1, inFunction: true})
	for range 1 + g.IntN(4) {
		g.statement(context{})
	}
	return strings.Join(g.lines, "\n") + "\n"
}

func (g *generator) block(c context) {
	for range 1 + g.IntN(3) {
		g.statement(c)
	}
}

func (g *generator) suite(c context, header string) {
	g.write(c, header)
	c.depth++
	g.block(c)
}

func (g *generator) condition(c context) string {
	switch n := g.IntN(10); {
	case n == 0:
		return "not (" + g.condition(c) + ")"
	case n == 1:
		return "(" + g.condition(c) + g.pick(" and ", " or ") + g.condition(c) + ")"
	case n < 5 && g.opaque:
		return g.pick("math.isnan(0)", "math.isfinite(0)")
	case n == 5 && !c.inFunction:
		return "f()"
	}
	return g.pick("a", "b", "a", "b", "'z' in items", "len(items) > 1", "sys.version_info >= (3, 6)", "sys.platform == 'win32'",
		"hasattr(lib, 'absent')", "importlib.util.find_spec('nowhere') is None", "tuple(map(int, lib.__version__.split('.')[:2])) < (2, 4)")
}

func (g *generator) statement(c context) {
	const maxDepth = 3
	if c.depth >= maxDepth || g.IntN(2) == 0 {
		g.write(c, g.simple(c))
		return
	}
	switch g.IntN(6) {
	case 0, 1:
		g.suite(c, "if "+g.condition(c)+":")
		if g.IntN(2) == 0 {
			g.suite(c, "else:")
		}
	case 2, 3:
		g.suite(c, "try:")
		g.suite(c, "except "+g.pick("ImportError", "ModuleNotFoundError", "(AttributeError, ValueError)", "Exception")+":")
		if last := g.pick("", "", "else:", "finally:"); last != "" {
			g.suite(c, last)
		}
	case 4:
		g.suite(c, "with contextlib.suppress(ImportError):")
	default:
		over := g.pick("(1, 2)", "()")
		if g.opaque {
			over = g.pick(over, "range(0)", "range(2)")
		}
		inside := c
		inside.inLoop = true
		g.suite(inside, "for i in "+over+":")
		if g.IntN(3) == 0 {
			g.suite(c, "else:")
		}
	}
}

func (g *generator) simple(c context) string {
	switch n := g.IntN(14); {
	case n < 3:
		return g.pick("import nowhere", "from lib import absent", "lib.absent")
	case n == 3 && g.opaque:
		return g.pick("math.sqrt(-1)", "math.sqrt(1)", "raise ValueError", "list.append(items, 'z')")
	case n == 4 && c.inFunction:
		return "return " + g.condition(c)
	case n == 5 && c.inLoop:
		return g.pick("break", "continue")
	case n == 6 && g.hasInner:
		return "from . import inner"
	case n == 7 && g.opaque:
		return "items.append('z')"
	case n == 8:
		return "from lib import present"
	}
	return g.pick("a", "b") + " = " + g.condition(c)
}

package rules

import (
	"fmt"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
)

var wrongArchitecture = Rule{
	Cause: "wrong-architecture",
	Title: "a file is built for another processor or operating system",
	Help: `The file's header names another word size, processor or system than the process that needs it. The loader passes over such a file without a word, and then says that the library was not found although it is plainly there.

It happens when an environment is copied between machines, or a 32-bit driver library is the only one installed. The fix is the build for this machine.`,
	explain: explainWrongArchitecture,
	check:   func(f *Facts) []finding.Finding { return append(checkProcessor(f), passedOver(f)...) },
}

// checkProcessor finds a target that is built for another processor than a supposed node has.
func checkProcessor(f *Facts) []finding.Finding {
	node := f.GPU().Supposed.Processor
	if node == "" || f.Theatre == nil || f.Theatre.Host.Runtime.Arch == node {
		return nil
	}
	built := f.Theatre.Host.Runtime.Arch
	found := finding.Finding{Severity: finding.Error, Culprit: "processor", Summary: fmt.Sprintf("it will not start there: it is built for %s, and that node's processor is %s", built, node)}
	if f.inImage() {
		found.Advise(fmt.Sprintf("build the image for %s too", node))
	} else {
		found.Advise("make the environment or build the program on such a node, as in an interactive job")
	}
	return []finding.Finding{found}
}

func explainWrongArchitecture(f *Facts, x *failure) *finding.Finding {
	if x.Kind != loader.WrongArchitecture && (x.Kind != loader.MissingLibrary || x.Path == "") {
		return nil
	}
	found := &finding.Finding{Summary: path.Base(x.Path) + " is " + x.Defect.String(), Culprit: f.Machine.Tidy(x.Path), Damage: f.Holds(x.Path)}
	if x.Process != nil {
		found.Summary, _, _ = strings.Cut(found.Summary, ", and the process is")
		found.Summary += ", and this process is " + string(x.Process.Runtime.Arch)
		found.Add(labelNeeds, f.needs(x))
	}
	found.Add(labelFound, f.loads(x.Path, x.Source))
	f.replaceFile(x, found, "install the build for this machine")
	return found
}

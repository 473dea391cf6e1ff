package loading

import (
	"fmt"
	"path"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/rules/rule"
)

// WrongArchitecture finds that a file is built for another processor or operating system.
var WrongArchitecture = rule.Rule{
	Cause:   cause.WrongArchitecture,
	Explain: explainWrongArchitecture,
	Check:   checkProcessor,
}

// checkProcessor finds a target that is built for another processor than a supposed node has.
func checkProcessor(f *rule.Facts) []finding.Finding {
	node := f.GPU().Supposed.Processor
	if node == "" || f.Simulator == nil || f.Simulator.Host.Runtime.Arch == node {
		return nil
	}
	built := f.Simulator.Host.Runtime.Arch
	found := finding.Finding{
		Severity: finding.Error,
		Culprit:  "processor",
		Summary:  fmt.Sprintf("it will not start there: it is built for %s, and that node's processor is %s", built, node),
	}
	if f.InImage() {
		found.Advise(fmt.Sprintf("build the image for %s too", node))
	} else {
		found.Advise("make the environment or build the program on such a node, as in an interactive job")
	}
	return []finding.Finding{found}
}

func explainWrongArchitecture(f *rule.Facts, x *rule.Failure) *finding.Finding {
	if x.Kind != loader.WrongArchitecture && (x.Kind != loader.MissingLibrary || x.Path == "") {
		return nil
	}
	found := &finding.Finding{
		Summary: path.Base(x.Path) + " is " + describeMismatch(x),
		Culprit: f.Machine.Tidy(x.Path),
		Damage:  f.Holds(x.Path),
	}
	if x.Process != nil {
		found.Needs(f.DescribeNeed(x))
	}
	found.Add("found", f.DescribeLoad(x.Path, x.Source))
	replaceFile(f, x, found, "install the build for this machine")
	return found
}

// describeMismatch says what the file is built for, and what the process is if one has started.
func describeMismatch(x *rule.Failure) string {
	if x.Process == nil {
		return x.Defect.String()
	}
	var ofFile *object.Defect
	if x.Defect != nil {
		ofFile = new(*x.Defect)
		ofFile.Process = ""
	}
	return ofFile.String() + ", and this process is " + string(x.Process.Runtime.Arch)
}

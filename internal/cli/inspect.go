package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/inspect"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/rules"
	"github.com/culprit/culprit/internal/shell"
)

func (a *app) treeCommand() *cobra.Command {
	var host string
	var dll dllFlags
	var dot bool
	cmd := &cobra.Command{
		Use:   "tree FILE",
		Short: "Show what a file loads, by which rule, and what is unresolved",
		Long: `Show what a program or library loads, by which rule, and what is unresolved.

Every symbol is checked, and nothing is run. An extension module is opened in
its environment's Python, and any other library in a bare program.

A Windows file is opened as Windows would. The system's own DLLs are assumed,
unless --root names the folder of drive C.`,
		Example: `  culprit tree ./server
  culprit tree --host python libnvJitLink.so.12
  culprit tree --root /mnt/c 'C:\env\Lib\site-packages\torch\lib\fbgemm.dll'`,
		Args: operands(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			m, err := a.machine()
			if err != nil {
				return err
			}
			var tree *inspect.Tree
			var load *inspect.WindowsLoad
			switch target, problem := a.resolveForTree(m, args[0], host); {
			case problem != nil && a.root == "" && isSnapshot(args[0]):
				err = fmt.Errorf("%s is a snapshot; name a file in it, as in `%s FILE`", args[0], shell.Join("culprit", "tree", "--root", args[0]))
			case problem != nil:
				err = a.withHint(problem, m, args[0])
			case target.Windows:
				tree, load, err = a.dllTree(m, target, &dll)
			case dll.used():
				err = fmt.Errorf("--search, --dll-dir and --path are for a Windows file, and %s is not one", target.Path)
			default:
				tree, err = inspect.TreeOf(m, a.cache, target)
			}
			if err != nil {
				return err
			}
			status := report.Verdict{}.Status(nil, tree.Undetermined)
			if tree.Failed() {
				status = report.Faulty
			}
			return emit(a, status, func(e report.Envelope) report.Tree { return report.Tree{Envelope: e, Tree: tree, Windows: load} }, func(p *report.Printer) {
				switch {
				case dot:
					p.Dot(tree, load)
				case load != nil:
					p.WindowsTree(tree, load)
				default:
					p.Tree(tree)
				}
			})
		},
	}
	cmd.Flags().StringVar(&host, "host", "", "open a library inside this `PROGRAM`")
	cmd.Flags().BoolVar(&dot, "dot", false, "write a graph for Graphviz, with what fails in red")
	dll.register(cmd)
	a.rootFlag(cmd)
	a.jsonFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("dot", "json")
	return cmd
}

func (a *app) whyCommand() *cobra.Command {
	var q question
	cmd := &cobra.Command{
		Use:   "why NAME [TARGET]",
		Short: "Show every copy of a library, which wins for whom, and why",
		Long: `Show every copy of a library, which wins for whom, and why each other loses.

NAME is a soname, or just a library's name. The exit status is 3 if nothing by
that name was found or something could not be read, and otherwise 1 if something
asks for the library and gets none.`,
		Example: `  culprit why libnvJitLink.so.12
  culprit why cudnn ~/envs/train`,
		Args: operands(1, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			d, err := a.diagnoseOrSystem(&q, operand(args, 1))
			if err != nil {
				return err
			}
			contests := []inspect.Contest{}
			questions := d.UnreadAfter(func() { contests = append(contests, inspect.Why(d, args[0])...) })
			status := report.Verdict{}.Status(nil, questions)
			// What could not be read may be the very copy that wins.
			if len(contests) == 0 || len(questions) > 0 {
				status = report.NoVerdict
			} else if slices.ContainsFunc(contests, func(c inspect.Contest) bool { return len(c.Copies) == 0 || !c.Copies[0].Wins }) {
				status = report.Faulty
			}
			return emit(a, status, func(e report.Envelope) report.Why {
				return report.Why{Envelope: e, Searches: contests, Undetermined: questions}
			}, func(p *report.Printer) {
				p.Why(args[0], contests)
				p.Questions(questions)
			})
		},
	}
	q.settingFlags(cmd)
	a.rootFlag(cmd)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) listCommand() *cobra.Command {
	var q question
	cmd := &cobra.Command{
		Use:   "list [TARGET]",
		Short: "List the driver, GPUs, toolkits, frameworks and NVIDIA libraries",
		Args:  operands(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			d, err := a.diagnoseOrSystem(&q, operand(args, 0))
			if err != nil {
				return err
			}
			// Having nothing to list is an answer; not having been able to look is not.
			var listing *inspect.Listing
			questions := d.UnreadAfter(func() { listing = inspect.List(d) })
			return emit(a, report.Verdict{}.Status(nil, questions), func(e report.Envelope) report.List {
				return report.List{Envelope: e, Listing: listing, Undetermined: questions}
			}, func(p *report.Printer) {
				p.Listing(d, listing)
				p.Questions(questions)
			})
		},
	}
	q.settingFlags(cmd)
	a.rootFlag(cmd)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) causesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "causes [NAME]",
		Short: "List the causes, or show the manual page of one",
		Args:  operands(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			var causes []report.Cause
			for _, rule := range rules.All() {
				if len(args) == 0 || strings.EqualFold(string(rule.Cause), args[0]) {
					causes = append(causes, report.Cause{Cause: rule.Cause, Title: rule.Title, Help: rule.Help, Avoid: rule.Avoid})
				}
			}
			if causes == nil {
				return unknownCause(args[0])
			}
			slices.SortFunc(causes, func(a, b report.Cause) int { return cmp.Compare(a.Cause, b.Cause) })
			return emit(a, report.Healthy, func(e report.Envelope) report.Causes { return report.Causes{Envelope: e, Causes: causes} }, func(p *report.Printer) { p.Causes(causes) })
		},
	}
	a.jsonFlag(cmd)
	return cmd
}

func unknownCause(name string) error {
	var similar []string
	for _, rule := range rules.All() {
		if strings.Contains(string(rule.Cause), strings.ToLower(name)) {
			similar = append(similar, string(rule.Cause))
		}
	}
	if similar != nil && name != "" {
		return fmt.Errorf("there is no cause %q; did you mean %s?", name, strings.Join(similar, " or "))
	}
	return fmt.Errorf("there is no cause %q; `culprit causes` lists them", name)
}

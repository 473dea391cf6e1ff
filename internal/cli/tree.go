package cli

import (
	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/command/tree"
	"github.com/culprit/culprit/internal/report"
)

func (a *app) treeCommand() *cobra.Command {
	var request tree.Request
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
		Args: operands(1, "FILE"),
		RunE: func(_ *cobra.Command, args []string) error {
			request.File = args[0]
			return a.tree(request, dot)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Host, "host", "", "open a library inside this `PROGRAM`")
	flags.BoolVar(&dot, "dot", false, "write a graph for Graphviz, with what fails in red")
	flags.StringVar(&request.DLL.Mode, "search", "", "open a DLL in this `MODE`: beside (the default), standard or python")
	flags.StringArrayVar(&request.DLL.Added, "dll-dir", nil, "add this `FOLDER` as os.add_dll_directory does; implies --search python")
	flags.StringVar(&request.DLL.Path, "path", "", "suppose this Windows PATH, a `LIST` with semicolons")
	a.rootFlag(cmd)
	a.jsonFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("dot", "json")
	return cmd
}

func (a *app) tree(request tree.Request, dot bool) error {
	v, err := a.openRoot()
	if err != nil {
		return err
	}
	result, err := tree.Run(v, request)
	if err != nil {
		return err
	}
	if result.Windows != nil {
		a.spellFor(v, result.Machine)
	}
	return emit(a, report.TreeStatus(result.Tree), func(e report.Envelope) report.Tree {
		return report.Tree{Envelope: e, Tree: result.Tree, Windows: result.Windows}
	}, func(p *report.Printer) {
		switch {
		case dot:
			p.Dot(result.Tree, result.Windows)
		case result.Windows != nil:
			p.WindowsTree(result.Tree, result.Windows)
		default:
			p.Tree(result.Tree)
		}
	})
}

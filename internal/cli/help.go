package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/culprit/culprit/internal/report"
)

// help stands in for cobra's, which knows nothing of the terminal's width.
func (a *app) help(cmd *cobra.Command, _ []string) {
	help := report.Help{About: cmp.Or(cmd.Long, cmd.Short+"."), Examples: cmd.Example}
	if !cmd.HasSubCommands() || !cmd.HasParent() {
		help.Usage = append(help.Usage, cmd.UseLine())
	}
	if cmd.HasSubCommands() {
		help.Usage = append(help.Usage, cmd.CommandPath()+" COMMAND")
	}
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			help.Commands = append(help.Commands, []string{sub.Name(), sub.Short})
		}
	}
	describe := func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		lead := "    --"
		if flag.Shorthand != "" {
			lead = "-" + flag.Shorthand + ", --"
		}
		if !slices.Contains([]string{"", "false", "0", "[]"}, flag.DefValue) {
			usage += " (default " + flag.DefValue + ")"
		}
		help.Flags = append(help.Flags, []string{strings.TrimRight(lead+flag.Name+" "+value, " "), usage})
	}
	cmd.LocalFlags().VisitAll(describe)
	cmd.InheritedFlags().VisitAll(describe)
	printer := report.NewPrinter(cmd.OutOrStdout(), a.style(os.Stdout))
	printer.Help(help)
	_ = printer.Flush() // Cobra takes no error from here.
}

// checkBuiltIns makes cobra's own commands refuse what they do not know. Left alone, they print help and succeed.
func checkBuiltIns(root *cobra.Command, args []string) {
	if !slices.Contains(args, "completion") && !slices.Contains(args, "help") {
		return
	}
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.Args = cobra.ArbitraryArgs
			cmd.RunE = unknownShell
		case "help":
			cmd.Args = knownTopic
		}
	}
}

func unknownShell(_ *cobra.Command, args []string) error {
	const shells = "bash, zsh, fish or powershell"
	if len(args) == 0 {
		return errors.New("the shell is missing; name " + shells)
	}
	return fmt.Errorf("there is completion for %s, not for %q", shells, args[0])
}

func knownTopic(cmd *cobra.Command, args []string) error {
	root := cmd.Root()
	if topic, _, _ := root.Find(args); len(args) == 0 || topic != root {
		return nil
	}
	if meant := meantCommand(root, args[0]); meant != "" {
		return fmt.Errorf("there is no command %q; did you mean `%s`?", args[0], meant)
	}
	return fmt.Errorf("there is no command %q; `culprit --help` lists them", args[0])
}

package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/rules"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/view/image"
)

// misuse says what is wrong with a command line, and then what the command takes.
func misuse(cmd *cobra.Command, problem string) error {
	return fmt.Errorf("%s; usage: `%s`", problem, cmd.UseLine())
}

func emptyError(what string) error { return errors.New(what + " is empty; is a shell variable unset?") }

// operands checks the number of arguments. One that is missing or empty is named as in the usage line.
func operands(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		names := func() []string {
			withoutFlags := regexp.MustCompile(`\[--.*?\]`).ReplaceAllString(cmd.Use, "")
			return regexp.MustCompile(`[A-Z]+`).FindAllString(withoutFlags, -1)
		}
		switch empty := slices.Index(args, ""); {
		case len(args) < least:
			return misuse(cmd, names()[len(args)]+" is missing")
		case len(args) > most:
			return misuse(cmd, fmt.Sprintf("%q is an argument too many", args[most]))
		// Of a list, such as a command's own arguments, only the command can judge.
		case empty >= 0 && !strings.Contains(cmd.Use, "..."):
			return emptyError(names()[empty])
		}
		return nil
	}
}

// checkGiven refuses flags that contradict each other, and empty ones, which would pass for absent.
func checkGiven(cmd *cobra.Command) (err error) {
	if format := firstGiven(cmd, "markdown", "dot"); format != "" && cmd.Flags().Changed("json") {
		return fmt.Errorf("--json and %s each choose the format; give one of them", format)
	}
	// With --slurm, it passes its flags on to each node whether they were given or not.
	if cmd.Name() == "snapshot" {
		return nil
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		list, isList := flag.Value.(pflag.SliceValue)
		// An empty search path is a thing to ask about, and having nothing to ignore is no slip.
		if flag.Name != "path" && flag.Name != "ignore" && (flag.Value.String() == "" || (isList && len(list.GetSlice()) == 0)) {
			err = emptyError("--" + flag.Name)
		}
	})
	return err
}

// flagError puts the flag parser's complaints in the terms of the help.
func flagError(cmd *cobra.Command, err error) error {
	if missing, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		_, usage := pflag.UnquoteUsage(missing.GetFlag())
		return fmt.Errorf("--%s needs a value, to %s", missing.GetFlag().Name, usage)
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		kinds := map[string]string{"bool": "no value", "int": "a whole number", "duration": "a time with its unit, such as 90s or 5m", "stringSlice": "a list with commas"}
		if kind := kinds[invalid.GetFlag().Value.Type()]; kind != "" {
			return fmt.Errorf("--%s takes %s, not %q", invalid.GetFlag().Name, kind, invalid.GetValue())
		}
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if hint := flagHint(cmd, unknown); hint != "" {
			return fmt.Errorf("%w; %s", err, hint)
		}
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// flagHint names the commands that do take a flag, or else a flag of this one that is spelt much like it.
func flagHint(cmd *cobra.Command, unknown *pflag.NotExistError) string {
	name := unknown.GetSpecifiedName()
	if oneDash := unknown.GetSpecifiedShortnames(); oneDash != "" {
		if name, _, _ = strings.Cut(oneDash, "="); len(name) == 1 {
			return ""
		}
	}
	var takers []string
	for _, other := range Commands().Commands() {
		if other.Flags().Lookup(name) != nil {
			takers = append(takers, other.Name())
		}
	}
	if takers != nil && cmd.Flags().Lookup(name) == nil {
		return "it is for " + strings.Join(takers, ", ")
	}
	// Cobra measures likeness only among commands, so the flags pose as some.
	flags := &cobra.Command{SuggestionsMinimumDistance: min(2, len(name)/3)}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		flags.AddCommand(&cobra.Command{Use: flag.Name, Run: func(*cobra.Command, []string) {}})
	})
	if similar := flags.SuggestionsFor(name); len(similar) > 0 {
		return "did you mean --" + strings.Join(similar, " or --") + "?"
	}
	return ""
}

// withHint adds to the error for a target what its name was probably meant for.
// An image's folder opens as any other does, and so gets an error here.
func (a *app) withHint(err error, m *machine.Machine, name string) error {
	own := a.root == "" && a.view == nil && a.recorded == nil
	switch {
	case a.root != "" && image.IsLayout(a.root):
		return a.imageError(a.root)
	case own && name != "" && (image.IsLayout(name) || (err != nil && image.Resembles(name))):
		return a.imageError(name)
	}
	if err == nil || name == "" {
		return err
	}
	if info, absent := m.Stat(name); absent != nil {
		if meant := meantCommand(a.cmd, name); meant != "" {
			return fmt.Errorf("%w; did you mean `%s`?", err, meant)
		}
	} else if info.Mode.IsRegular() && own {
		if file, unread := a.cache.Open(m, name); unread == nil && file.Format == object.Unknown {
			return fmt.Errorf("%w; if it is a log, use `%s`", err, remedy.Spell(m, "culprit", "explain", name))
		}
	}
	return err
}

func (a *app) imageError(name string) error {
	problem := name + " looks like a container image"
	if a.cmd.Flags().Lookup("image") == nil {
		problem += ", which `" + a.cmd.CommandPath() + "` does not take"
	}
	return fmt.Errorf("%s; check it with `%s`", problem, shell.Join("culprit", "--image", name))
}

// meantCommand returns the command line for a word that is no target, or "".
func meantCommand(cmd *cobra.Command, word string) string {
	module := pythonName(word)
	switch {
	case word == "":
		return ""
	case word == "version":
		return "culprit --version"
	case word == "undo":
		return "culprit fix --undo"
	case word == "-":
		return "culprit explain -"
	case cmd.HasParent() && word == "help":
		return cmd.CommandPath() + " --help"
	case rules.Named(finding.Cause(word)) != nil:
		return "culprit causes " + word
	case slices.Contains(plan.Names(), module):
		if cmd.Flags().Lookup("import") == nil || cmd.Name() == "why" {
			cmd = cmd.Root()
		}
		return cmd.CommandPath() + " --import " + module
	case nvidia.LibraryNamed(word) != nil:
		return "culprit why " + word
	}
	cmd.SuggestionsMinimumDistance = min(2, len(word)/2)
	if similar := cmd.SuggestionsFor(word); len(similar) > 0 {
		return "culprit " + similar[0]
	}
	return ""
}

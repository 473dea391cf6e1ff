package manual

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/cli"
)

// ManPages returns each page by its path under share/man.
func ManPages(date time.Time) map[string][]byte {
	root := cli.Commands()
	root.InitDefaultVersionFlag()
	root.InitDefaultCompletionCmd()
	pages := map[string][]byte{"man7/culprit-causes.7": causesPage(date)}
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		pages["man1/"+pageName(cmd)+".1"] = commandPage(cmd, date)
	}
	return pages
}

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func commandPage(cmd *cobra.Command, date time.Time) []byte {
	cmd.InitDefaultHelpFlag()
	page := newRoff(pageName(cmd), 1, strings.ToLower(cmd.Short[:1])+cmd.Short[1:], date)
	var forms []string
	if cmd.Runnable() {
		forms = append(forms, cmd.UseLine())
	}
	if cmd.HasSubCommands() {
		forms = append(forms, cmd.CommandPath()+" COMMAND ...")
	}
	page.section("SYNOPSIS")
	page.verbatim(strings.Join(forms, "\n"))
	page.section("DESCRIPTION")
	page.paragraphs(cmp.Or(cmd.Long, cmd.Short+"."))
	if cmd.HasSubCommands() {
		page.section("COMMANDS")
		for _, sub := range cmd.Commands() {
			page.item("`"+sub.Name()+"`", sub.Short)
		}
	}
	page.section("OPTIONS")
	cmd.LocalFlags().VisitAll(page.flag)
	cmd.InheritedFlags().VisitAll(page.flag)
	if cmd.Example != "" {
		page.section("EXAMPLES")
		page.verbatim(cmd.Example)
	}
	page.section("SEE ALSO")
	related := []*cobra.Command{cmd.Root()}
	if !cmd.HasParent() {
		related = cmd.Commands()
	}
	for _, other := range related {
		page.text("`" + pageName(other) + "`(1),")
	}
	page.text("`culprit-causes`(7)")
	return page.Bytes()
}

func causesPage(date time.Time) []byte {
	page := newRoff("culprit-causes", 7, "why a GPU stack does not load", date)
	page.section("DESCRIPTION")
	page.text(aboutCauses)
	page.section("CAUSES")
	for _, entry := range cause.All() {
		page.macro("SS " + escapeRoff(string(entry.ID)))
		page.paragraphs("In short: " + entry.Title + ".\n\n" + entry.Help)
		if entry.Avoid != "" {
			page.macro("PP")
			page.text("`Avoid` " + entry.Avoid + ".")
		}
	}
	page.section("SEE ALSO")
	page.text("`culprit`(1)")
	return page.Bytes()
}

// roff is a man page being written.
type roff struct{ bytes.Buffer }

func newRoff(name string, section int, summary string, date time.Time) *roff {
	page := new(roff)
	page.macro(fmt.Sprintf(`TH %s %d %s "culprit %s"`, strings.ToUpper(name), section, date.Format(time.DateOnly), cli.Version))
	// Names of files and variables are not to be hyphenated or spread out.
	page.macro("nh")
	page.macro("ad l")
	page.section("NAME")
	page.text(name + " - " + summary)
	return page
}

func (r *roff) macro(line string) { r.WriteString("." + line + "\n") }

func (r *roff) section(title string) { r.macro("SH " + title) }

// text writes prose, with `code` in bold.
func (r *roff) text(text string) {
	r.WriteString(`\&`) // A line that began with a dot would be a macro.
	for i, part := range strings.Split(strings.Join(strings.Fields(text), " "), "`") {
		part = escapeRoff(part)
		if i%2 == 1 {
			part = `\fB` + part + `\fR`
		}
		r.WriteString(part)
	}
	r.WriteByte('\n')
}

func (r *roff) paragraphs(text string) {
	for i, paragraph := range strings.Split(strings.TrimSpace(text), "\n\n") {
		if i > 0 {
			r.macro("PP")
		}
		if strings.HasPrefix(paragraph, " ") || strings.Contains(paragraph, "\n ") {
			r.verbatim(paragraph)
		} else {
			r.text(paragraph)
		}
	}
}

func (r *roff) verbatim(text string) {
	r.macro("nf")
	for line := range strings.SplitSeq(text, "\n") {
		r.WriteString(`\&` + escapeRoff(strings.TrimPrefix(line, "  ")) + "\n")
	}
	r.macro("fi")
}

func (r *roff) item(term, meaning string) {
	r.macro("TP")
	r.text(term)
	r.text(meaning)
}

func (r *roff) flag(flag *pflag.Flag) {
	if flag.Hidden {
		return
	}
	value, usage := pflag.UnquoteUsage(flag)
	term := "`--" + flag.Name + "` " + value
	if flag.Shorthand != "" {
		term = "`-" + flag.Shorthand + "`, " + term
	}
	if !slices.Contains([]string{"", "false", "0", "[]"}, flag.DefValue) {
		usage += " (default " + flag.DefValue + ")"
	}
	r.item(term, usage)
}

// escapeRoff keeps characters as they are typed, so that a command can be copied from the page.
func escapeRoff(text string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "~", `\(ti`, "^", `\(ha`).Replace(text)
}

package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inspect"
	"github.com/culprit/culprit/internal/probe"
)

// Probe is the document of `culprit probe`.
type Probe struct {
	*Check
	probe.Result
}

// Probe writes a table for each set of files that was probed, and then the findings.
func (p *Printer) Probe(d *diagnose.Diagnosis, result probe.Result, verdict Verdict) {
	p.heading(d, inspect.Overview(d))
	passed := 0
	for _, run := range result.Runs {
		p.Blank()
		if len(run.For) > 0 && d.Target.Kind == diagnose.Environment {
			p.Paragraph("With the files of " + strings.Join(run.For, ", ") + ":")
		}
		rows := [][]string{{"stage", "file", "version", "result", "time"}}
		for _, row := range run.Stages {
			file := row.File
			took := ""
			// The heading names the environment, and the rest of the way to a wheel says nothing.
			if _, inWheel, ok := strings.Cut(file, "/site-packages/"); ok && d.Holds(file) {
				file = "…/" + inWheel
			}
			if row.Result == probe.Passed {
				passed++
			}
			if row.Seconds > 0 {
				took = fmt.Sprintf("%.0f ms", 1000*row.Seconds)
			}
			rows = append(rows, []string{row.Stage, cmp.Or(file, "-"), cmp.Or(row.Version, "-"), string(row.Result), took})
		}
		p.table(rows)
	}
	p.Blank()
	p.gpuStates(result.States)
	for _, found := range verdict.Shown(d.Findings) {
		p.Blank()
		p.Finding(&found)
	}
	p.Questions(d.Questions)
	p.Blank()
	sentence := verdict.Sentence(d.Findings, d.Questions)
	if !d.Has(finding.Error) {
		sentence = finding.Count(passed, "stage") + " passed, and agreed with the CPU. " + sentence
	}
	p.Paragraph(sentence)
}

func (p *Printer) gpuStates(states probe.States) {
	if len(states) == 0 {
		p.Paragraph("Not checked: the GPUs' modes, health and use by other programs, since the driver's NVML tells of none.")
		return
	}
	rows := [][]string{{"GPU", "free memory", "programs", "mode"}}
	for _, state := range states {
		free := "-"
		if state.Memory > 0 {
			free = finding.Size(state.Free) + " of " + finding.Size(state.Memory)
		}
		mode := cmp.Or(string(state.Mode), "-")
		if state.MIG {
			mode = "MIG, " + finding.Count(state.Instances, "instance")
		}
		rows = append(rows, []string{strconv.Itoa(state.Index), free, strconv.Itoa(len(state.Users)), mode})
	}
	p.table(rows)
}

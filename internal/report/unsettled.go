package report

import (
	"fmt"

	"github.com/culprit/culprit/internal/fix"
)

// Unsettled writes what is left to change in a project's files.
func (p *Printer) Unsettled(places []fix.Unsettled) {
	if len(places) == 0 {
		return
	}
	p.Blank()
	p.Paragraph("Installing from the project's files would bring the fault back. To make the fix last:")
	for _, place := range places {
		where := place.File
		if place.Line > 0 {
			where += fmt.Sprintf(":%d", place.Line)
		}
		switch {
		case place.Has == "":
			p.Field("add", place.Needs+" to "+where)
		case place.Needs == "":
			p.Field("remove", place.Has+" from "+where)
		default:
			p.Field("change", place.Has+" to "+place.Needs+" in "+where)
		}
	}
}

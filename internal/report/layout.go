package report

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// separator stands between the parts of a heading.
const separator = " · "

func columns(text string) int { return utf8.RuneCountInString(text) }

func spaces(n int) string { return strings.Repeat(" ", n) }

// wrap breaks text between words, for lines that begin at the given columns.
func (p *Printer) wrap(text string, first, rest int) (lines []string) {
	if p.Width == 0 || first+columns(text) <= p.Width {
		return []string{text}
	}
	current := ""
	room := p.Width - first
	for _, piece := range pieces(text, p.Width-rest) {
		switch size := columns(piece); {
		case current == "" && (size <= room || room >= p.Width-rest):
			current = piece
		case columns(current)+1+size > room:
			lines = append(lines, current)
			current = piece
			room = p.Width - rest
		default:
			current += " " + piece
		}
	}
	return append(lines, current)
}

// pieces cuts text where a line may end. A part of a heading and a `command` stay whole, if a line has room for them.
func pieces(text string, room int) (all []string) {
	parts := strings.SplitAfter(text, separator)
	for _, part := range parts {
		if part = strings.TrimSuffix(part, " "); len(parts) > 1 && columns(part) <= room {
			all = append(all, part)
			continue
		}
		for words := strings.Split(part, " "); len(words) > 0; {
			count := 1
			if isOddlyQuoted(words[0]) {
				count = 2 + slices.IndexFunc(words[1:], isOddlyQuoted)
			}
			if span := strings.Join(words[:count], " "); columns(span) <= room {
				all = append(all, span)
			} else {
				all = append(all, words[:count]...)
			}
			words = words[count:]
		}
	}
	return all
}

// isOddlyQuoted reports whether a word opens or closes a span in backquotes.
func isOddlyQuoted(word string) bool { return strings.Count(word, "`")%2 == 1 }

// gutter is the space before each column of a table.
const gutter = 2

// table writes rows with their columns aligned. The last column wraps, and after
// a cell that is too wide for its column the row goes on in the next line.
func (p *Printer) table(rows [][]string) {
	for _, row := range rows {
		for i, cell := range row {
			row[i] = p.prose(cell)
		}
	}
	widths := p.columnWidths(rows)
	for _, row := range rows {
		line := ""
		start := gutter
		end := func() {
			if line = strings.TrimRight(line, " "); line != "" {
				p.line(line)
			}
			line = ""
		}
		for i, cell := range row {
			for n, text := range p.wrap(cell, start, start) {
				if n > 0 || columns(line) >= start {
					end()
				}
				line += spaces(start-columns(line)) + text
			}
			start += widths[i] + gutter
		}
		end()
	}
}

// columnWidths leaves the widest cells out of account until the table fits.
func (p *Printer) columnWidths(rows [][]string) []int {
	// With less room than this, wrapped text is hard to read.
	const enoughToWrap = 36
	widest := func(column, limit int) (width int) {
		for _, row := range rows {
			if size := columns(row[column]); size < limit {
				width = max(width, size)
			}
		}
		return width
	}
	if len(rows) == 0 {
		return nil
	}
	widths := make([]int, len(rows[0]))
	last := len(widths) - 1
	total := 0
	for i := range widths {
		widths[i] = widest(i, math.MaxInt)
		if i == last {
			widths[i] = min(widths[i], enoughToWrap, p.Width/2)
		}
		total += gutter + widths[i]
	}
	for p.Width > 0 && total > p.Width {
		i := slices.Index(widths, slices.Max(widths[:last]))
		if widths[i] == 0 {
			break
		}
		narrower := widest(i, widths[i])
		total -= widths[i] - narrower
		widths[i] = narrower
	}
	return widths
}

package python

import (
	"bytes"
	"encoding/csv"
	"iter"
	"path"
	"strconv"
	"strings"
)

// RecordedFile is a line of a distribution's RECORD.
type RecordedFile struct {
	// Path is absolute. A script's lies outside the distribution's Site.
	Path string
	// Hash is the method, "=" and the digest in URL-safe base64, or "".
	Hash string
	// Size is 0 if none is given.
	Size int64
}

// RecordedFiles lists the files that an installer removes with the distribution.
func (d *Distribution) RecordedFiles() (files []RecordedFile) {
	for line := range bytes.Lines(d.record()) {
		fields, err := csv.NewReader(bytes.NewReader(line)).Read()
		if err != nil || fields[0] == "" {
			continue
		}
		file := RecordedFile{Path: fields[0]}
		if d.machine.IsWindows() {
			file.Path = strings.ReplaceAll(file.Path, `\`, "/")
		}
		if !path.IsAbs(file.Path) {
			file.Path = d.Site + "/" + file.Path
		}
		file.Path = path.Clean(file.Path)
		if len(fields) > 1 {
			file.Hash = fields[1]
		}
		if len(fields) > 2 {
			file.Size, _ = strconv.ParseInt(fields[2], 10, 64)
		}
		files = append(files, file)
	}
	return files
}

// RecordedSizes yields each path on record that has an ending, relative to Site, and its size or else 0.
func (d *Distribution) RecordedSizes(ending string) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for rest := d.record(); ; {
			before, after, found := bytes.Cut(rest, []byte(ending+","))
			if !found {
				return
			}
			rest = after
			line, _, _ := bytes.Cut(after, []byte("\n"))
			_, digits, _ := bytes.Cut(bytes.TrimSpace(line), []byte(","))
			size, _ := strconv.ParseInt(string(digits), 10, 64)
			if !yield(string(before[bytes.LastIndexByte(before, '\n')+1:])+ending, size) {
				return
			}
		}
	}
}

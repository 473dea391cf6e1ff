// Package wheeltest writes wheels that real installers accept, and serves a folder of them as a package index.
package wheeltest

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Wheel has one package, which is named as it is.
type Wheel struct {
	Name, Version string
	// Code is the package's __init__.py.
	Code     string
	Requires []string
}

// Write puts the wheel in a folder, which need not exist.
func (w Wheel) Write(dir string) error {
	stem := w.Name + "-" + w.Version
	info := stem + ".dist-info/"
	metadata := "Metadata-Version: 2.1\nName: " + w.Name + "\nVersion: " + w.Version + "\n"
	for _, requirement := range w.Requires {
		metadata += "Requires-Dist: " + requirement + "\n"
	}
	files := map[string]string{
		w.Name + "/__init__.py": w.Code + "\n",
		info + "METADATA":       metadata,
		info + "WHEEL":          "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
	}
	record := info + "RECORD,,\n"
	for file := range files {
		record += file + ",,\n"
	}
	files[info+"RECORD"] = record
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for file, text := range files {
		entry, _ := writer.Create(file) // It writes to memory.
		_, _ = entry.Write([]byte(text))
	}
	file := filepath.Join(dir, stem+"-py3-none-any.whl")
	return errors.Join(writer.Close(), os.MkdirAll(dir, 0o755), os.WriteFile(file, archive.Bytes(), 0o644))
}

// Serve offers the archives in a folder at /simple, on the loopback interface, to whoever has the password.
func Serve(dir, password string) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(r.URL.Path)
		switch _, given, _ := r.BasicAuth(); {
		case given != password:
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasPrefix(r.URL.Path, "/files/"):
			http.ServeFile(w, r, filepath.Join(dir, name))
		default:
			w.Header().Set("Content-Type", "text/html")
			archives, _ := filepath.Glob(filepath.Join(dir, name+"-*")) // A name that is no pattern has no archives.
			for _, archive := range archives {
				_, _ = fmt.Fprintf(w, `<a href="/files/%s">%[1]s</a>`, filepath.Base(archive))
			}
		}
	}))
}

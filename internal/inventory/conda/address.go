package conda

import (
	"encoding/json"
	"net/url"
	"regexp"
)

// Address returns where a package's file came from, without any password or token, or "" if its record does not say.
func (p *Prefix) Address(pkg *Package) string {
	var record struct{ URL string }
	data, _ := p.machine.Keeping(recordExcerpt{}).Map(pkg.file)
	_ = json.Unmarshal(data, &record) // A damaged record states nothing.
	address, err := url.Parse(record.URL)
	if err != nil || address.Scheme == "" {
		return ""
	}
	address.User = nil
	address.RawQuery = ""
	if address.Scheme != "file" {
		address.Path = regexp.MustCompile(`/t/[^/]+/`).ReplaceAllString(address.Path, "/")
	}
	return address.String()
}

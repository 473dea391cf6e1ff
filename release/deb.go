package main

import (
	"crypto/md5"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/culprit/culprit/internal/cli"
)

// Debian requires an address, and the project has none.
const maintainer = "The culprit maintainers <culprit@example.org>"

const copyright = `Copyright %d The culprit maintainers

culprit is licensed under the Apache License, Version 2.0, which is in
/usr/share/common-licenses/Apache-2.0.

The programs include Go's standard library and other Go modules. Their
copyrights and licences are in /usr/share/doc/culprit/` + noticesName + `.gz.
`

const lintianOverrides = `# A dynamic culprit would die of the faults that it should explain.
culprit: statically-linked-binary [usr/bin/culprit]
culprit: statically-linked-binary [usr/bin/culprit-pull]
# They say which package owns a file without running anything, in other roots too.
culprit: uses-dpkg-database-directly [usr/bin/*]
# It is linked as Go links by default, the form in which it is tested on GPUs.
culprit: hardening-no-pie [usr/bin/culprit-probe]
culprit: hardening-no-relro [usr/bin/culprit-probe]
`

func (b *bundle) deb() (name string, content []byte, err error) {
	members := b.debFiles()
	var sums []byte
	var kibibytes int
	for _, member := range members {
		sums = fmt.Appendf(sums, "%x  %s\n", md5.Sum(member.content), member.name)
		kibibytes += (len(member.content) + 1023) / 1024
	}
	control := fmt.Appendf(nil, `Package: culprit
Version: %s
Architecture: %s
Maintainer: %s
Installed-Size: %d
Depends: libc6
Section: utils
Priority: optional
Description: %s
`, cli.Version, b.arch, maintainer, kibibytes, summary)
	for line := range strings.Lines(about) {
		control = append(control, " "+line...)
	}
	head, headErr := tarball(files{{name: "./control", content: control}, {name: "./md5sums", content: sums}}, b.date)
	data, dataErr := tarball(members.under("./"), b.date)

	// The container is an ar archive.
	content = []byte("!<arch>\n")
	parts := files{
		{name: "debian-binary", content: []byte("2.0\n")},
		{name: "control.tar.gz", content: head},
		{name: "data.tar.gz", content: data},
	}
	for _, part := range parts {
		content = fmt.Appendf(content, "%-16s%-12d%-6d%-6d%-8s%-10d`\n%s",
			part.name, b.date.Unix(), 0, 0, "100644", len(part.content), part.content)
		if len(part.content)%2 == 1 {
			content = append(content, '\n')
		}
	}
	return fmt.Sprintf("culprit_%s_%s.deb", cli.Version, b.arch), content, errors.Join(headErr, dataErr)
}

// debFiles puts things where Debian's policy wants them.
func (b *bundle) debFiles() files {
	changelog := fmt.Appendf(nil, "culprit (%s) unstable; urgency=medium\n\n"+
		"  * Built from the source, whose history lists the changes.\n\n -- %s  %s\n",
		cli.Version, maintainer, b.date.Format(time.RFC1123Z))
	share := files{
		{name: "doc/culprit/copyright", content: fmt.Appendf(nil, copyright, b.date.Year())},
		{name: "doc/culprit/changelog.gz", content: gzipped(changelog)},
		{name: "lintian/overrides/culprit", content: []byte(lintianOverrides)},
	}
	for _, member := range b.licences {
		if member.name == noticesName {
			share = append(share, file{name: "doc/culprit/" + noticesName + ".gz", content: gzipped(member.content)})
		}
	}
	for _, member := range b.share {
		member.name = strings.Replace(member.name, "zsh/site-functions", "zsh/vendor-completions", 1)
		if strings.HasPrefix(member.name, "man/") {
			member.name = member.name + ".gz"
			member.content = gzipped(member.content)
		}
		share = append(share, member)
	}
	return slices.Concat(b.programs.under("usr/bin/"), share.under("usr/share/")).sorted()
}

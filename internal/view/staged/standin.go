package staged

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/machine"
)

// StandIn builds, in a new folder, an environment that is as this one would be after the change, for Python to run in.
//
// It is made of links. A folder that only one side has is a single symbolic link, unless it holds
// native files. Those find each other by paths such as $ORIGIN/../.., which would lead back out through the link.
func (c *Change) StandIn(dir string) error {
	b := &builder{machine: machine.Live(), prefix: c.Prefix, dir: dir, thinned: map[string]bool{}, native: map[string]bool{}}
	b.gone = c.gone(b.machine)
	for file := range b.gone {
		addFoldersAbove(b.thinned, file)
	}
	roots := []string{c.Prefix}
	for _, pkg := range c.Add {
		roots = append(roots, pkg.Root)
	}
	return b.merge(".", roots)
}

type builder struct {
	machine     *machine.Machine
	prefix, dir string
	// gone has the paths that the environment loses, and thinned the folders above them.
	gone, thinned map[string]bool
	// native remembers which folders hold native files.
	native map[string]bool
}

// merge makes a folder with what each of the roots has in it. Of a file, the last root's is taken.
func (b *builder) merge(folder string, roots []string) error {
	if err := os.Mkdir(machine.HostPath(path.Join(b.dir, folder)), 0o755); err != nil {
		return err
	}
	holders := map[string][]string{}
	for _, root := range roots {
		entries, err := b.machine.ReadDir(path.Join(root, folder))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if name := path.Join(folder, entry.Name); root != b.prefix || !b.gone[name] {
				holders[name] = append(holders[name], root)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(holders)) {
		if err := b.place(name, holders[name]); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) place(name string, roots []string) error {
	last := roots[len(roots)-1]
	source := last + "/" + name
	target := b.dir + "/" + name
	folders := slices.DeleteFunc(slices.Clone(roots), func(root string) bool { return !b.machine.IsDir(root + "/" + name) })
	thinned := last == b.prefix && b.thinned[name]
	switch link := b.machine.Readlink(source); {
	case link != "" && len(folders) < 2 && !thinned:
		return os.Symlink(b.retarget(name, link), machine.HostPath(target))
	case !b.machine.IsDir(source) && python.IsProgramName(path.Base(name)):
		// Python finds its environment from the real path of its program.
		return linkOr(copyFile, source, target)
	case !b.machine.IsDir(source):
		return b.linkFile(source, target)
	case len(folders) > 1 || thinned || b.mustBeReal(last, name):
		return b.merge(name, folders)
	}
	// Windows lets few users make symbolic links.
	if os.Symlink(machine.HostPath(source), machine.HostPath(target)) != nil {
		return b.merge(name, folders)
	}
	return nil
}

// linkFile prefers a hard link, from which a module that resolves its own path is not led back out.
// In a container that copies the file out of the image, so a large one gets a symbolic link.
func (b *builder) linkFile(source, target string) error {
	const large = 1 << 20
	info, err := b.machine.Stat(source)
	if err == nil && info.Size > large && os.Symlink(machine.HostPath(source), machine.HostPath(target)) == nil {
		return nil
	}
	return linkOr(os.Symlink, source, target)
}

// retarget keeps a link that leads into the environment inside the stand-in, and has one that leads out of it arrive as before.
func (b *builder) retarget(name, link string) string {
	destination := link
	if !path.IsAbs(link) {
		destination = path.Join(b.prefix, path.Dir(name), link)
	}
	if inside, ok := strings.CutPrefix(destination, b.prefix+"/"); ok {
		destination = b.dir + "/" + inside
	}
	return machine.HostPath(destination)
}

// mustBeReal looks for native files only where programs are and modules come from. The rest can be
// huge, as the package cache in conda's base environment is, and has the stand-in itself in it.
func (b *builder) mustBeReal(root, folder string) bool {
	top, _, _ := strings.Cut(strings.ToLower(folder), "/")
	switch top {
	case "bin", "scripts":
		return !strings.Contains(folder, "/")
	case "lib", "lib64", "targets":
		return b.holdsNative(root + "/" + folder)
	}
	return false
}

func (b *builder) holdsNative(dir string) bool {
	holds, known := b.native[dir]
	if known || path.Base(dir) == compiledFolder {
		return holds
	}
	entries, _ := b.machine.ReadDir(dir) // What cannot be listed cannot be linked file by file.
	holds = slices.ContainsFunc(entries, func(entry machine.Entry) bool {
		if entry.Type.IsDir() {
			return b.holdsNative(dir + "/" + entry.Name)
		}
		return python.IsNativeName(b.machine, entry.Name)
	})
	b.native[dir] = holds
	return holds
}

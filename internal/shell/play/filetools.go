package play

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// recordChanges records which files a command may change. It errs towards too many, since a change only leaves a verdict open.
func (p *Process) recordChanges(command []string) {
	if command[0] == "sudo" {
		_, command = options(command[1:], "-u", "-g")
		if len(command) == 0 {
			return
		}
	}
	name := path.Base(command[0])
	arguments := command[1:]
	operands := slices.DeleteFunc(slices.Clone(arguments), func(word string) bool { return strings.HasPrefix(word, "-") })
	switch name {
	case "mkdir", "touch":
		p.create(name, operands)
	case "rm", "unlink":
		for _, file := range operands {
			p.change(file, true)
		}
	case "tee", "truncate":
		for _, file := range operands {
			p.overwrite(file)
		}
	case "sed", "dos2unix", "patchelf":
		onlyPrints := (name == "sed" && !hasOption(arguments, "i", "--in-place")) || strings.HasPrefix(firstOr(arguments, ""), "--print")
		for _, file := range operands {
			if !onlyPrints && p.files().Exists(file) {
				p.overwrite(file)
			}
		}
	case "cp", "mv", "ln", "install", "rsync":
		p.transfer(name, arguments, operands)
	case "curl":
		p.overwrite(optionValue(arguments, "o", "--output"))
	case "wget":
		p.overwrite(optionValue(arguments, "O", "--output-document"))
	case "tar":
		if hasOption(arguments, "x", "--extract") || hasOption([]string{"-" + firstOr(arguments, "")}, "x", "") {
			p.changeBelow(cmp.Or(optionValue(arguments, "C", "--directory"), "."), "*", false)
		}
	case "unzip":
		p.changeBelow(cmp.Or(optionValue(arguments, "d", ""), "."), "*", false)
	case "find":
		if slices.Contains(arguments, "-delete") || slices.Contains(arguments, "rm") {
			p.changeBelow(firstOr(operands, "."), cmp.Or(optionValue(arguments, "", "-name"), "*"), true)
		}
	case "update-alternatives", "alternatives":
		if group := optionValue(arguments, "", "--set"); group != "" {
			p.change("/etc/alternatives/"+group, false)
		}
	case "ldconfig":
		if !hasOption(arguments, "p", "--print-cache") {
			p.ldconfig(operands)
		}
	}
}

// create plays mkdir and touch.
func (p *Process) create(name string, files []string) {
	for _, file := range files {
		p.written[p.files().Tidy(file)] = true
		if name == "mkdir" {
			p.folders[p.files().Tidy(file)] = true
		}
	}
}

// transfer plays cp, mv, ln and their kin, whose target may be a file or a folder.
func (p *Process) transfer(name string, arguments, sources []string) {
	target := ""
	if name != "rsync" {
		target = optionValue(arguments, "t", "--target-directory")
	}
	switch {
	case len(sources) == 0, name == "install" && hasOption(arguments, "d", "--directory"):
		return
	case target != "":
	case len(sources) == 1:
		target = "."
	default:
		target = sources[len(sources)-1]
		sources = sources[:len(sources)-1]
	}
	m := p.files()
	made := p.written[m.Tidy(target)]
	if name == "ln" && m.Readlink(target) != "" {
		p.change(target, false)
	} else if !m.IsDir(target) {
		p.overwrite(target)
	}
	intoFolder := m.IsDir(target) || len(sources) > 1 || strings.HasSuffix(target, "/") || made || IsUnknown(target)
	for _, source := range sources {
		if name == "mv" {
			p.change(source, true)
		}
		if path.Base(source) == "." || (name == "rsync" && strings.HasSuffix(source, "/")) {
			p.changeBelow(target, "*", false)
		} else if intoFolder {
			p.overwrite(target + "/" + path.Base(source))
		}
	}
}

// ldconfig can put a library that was made anywhere, or lies in a folder that it is given, before the one that the cache had.
func (p *Process) ldconfig(dirs []string) {
	offer := func(file, at string) {
		if stem, _, isLibrary := strings.Cut(path.Base(file), ".so."); isLibrary && p.spend() {
			p.Changes = append(p.Changes, Change{Path: "/", Pattern: stem + ".so.*", At: at})
		}
	}
	for _, c := range p.Changes {
		offer(c.Path, c.At)
	}
	for _, dir := range dirs {
		for _, file := range p.Base.Glob(p.files().Tidy(dir), "*.so.*") {
			offer(file, p.At)
		}
	}
}

// hasOption looks for a letter among the short options, or for the long form.
func hasOption(arguments []string, letter, long string) bool {
	return slices.ContainsFunc(arguments, func(word string) bool {
		return word == long || (isShortOption(word) && strings.Contains(word, letter))
	})
}

// optionValue returns the value of an option that has a letter, a long form or both, or "".
func optionValue(arguments []string, letter, long string) string {
	for n, word := range arguments {
		short := letter != "" && isShortOption(word)
		if word == long || (short && strings.HasSuffix(word, letter)) {
			return firstOr(arguments[n+1:], "")
		}
		if value, joined := strings.CutPrefix(word, long+"="); joined {
			return value
		}
		if value, joined := strings.CutPrefix(word, "-"+letter); joined && short {
			return value
		}
	}
	return ""
}

func isShortOption(word string) bool {
	return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--")
}

package image

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// alter records what a command does to files, if it is one of those that are known to change any.
func (p *process) alter(command []string) {
	if command[0] == "sudo" {
		if _, command = options(command[1:], "-u", "-g"); len(command) == 0 {
			return
		}
	}
	switch name, arguments := path.Base(command[0]), command[1:]; name {
	case "mkdir", "touch":
		for _, file := range arguments {
			p.written[p.machine().Tidy(file)] = true
		}
	case "rm", "unlink":
		_, files := permute(arguments)
		for _, file := range files {
			p.change(file, true)
		}
	case "tee", "truncate":
		_, files := permute(arguments)
		for _, file := range files {
			p.overwrite(file)
		}
	case "sed", "dos2unix":
		flags, files := permute(arguments, "-e")
		if _, inPlace := flags["-i"]; inPlace || name == "dos2unix" {
			for _, file := range slices.DeleteFunc(files, func(word string) bool { return !p.machine().Exists(word) }) {
				p.change(file, false)
			}
		}
	case "patchelf":
		if len(arguments) > 1 && !strings.HasPrefix(arguments[0], "--print") {
			p.overwrite(arguments[len(arguments)-1])
		}
	case "cp", "mv", "ln", "install", "rsync":
		p.transfer(name, arguments)
	case "curl", "wget":
		output := map[string][]string{"curl": {"-o", "--output"}, "wget": {"-O", "--output-document"}}[name]
		flags, _ := permute(arguments, output...)
		p.overwrite(cmp.Or(flags[output[0]], flags[output[1]]))
	case "tar":
		flags, _ := permute(arguments, "-C", "--directory", "-f")
		_, short := flags["-x"]
		if _, long := flags["--extract"]; short || long || (len(arguments) > 0 && !strings.HasPrefix(arguments[0], "-") && strings.Contains(arguments[0], "x")) {
			p.changeBelow(cmp.Or(flags["-C"], flags["--directory"], "."), "*", false)
		}
	case "unzip":
		flags, _ := permute(arguments, "-d")
		p.changeBelow(cmp.Or(flags["-d"], "."), "*", false)
	case "find":
		p.sweep(arguments)
	case "update-alternatives", "alternatives":
		if flags, _ := permute(arguments, "--set"); flags["--set"] != "" {
			p.change("/etc/alternatives/"+flags["--set"], false)
		}
	case "ldconfig":
		p.ldconfig(arguments)
	}
}

// transfer plays cp, mv, ln and their kin.
func (p *process) transfer(name string, arguments []string) {
	valued := []string{"-t", "--target-directory", "-m", "-o", "-g"}
	if name == "rsync" {
		valued = []string{"-e", "--exclude", "--include"}
	}
	flags, sources := permute(arguments, valued...)
	has := func(flag string) bool { _, given := flags[flag]; return given }
	m, target := p.machine(), cmp.Or(flags["-t"], flags["--target-directory"])
	into := target != ""
	switch {
	case name == "install" && has("-d"), len(sources) == 0:
		return
	case into:
	case len(sources) == 1:
		target, into = ".", true
	default:
		target, sources = sources[len(sources)-1], sources[:len(sources)-1]
		replacesLink := name == "ln" && (has("-n") || has("--no-dereference")) && m.Readlink(target) != ""
		into = !has("-T") && !replacesLink && (m.IsDir(target) || len(sources) > 1 || strings.HasSuffix(target, "/") || p.written[m.Tidy(target)] || isUnknown(path.Base(target)))
	}
	for _, source := range sources {
		if name == "mv" {
			p.change(source, true)
		}
		made := []string{target}
		if into {
			made = []string{target + "/" + path.Base(source)}
		}
		// What an earlier command made, or an unknown name, may be a file after all.
		if into && !m.IsDir(target) {
			made = append(made, target)
		}
		for _, file := range made {
			switch {
			case path.Base(source) == "." || (name == "rsync" && strings.HasSuffix(source, "/")):
				p.changeBelow(target, "*", false)
			case name == "cp":
				p.overwrite(file)
			default:
				p.change(file, false)
			}
		}
	}
}

// sweep plays a find that deletes.
func (p *process) sweep(arguments []string) {
	if !slices.Contains(arguments, "-delete") && !slices.Contains(arguments, "rm") {
		return
	}
	var patterns []string
	for n, word := range arguments[:len(arguments)-1] {
		if word == "-name" || word == "-iname" {
			patterns = append(patterns, arguments[n+1])
		}
	}
	if patterns == nil {
		patterns = []string{"*"}
	}
	for _, dir := range arguments {
		if strings.HasPrefix(dir, "-") {
			break
		}
		for _, pattern := range patterns {
			p.changeBelow(dir, pattern, true)
		}
	}
}

// ldconfig can put a library that was made anywhere, or lies in a folder that it is given, before the one that the cache had.
func (p *process) ldconfig(arguments []string) {
	flags, dirs := permute(arguments, "-f", "-C", "-r")
	if _, prints := flags["-p"]; prints {
		return
	}
	offer := func(file, at string) {
		if stem, _, isLibrary := strings.Cut(path.Base(file), ".so."); isLibrary && p.spend() {
			p.changes = append(p.changes, change{path: "/", pattern: stem + ".so.*", at: at})
		}
	}
	for _, c := range p.changes {
		offer(c.path, c.at)
	}
	for _, dir := range dirs {
		for _, file := range p.base.Glob(p.machine().Tidy(dir), "*.so.*") {
			offer(file, p.at)
		}
	}
}

// permute splits options from operands in any order, as GNU's tools do. Those in valued take a value.
func permute(arguments []string, valued ...string) (flags map[string]string, operands []string) {
	flags = map[string]string{}
	for n := 0; n < len(arguments); n++ {
		word := arguments[n]
		flag, value, _ := strings.Cut(word, "=")
		switch {
		case word == "--":
			return flags, append(operands, arguments[n+1:]...)
		case len(word) < 2 || word[0] != '-':
			operands = append(operands, word)
			continue
		case word[1] != '-':
			for at := 1; at < len(word); at++ {
				if flag, value = "-"+word[at:at+1], word[at+1:]; slices.Contains(valued, flag) {
					break
				}
				flags[flag], value = "", ""
			}
		}
		if value == "" && slices.Contains(valued, flag) && n+1 < len(arguments) {
			n++
			value = arguments[n]
		}
		flags[flag] = value
	}
	return flags, operands
}

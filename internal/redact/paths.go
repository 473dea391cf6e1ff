package redact

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Paths renames what is private in paths and values that must go on fitting
// together: a folder gets the same new name wherever it is mentioned.
//
// It replaces whole words of a path's elements, never a part of a word, and
// leaves alone what package managers have named.
type Paths struct {
	// homes are renamed by their place, whatever the name, and so is user under a folder of homes.
	homes []string
	user  string
	// names maps a word in lower case to what stands for it.
	names map[string]string
	// longestFirst holds its keys, since a host's name may hold a user's.
	longestFirst                                 []string
	start, native, credentials, uuid, holdsHomes *regexp.Regexp
	salt                                         []byte
}

// layout holds the words by which the parts of an installation are found.
const layout = "bin lib64 etc include src site packages meta targets nvvm compat stubs artifacts compiled registries " +
	"python3 venv versions run proc sys var srv nix x86 aarch64 linux gnu nobody " +
	"windows system32 syswow64 program programs files computing toolkit cudnn scripts dlls appdata roaming microsoft public default all "

// foldersOfHomes matches the names under which sites keep a folder for each person.
const foldersOfHomes = `(?:homes?\d*|scratch\d*|users?|u\d*|people|staff|students|faculty)`

// The group of each of these is a person's name in a list of paths.
var pathMarks = []string{
	// A profile's name may hold what ends a name in other text.
	`(?im)^(?:/[a-z]:)?/Users/([^/\n]+)/`,
	`/` + foldersOfHomes + `/([^/:\n]+)/`,
	// Large sites sort people by a number or by their initial.
	`/(?:homes?|scratch|work)\d*/\d{4,5}/([^/:\n]+)/`,
	`/(?:` + foldersOfHomes + `|work)/[a-z]/([^/:\n]+)/`,
	`/([\w.+-]+@[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*)+)/`,
}

// The group of each of these is a server's name or address.
var serverMarks = []string{
	`(?m)^/UNC:/([^/\n]+)`,
	`/(?:net|nfs|mnt|media|smb|cifs|Volumes)/(\d{1,3}(?:\.\d{1,3}){3})/`,
}

// NewPaths gives the user the name USER, others USER2 and so on, and all hosts HOST.
func NewPaths(known Identity) *Paths {
	p := &Paths{
		names: map[string]string{}, salt: []byte(rand.Text()),
		holdsHomes:  regexp.MustCompile(`/` + foldersOfHomes + `$`),
		start:       regexp.MustCompile(`(?:^|[\s:;="',])/`),
		native:      regexp.MustCompile(`(?:^|[\s;="',(]|\?\\+)([A-Za-z]:|UNC|\\)([\\/][^;"\r\n:?]*)`),
		credentials: regexp.MustCompile(`(://)(?:\S+@)?([^\s?#/]*)(?:/t/[\w-]+)?([^\s?#]*)\S*`),
		uuid:        regexp.MustCompile(`\b(?:GPU|MIG)-[0-9a-f][0-9a-f-]*`),
	}
	add := func(name, with string) (fresh bool) {
		// The parts of "Ada Lovelace" turn up alone too.
		for _, name := range append([]string{name}, strings.Fields(name)...) {
			if name = strings.ToLower(name); len(name) > 1 && name[0] != '.' && p.names[name] == "" && !isCommon(name) {
				p.names[name] = with
				p.longestFirst = append(p.longestFirst, name)
				fresh = true
			}
		}
		return fresh
	}
	// A home at the top, such as /root or /workspace, is nobody's name.
	var neighbours []string
	for _, home := range []string{path.Clean(known.Home), path.Clean(known.RealHome)} {
		if strings.Count(home, "/") > 1 {
			p.homes = append(p.homes, strings.ToLower(home))
			p.user = cmp.Or(p.user, path.Base(home))
			add(path.Base(home), "USER")
			// What lies beside a home that bears its user's name is other people's.
			if slices.Contains(known.Users, path.Base(home)) {
				neighbours = append(neighbours, `(?m)(?:^|:)`+regexp.QuoteMeta(strings.ToValidUTF8(path.Dir(home), "?"))+`/([^/:\n]+)/`)
			}
		}
	}
	for _, name := range known.Users {
		add(name, "USER")
	}
	for _, name := range slices.Concat(known.Hosts, marked(known.Source, serverMarks)) {
		add(name, "HOST")
		if short, _, _ := strings.Cut(name, "."); strings.Trim(short, "0123456789") != "" {
			add(short, "HOST")
		}
	}
	for _, name := range marked(known.Source, []string{`/OneDrive - ([^/\n]+)`}) {
		add(name, "ORG")
	}
	others, _ := namesIn(known.Source)
	number := 2
	release := regexp.MustCompile(`(?:^|[-_])v?\d+(?:\.\d+)+$`)
	for _, name := range slices.Concat(marked(known.Source, append(neighbours, pathMarks...)), others, known.Others) {
		// A release's number is nobody's, and tells cuda-11.8 from cuda-12.2.
		if add(release.ReplaceAllString(name, ""), fmt.Sprint("USER", number)) {
			number++
		}
	}
	slices.SortStableFunc(p.longestFirst, func(a, b string) int { return len(b) - len(a) })
	return p
}

// Placeholders lists what stands for a name in the paths of a text.
func Placeholders(text string) (found []string) {
	placeholder := regexp.MustCompile(`(?:^|[^A-Za-z0-9$%])(USER\d*|HOST|ORG|SOMEONE)(?:[^A-Za-z0-9]|$)`)
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func isCommon(name string) bool {
	return strings.Contains(common+layout, " "+strings.ToLower(name)+" ")
}

// Path renames an absolute path. Any other is returned as it is.
func (p *Paths) Path(name string) string {
	if !strings.HasPrefix(name, "/") {
		return name
	}
	return p.below("", name)
}

// Link renames the target of a link that lies in dir.
func (p *Paths) Link(dir, target string) string {
	if strings.HasPrefix(target, "/") {
		return p.Path(target)
	}
	return p.below(dir, target)
}

func (p *Paths) below(dir, name string) string {
	elements := strings.Split(name, "/")
	for i, element := range elements {
		if managed(dir) {
			break
		}
		switch dir = path.Join("/", dir, element); {
		case element == "" || element == "." || element == "..":
		case slices.Contains(p.homes, strings.ToLower(dir)), element == p.user && p.holdsHomes.MatchString(path.Dir(dir)):
			elements[i] = "USER"
		// A tool's own folder, such as .triton, is found by that name.
		case element[0] == '.' && p.names[element[1:]] != "":
		// A server or a profile that is out of sight shows only in the text that mentions it.
		case path.Dir(dir) == "/UNC:":
			elements[i] = "HOST"
		case strings.EqualFold(path.Dir(dir[strings.IndexByte(dir, ':')+1:]), "/Users") && !isCommon(element):
			elements[i] = cmp.Or(p.names[strings.ToLower(element)], "SOMEONE")
		case !isLibrary(element):
			elements[i] = p.Words(element)
		}
	}
	return strings.Join(elements, "/")
}

// isLibrary recognises the names that other files import.
func isLibrary(name string) bool {
	ending := strings.ToLower(path.Ext(name))
	return ending == ".so" || strings.Contains(name, ".so.") || ending == ".dll" || ending == ".pyd"
}

// onVolume renames what follows the drive in a path as Windows writes it, and keeps its separators.
func (p *Paths) onVolume(volume, name string) string {
	top := "/UNC:"
	if strings.HasSuffix(volume, ":") {
		top = strings.TrimSuffix("/"+strings.ToUpper(volume), "/C:")
	}
	var out strings.Builder
	for element := range strings.SplitSeq(p.below(top, strings.ReplaceAll(name, `\`, "/")), "/") {
		out.WriteString(element)
		if at := strings.IndexAny(name, `\/`); at >= 0 {
			out.WriteByte(name[at])
			name = name[at+1:]
		}
	}
	return out.String()
}

// managed reports whether the names in a folder are given by the kernel or by packages.
func managed(dir string) bool {
	dir = strings.ToLower(dir)
	if strings.Contains(dir, "/site-packages") || strings.Contains(dir, "/dist-packages") || strings.HasSuffix(dir, "/conda-meta") {
		return true
	}
	tops := []string{
		"/proc", "/sys", "/var/lib/dpkg", "/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc", "/windows/system32", "/windows/syswow64",
	}
	return slices.ContainsFunc(tops, func(top string) bool { return dir == top || strings.HasPrefix(dir, top+"/") })
}

// Words replaces the names that stand alone in text, between punctuation, or before a number.
func (p *Paths) Words(text string) string {
	const digits = "0123456789"
	isWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	var out strings.Builder
	for text != "" {
		length := strings.IndexFunc(text+" ", func(r rune) bool { return !isWord(r) })
		word := text[:max(length, 1)]
		for _, name := range p.longestFirst {
			rest := text[min(len(name), len(text)):]
			// A name of two letters would turn up by chance.
			whole := len(name) > 2 || (out.Len() == 0 && rest == "")
			if !whole || !strings.EqualFold(text[:len(text)-len(rest)], name) {
				continue
			}
			if strings.IndexFunc(rest, isWord) != 0 {
				word = p.names[name]
				length = len(text) - len(rest)
				break
			}
			// The dash keeps "jdoe2" apart from the second person.
			afterNumber := strings.TrimLeft(rest, digits)
			if len(name) > 3 && strings.TrimRight(name, digits) == name && strings.IndexFunc(afterNumber, isWord) != 0 {
				word = p.names[name] + "-"
				length = len(text) - len(rest)
				break
			}
		}
		out.WriteString(word)
		text = text[max(length, 1):]
	}
	return out.String()
}

// Text renames the paths and names in a value, such as a list of folders, and
// removes the credentials of addresses.
func (p *Paths) Text(text string) string {
	text = p.uuid.ReplaceAllStringFunc(p.credentials.ReplaceAllString(text, "$1$2$3"), p.scramble)
	var out strings.Builder
	for at := p.native.FindStringSubmatchIndex(text); at != nil; at = p.native.FindStringSubmatchIndex(text) {
		volume := text[at[2]:at[3]]
		end := at[5]
		// The letter before a colon is the next path's drive.
		if strings.HasPrefix(text[end:], ":") && end > at[4]+1 {
			end--
		}
		name := text[at[4]:end]
		trimmed := strings.TrimRight(name, " '")
		out.WriteString(p.slashed(text[:at[2]]) + volume + p.onVolume(volume, trimmed) + name[len(trimmed):])
		text = text[end:]
	}
	return out.String() + p.slashed(text)
}

// slashed is Text for what holds no path in Windows' form.
func (p *Paths) slashed(text string) string {
	var out strings.Builder
	for text != "" {
		at := p.start.FindStringIndex(text)
		if at == nil {
			return out.String() + p.Words(text)
		}
		name := text[at[1]-1:]
		if end := strings.IndexAny(name, ":;\"\r\n"); end >= 0 {
			name = name[:end]
		}
		if next := p.start.FindStringIndex(name[1:]); next != nil && next[1] > 1 {
			name = name[:1+next[0]]
		}
		out.WriteString(p.Words(text[:at[1]-1]) + p.Path(name))
		text = text[at[1]-1+len(name):]
	}
	return out.String()
}

// scramble replaces a GPU's identifier so that a beginning of it is still a
// beginning, which is how the driver matches CUDA_VISIBLE_DEVICES.
func (p *Paths) scramble(id string) string {
	out := []byte(id)
	for i := len("GPU-"); i < len(id); i++ {
		if id[i] != '-' {
			sum := hmac.New(sha256.New, p.salt)
			sum.Write([]byte(id[:i]))
			const digits = "0123456789abcdef"
			out[i] = digits[(strings.IndexByte(digits, id[i])+int(sum.Sum(nil)[0]))%16]
		}
	}
	return string(out)
}

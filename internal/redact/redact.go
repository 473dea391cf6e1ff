// Package redact removes what identifies people and machines, and what opens
// doors, from text that is to be published.
package redact

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Identity is what is known to be private, beyond what its form gives away.
type Identity struct {
	Home         string
	Users, Hosts []string
	// Domains are this machine's own, besides those in Hosts. Only Text uses them.
	Domains []string
	// RealHome is Home without links, and Others are other people. Only Paths uses these.
	RealHome string
	Others   []string
	// Source is text that is not published, but may show which words are names.
	Source string
}

const (
	// folderName is one part of a path that is not in quotes.
	folderName = `[^\s/\\:'"` + "`" + `,;)]+`
	// Large sites sort homes by domain, and Windows allows spaces in a name.
	homes = `(?i)(?:/var|/usr|/export|/mnt/[a-z])?/(?:homes?\d*|Users)/` +
		`(?:(?:users|[\w-]+\.(?:com|edu|org|net|local))/)?(` + folderName + `)|` +
		`[A-Z]:[\\/]+Users[\\/]+(?:(` + folderName + `(?: ` + folderName + `){1,3})([\\/])|(` + folderName + `))`
	logins = `(?m)(?:^|[^\w@.+?$-])([A-Za-z_][\w.+-]*)@([A-Za-z0-9][\w-]*(?:\.[A-Za-z][\w-]*)*)(?:[:$#>\]),'" ]|\.?\r?$|\. )`
)

// The group of each of these is a user's name, or a host's.
var (
	userMarks = []string{
		`(?:^|[\s=:'"(])/(?:u|scratch\d*|(?:gpfs|lustre|nfs)/scratch)/(` + folderName + `)/`,
		// Large sites sort people by a number.
		`/(?:home|scratch|work)\d*/\d{4,5}/(` + folderName + `)/`,
		// What is installed for one person lies in that person's folder, wherever that is.
		`/(` + folderName + `)/(?:\.(?:conda|local|cache|julia|pyenv|pixi)|(?:ana|mini)conda\d?|miniforge\d?|mambaforge)/`,
		`/(?:torchinductor_|pytest-of-)([\w.-]+)`,
		`\b(?:(?:SLURM_JOB_|SUDO_)?USER(?:NAME)?|LOGNAME)=["']?([\w.-]+)`,
	}
	hostMarks = []string{
		`(?i)(?:\b|_)(?:host(?:name)?|nodename|nodelist|computername|master_addr)(?: *: +|=| \()["']?([A-Za-z][\w.-]*\w)`,
		// journald, NCCL, Open MPI and Slurm.
		`(?m)^[A-Z][a-z]{2} +\d+ [\d:]{8} ([A-Za-z][\w.-]*\w) \S+: `,
		`(?m)^\d{4}-\d\d-\d\dT[\d:.,]+(?:Z|[+-][\d:]+) ([A-Za-z][\w.-]*\w) (?:\S+\[\d+\]|kernel): `,
		`([A-Za-z][\w.-]*):\d+:\d+ \[\d+\] `,
		`(?m)^\[([A-Za-z][\w-]*):\d{4,}\]`,
		`(?:srun: error: |\*\*\* (?:JOB|STEP) [\d.]+ ON )([A-Za-z][\w.-]*)(?:: task| CANCELLED)`,
		`(?:://|@)([\w.-]+\.(?:corp|internal|intranet|lan|local)\b[\w.-]*)`,
	}
)

// Text returns text with home folders as "~", and with USER, HOST and REDACTED
// for names and secrets. A name that the text gives away once, in a home folder
// or a prompt, is removed everywhere.
func Text(text string, known Identity) string {
	text = removeAll(removeAll(text, credentialForms()), identifierForms())
	users, machines := namesIn(text + "\n" + known.Source)
	users = append(users, known.Users...)
	machines = append(machines, known.Hosts...)
	machines = append(machines, hostsUnder(known.domains(), text+"\n"+known.Source)...)
	if home := strings.TrimSuffix(strings.ToValidUTF8(known.Home, "?"), "/"); home != "" {
		users = append(users, path.Base(home))
		text = regexp.MustCompile(`(^|[^\w/.-])`+regexp.QuoteMeta(home)+`\b`).ReplaceAllString(text, "$1~")
	}
	text = regexp.MustCompile(homes).ReplaceAllString(text, "~$3")
	for _, host := range slices.Clone(machines) {
		short, _, _ := strings.Cut(host, ".")
		machines = append(machines, short)
	}
	return replaceWords(replaceWords(text, machines, "HOST"), users, "USER")
}

// namesIn returns the words whose place in a text shows them to be names.
func namesIn(text string) (users, hosts []string) {
	for _, match := range regexp.MustCompile(homes).FindAllStringSubmatch(text, -1) {
		users = append(users, cmp.Or(match[1], match[2], match[4]))
	}
	// Some sites put a folder for each initial above the homes.
	for _, match := range regexp.MustCompile(`/homes?/([a-z])/(`+folderName+`)`).FindAllStringSubmatch(text, -1) {
		if strings.HasPrefix(match[2], match[1]) {
			users = append(users, match[2])
		}
	}
	// Packages and symbols are written with "@" too: Flux@0.9, checkout@v4, memcpy@GLIBC_2.14.
	release := regexp.MustCompile(`^(?:v?\d+$|[A-Z]+_\d|GLIBC|lib\w+\.so|(?:latest|main|master|sha256|plt)$)`)
	for _, match := range regexp.MustCompile(logins).FindAllStringSubmatch(text, -1) {
		if !release.MatchString(match[2]) {
			users = append(users, match[1])
			hosts = append(hosts, match[2])
		}
	}
	// pdsh and clush put the host before each line, where a program puts its own name.
	software := newPlaces()
	hosts = append(hosts, slices.DeleteFunc(marked(text, []string{`(?m)^([a-z][a-z-]*\d[a-z\d-]*): `}), software.isKnown)...)
	return append(users, marked(text, userMarks)...), append(hosts, marked(text, hostMarks)...)
}

// domains lists those of the known hosts too. One of a single word, such as "local", is nobody's.
func (known Identity) domains() []string {
	domains := slices.Clone(known.Domains)
	for _, host := range known.Hosts {
		_, domain, _ := strings.Cut(host, ".")
		domains = append(domains, domain)
	}
	return slices.DeleteFunc(domains, func(domain string) bool { return !strings.Contains(strings.Trim(domain, "."), ".") })
}

// hostsUnder returns the names in a text that lie under one of the domains.
func hostsUnder(domains []string, text string) (hosts []string) {
	for _, domain := range domains {
		quoted := regexp.QuoteMeta(strings.ToValidUTF8(strings.Trim(domain, "."), "?"))
		hosts = append(hosts, marked(text, []string{`(?i)((?:[\w-]+\.)+` + quoted + `)\b`})...)
	}
	return hosts
}

func marked(text string, marks []string) (names []string) {
	for _, mark := range marks {
		for _, match := range regexp.MustCompile(mark).FindAllStringSubmatch(text, -1) {
			names = append(names, match[1])
		}
	}
	return names
}

// common names identify nobody, and removing them would garble a report.
const common = " root user users admin ubuntu runner localhost host redacted nvidia cuda conda python julia torch gpu cpu" +
	" driver library test dev app apps lib" +
	" .. home data opt usr local share shared software tools work workspace tmp mnt env envs anaconda3 miniconda3 error line no not the "

func replaceWords(text string, words []string, with string) string {
	var quoted []string
	for _, word := range words {
		if len(word) > 1 && !strings.Contains(common, " "+strings.ToLower(word)+" ") {
			quoted = append(quoted, regexp.QuoteMeta(strings.ToValidUTF8(word, "?")))
		}
	}
	if quoted == nil {
		return text
	}
	slices.SortFunc(quoted, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	// Windows ignores the case of a name, and pip prints it in lower case.
	word := regexp.MustCompile(`(?i)(^|[^\pL\pN])(?:` + strings.Join(slices.Compact(quoted), "|") + `)($|[^\pL\pN])`)
	// Neighbours share the character between them, so one pass takes every other.
	for range 2 {
		text = word.ReplaceAllString(text, "${1}"+with+"${2}")
	}
	return text
}

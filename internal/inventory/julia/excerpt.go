package julia

import (
	"maps"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/machine"
)

const (
	headerExcerpt machine.Matches = `JULIA_VERSION_STRING "[^"]*"`
	commitExcerpt machine.Matches = `^[0-9a-f]{40}`
)

// sourceExcerpt keeps of Julia code what any rule looks for.
type sourceExcerpt struct{}

func (sourceExcerpt) Of(file machine.Original) (string, bool) {
	return file.Found(StripComments(file.Text()), sourceFacts()), true
}

// sourceFacts is a regular expression for all that is ever looked for in Julia code.
func sourceFacts() string {
	facts := []string{`@init_library_product\([^)]*\)`, `"lib[\w+-]*\.so[\d.]*"`, "cuda_cap_db",
		`find_library\([\s\[]*(?:"[\w.+-]*"[\s,]*)*\]?`}
	for _, bad := range knowledge.Julia().Bad {
		if bad.Text != "" {
			facts = append(facts, regexp.QuoteMeta(bad.Text))
		}
	}
	for _, call := range knowledge.Julia().Calls {
		for _, function := range []string{call.Function, call.Instead} {
			if function != "" {
				facts = append(facts, function+`(?:\(|,(?:\s*\((?:[^()]|\([^()]*\))*\))?)`)
			}
		}
	}
	return strings.Join(facts, "|")
}

// cacheExcerpt keeps the names of the runtime's sources in a precompile cache.
type cacheExcerpt struct{}

func (cacheExcerpt) Of(file machine.Original) (string, bool) {
	sources := file.Snapshot.Regexp(`\w{5}/src/(?:` + RuntimeJLL + `\.jl|wrappers/\w+-)`)
	return strings.Join(sources.FindAllString(file.Text(), -1), "\n"), true
}

// tomlExcerpt keeps a project, manifest, preference or artifact file without
// authors, download addresses, and the settings of packages that load no
// library. Of a file that does not parse it keeps nothing.
type tomlExcerpt struct{}

func (tomlExcerpt) Of(file machine.Original) (string, bool) {
	var top table
	if toml.Unmarshal([]byte(file.Text()), &top) != nil {
		return "", false
	}
	preferences, _ := top["preferences"].(table)
	if strings.HasSuffix(file.Path, "LocalPreferences.toml") {
		preferences = top
	}
	maps.DeleteFunc(preferences, func(pkg string, _ any) bool {
		return !strings.HasSuffix(pkg, "_jll") && !strings.HasPrefix(strings.ToUpper(pkg), "CU")
	})
	data, err := toml.Marshal(cleaned(top, "", file.Rename.Text))
	return string(data), err == nil
}

func cleaned(value any, key string, clean func(string) string) any {
	switch value := value.(type) {
	case string:
		// Elsewhere a word is a package's name or a tag, which the rest must go on matching.
		if strings.ContainsAny(value, `/\`) || strings.HasSuffix(key, "path") || key == "repo-rev" {
			return clean(value)
		}
	case []any:
		for i := range value {
			value[i] = cleaned(value[i], key, clean)
		}
	case table:
		for key := range value {
			value[key] = cleaned(value[key], key, clean)
			if strings.Contains(" author authors maintainers description desc download sources registries ", " "+key+" ") {
				delete(value, key)
			}
		}
	}
	return value
}

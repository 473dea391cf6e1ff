package propose

import (
	"strings"

	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/rule"
)

// CachePlaces lists other folders for a cache, best first.
func CachePlaces(f *rule.Facts, cache plan.Cache) []string {
	name := strings.ToLower(strings.TrimSuffix(cache.Variable, "_CACHE_DIR"))
	return []string{f.Machine.Home() + "/.cache/" + name, f.Prefix + "/var/cache/" + name}
}

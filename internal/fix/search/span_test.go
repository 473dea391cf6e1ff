package search

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/culprit/culprit/internal/version"
)

// Whatever the numbering, splitting the two spans around an installed release must come to each other release exactly once.
func TestSpansCoverEveryRelease(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var releases []version.Version
		majors := []int{1, 3, 30}[random.IntN(3)]
		for range 1 + random.IntN(30) {
			fields := []int{random.IntN(majors), random.IntN(12), random.IntN(4), 1 + random.IntN(2)}
			releases = append(releases, version.Of(fields[:2+random.IntN(3)]...))
		}
		slices.SortFunc(releases, version.Compare)
		releases = slices.CompactFunc(releases, func(a, b version.Version) bool { return version.Compare(a, b) == 0 })
		installed := releases[random.IntN(len(releases))]
		tried := []version.Version{installed}
		for spans := []span{{low: installed}, {high: installed, stride: 1}}; len(spans) > 0; spans = spans[1:] {
			var newest version.Version
			for _, release := range releases {
				if spans[0].spec().Allows(release) {
					newest = release
				}
			}
			if newest != "" {
				tried = append(tried, newest)
			}
			spans = append(spans, spans[0].split(newest, "")...)
			if len(spans) > 1000 {
				t.Fatalf("the search from %s through %v does not end", installed, releases)
			}
		}
		slices.SortFunc(tried, version.Compare)
		if !slices.Equal(tried, releases) {
			t.Fatalf("from %s it tried %v, of %v", installed, tried, releases)
		}
	}
}

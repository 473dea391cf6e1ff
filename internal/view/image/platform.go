package image

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// platform is what an image runs on. As a wish, the zero value accepts any.
type platform struct {
	OS, Architecture, Variant string
	// preferred is the architecture to take where a wish names none.
	preferred string
}

func (p platform) String() string {
	return strings.TrimSuffix(cmp.Or(p.OS, "linux")+"/"+p.Architecture+"/"+p.Variant, "/")
}

// parsePlatform reads what Docker's --platform takes.
func parsePlatform(text string) (platform, error) {
	if text == "" {
		return platform{}, nil
	}
	rest, hasSystem := strings.CutPrefix(text, "linux/")
	architecture, variant, hasVariant := strings.Cut(rest, "/")
	if architecture == "" || (hasVariant && !hasSystem) || strings.Contains(variant, "/") {
		return platform{}, fmt.Errorf("--platform takes a Linux platform such as linux/amd64 or linux/arm64, not %q", text)
	}
	return platform{OS: "linux", Architecture: cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[architecture], architecture), Variant: variant}, nil
}

func (p platform) accepts(other platform) bool {
	return p.Architecture == "" || (p.Architecture == other.Architecture && (p.Variant == "" || other.Variant == "" || p.Variant == other.Variant))
}

// among returns the entries of an index that will do, the best first.
func (p platform) among(entries []descriptor) (fitting []descriptor, err error) {
	var offered []string
	for _, d := range entries {
		if d.Platform == nil || (d.Platform.OS == "linux" && p.accepts(*d.Platform)) {
			fitting = append(fitting, d)
		} else {
			offered = append(offered, d.Platform.String())
		}
	}
	switch {
	case len(entries) == 0:
		return nil, errors.New("its index lists no image")
	case fitting == nil:
		return nil, fmt.Errorf("it has nothing for %s, only for %s", strings.TrimSuffix(p.String(), "/"), some(offered))
	}
	best := cmp.Or(p.Architecture, p.preferred, runtime.GOARCH)
	rank := func(d descriptor) int {
		switch {
		case d.Platform == nil:
			return 0
		case *d.Platform == platform{OS: "linux", Architecture: best, Variant: p.Variant}:
			return 4
		case d.Platform.Architecture == best:
			return 3
		case d.Platform.Architecture == runtime.GOARCH:
			return 2
		}
		return 1
	}
	slices.SortStableFunc(fitting, func(a, b descriptor) int { return rank(b) - rank(a) })
	return fitting, nil
}

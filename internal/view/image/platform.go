package image

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// platform is the one that is wanted. The zero value accepts any.
type platform struct {
	oci.Platform
	// preferred is the architecture to take where none is named.
	preferred string
}

func nameOf(p oci.Platform) string {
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
	dockersNames := map[string]string{"x86_64": "amd64", "aarch64": "arm64"}
	architecture = cmp.Or(dockersNames[architecture], architecture)
	return platform{Platform: oci.Platform{OS: "linux", Architecture: architecture, Variant: variant}}, nil
}

func (p platform) accepts(other oci.Platform) bool {
	variantFits := p.Variant == "" || other.Variant == "" || p.Variant == other.Variant
	return p.Architecture == "" || (p.Architecture == other.Architecture && variantFits)
}

// among returns the entries of an index that will do, the best first.
func (p platform) among(entries []descriptor) (fitting []descriptor, err error) {
	var offered []string
	for _, d := range entries {
		if d.Platform == nil || (d.Platform.OS == "linux" && p.accepts(*d.Platform)) {
			fitting = append(fitting, d)
		} else {
			offered = append(offered, nameOf(*d.Platform))
		}
	}
	switch {
	case len(entries) == 0:
		return nil, errors.New("its index lists no image")
	case fitting == nil:
		return nil, fmt.Errorf("it has nothing for %s, only for %s", strings.TrimSuffix(nameOf(p.Platform), "/"), some(offered))
	}
	best := cmp.Or(p.Architecture, p.preferred, runtime.GOARCH)
	rank := func(d descriptor) int {
		switch {
		case d.Platform == nil:
			return 0
		case d.Platform.Architecture == best && d.Platform.Variant == p.Variant:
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

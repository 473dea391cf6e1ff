package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/culprit/culprit/internal/machine"
)

// savedFile lists the images of `docker save`. Since Docker 25 it lies beside an OCI layout.
const savedFile = "manifest.json"

// layout is a folder or an archive of images.
type layout struct {
	// tag picks one of several images.
	tag  string
	find func(name string) (extent, error)
}

// errAbsent is wrapped by the error for a part that a layout names and lacks.
var errAbsent = errors.New("it is incomplete")

func (l *layout) place(d descriptor) (extent, error) {
	name := cmp.Or(d.file, oci.ImageBlobsDir+"/"+strings.Replace(string(d.Digest), ":", "/", 1))
	place, err := l.find(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return place, fmt.Errorf("%w: %s is missing", errAbsent, name)
	case err != nil:
		return place, fmt.Errorf("%s: %s", name, machine.Reason(err))
	case d.file == "" && place.length < d.Size:
		return place, fmt.Errorf("%w: %s has %d of %d bytes", errTruncated, name, place.length, d.Size)
	}
	return place, nil
}

func (l *layout) open(_ context.Context, _ part, d descriptor) (io.Reader, extent, error) {
	place, err := l.place(d)
	return place.reader(), place, err
}

func (l *layout) choose(wanted platform) (*chosen, error) {
	var top manifest
	_, err := readDocument(l, manifestPart, descriptor{file: oci.ImageIndexFile}, &top)
	if err != nil && !errors.Is(err, errAbsent) {
		return nil, err
	}
	var found *chosen
	if len(top.Manifests) > 0 {
		found, err = l.chooseOCI(&top, wanted)
	} else {
		found, err = l.chooseSaved(wanted)
	}
	if err != nil {
		return nil, err
	}
	// A missing or short layer is told at once, and not after minutes of reading others.
	for n, layer := range found.layers {
		place, err := l.place(layer)
		if err != nil {
			return nil, err
		}
		if layer.file != "" {
			found.layers[n].Size = place.length
		}
	}
	return found, nil
}

func (l *layout) chooseOCI(top *manifest, wanted platform) (*chosen, error) {
	var marker oci.ImageLayout
	if _, err := readDocument(l, manifestPart, descriptor{file: oci.ImageLayoutFile}, &marker); err != nil && !errors.Is(err, errAbsent) {
		return nil, err
	} else if err == nil && !strings.HasPrefix(marker.Version, "1.") {
		return nil, unknownFormat("OCI layout version %s; a newer culprit may read it", marker.Version)
	}
	var err error
	top.Manifests, err = pick(slices.DeleteFunc(top.Manifests, isAttachment), l.tag, func(d oci.Descriptor) (string, []string) {
		names := []string{d.Annotations["io.containerd.image.name"], d.Annotations[oci.AnnotationRefName]}
		// One image for several platforms may be listed here directly.
		if d.Platform != nil {
			return cmp.Or(names...), names
		}
		return string(d.Digest), append(names, string(d.Digest))
	})
	if err != nil {
		return nil, err
	}
	return resolve(l, top, wanted)
}

// savedImage is one image of the older form of `docker save`.
type savedImage struct {
	Config           string
	RepoTags, Layers []string
}

func (l *layout) chooseSaved(wanted platform) (*chosen, error) {
	var images []savedImage
	_, err := readDocument(l, manifestPart, descriptor{file: savedFile}, &images)
	if errors.Is(err, errAbsent) {
		return nil, fmt.Errorf("it has no image in an %s or a %s, so it is incomplete or not what `docker save` writes; "+
			"for a system's plain files, use --root", oci.ImageIndexFile, savedFile)
	}
	if err == nil {
		images, err = pick(images, l.tag, func(image savedImage) (string, []string) {
			return image.Config, append(image.RepoTags, string(image.configuration().Digest))
		})
	}
	if err != nil {
		return nil, err
	}
	found, err := readConfiguration(l, images[0].configuration(), len(images[0].Layers), wanted)
	if err != nil {
		return nil, err
	}
	for n, name := range images[0].Layers {
		layer := descriptor{Descriptor: oci.Descriptor{Digest: found.config.RootFS.DiffIDs[n]}, file: name, ofContents: true}
		if err := layer.check(); err != nil {
			return nil, err
		}
		found.layers = append(found.layers, layer)
	}
	return found, nil
}

// configuration has a digest if the file is named after one, as every known tool names it.
func (s savedImage) configuration() descriptor {
	d := descriptor{file: cmp.Or(s.Config, "its configuration")}
	digits := strings.TrimPrefix(strings.TrimSuffix(path.Base(s.Config), ".json"), "sha256:")
	d.Digest = digest.NewDigestFromEncoded(digest.SHA256, digits)
	if d.check() != nil {
		d.Digest = ""
	}
	return d
}

// pick keeps the items that a tag names, which must all be one image.
func pick[T any](items []T, tag string, describe func(T) (identity string, names []string)) (picked []T, err error) {
	var offered []string
	identities := map[string]bool{}
	for _, item := range items {
		identity, names := describe(item)
		offered = append(offered, cmp.Or(names...))
		if tag == "" || slices.ContainsFunc(names, func(name string) bool {
			return name == tag || name == tag+":latest" || strings.HasSuffix(name, "/"+tag) || strings.HasSuffix(name, ":"+tag)
		}) {
			picked = append(picked, item)
			identities[identity] = true
		}
	}
	switch {
	case len(items) == 0:
		return nil, errors.New("it lists no image")
	case picked == nil:
		return nil, fmt.Errorf("it has no image called %s, only %s", tag, some(offered))
	case len(identities) > 1:
		return nil, fmt.Errorf("it holds several images; add a colon and one of %s", some(offered))
	}
	return picked, nil
}

// some lists the first few distinct names.
func some(names []string) string {
	const most = 8
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > most {
		names = append(names[:most], "and more")
	}
	return strings.Join(names, ", ")
}

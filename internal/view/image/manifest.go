package image

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/culprit/culprit/internal/finding"
)

// Docker's documents have the fields of the OCI image specification, under media types of their own.
const (
	dockerIndex         = "application/vnd.docker.distribution.manifest.list.v2+json"
	dockerManifest      = "application/vnd.docker.distribution.manifest.v2+json"
	dockerConfiguration = "application/vnd.docker.container.image.v1+json"
)

// descriptor points to a part of an image.
type descriptor struct {
	oci.Descriptor

	// file is set for a part that a layout knows by name, and ofContents if
	// the digest is that of the decompressed bytes.
	file       string
	ofContents bool
}

// check makes sure that the digest is one, since it becomes a path.
func (d descriptor) check() error {
	switch {
	case d.Digest.Validate() != nil || d.Digest.Algorithm() != digest.SHA256:
		return unknownFormat("%.80q is not a SHA-256 digest", d.Digest)
	case d.Size < 0 || d.Size > maxSize:
		return pastLimit("a part is said to have %d bytes, and the most is %s", d.Size, finding.Size(maxSize))
	}
	return nil
}

func digestOf(sum []byte) digest.Digest { return digest.NewDigestFromBytes(digest.SHA256, sum) }

func (d descriptor) verify(sum []byte) error {
	if d.Digest != "" && d.Digest != digestOf(sum) {
		return fmt.Errorf("%w: what should have the digest %s has %s", errDamaged, d.Digest, digestOf(sum))
	}
	return nil
}

// isAttachment recognises signatures and attestations, which are listed like images.
func isAttachment(d oci.Descriptor) bool {
	return (d.Platform != nil && d.Platform.OS == "unknown") || d.Annotations["io.containerd.manifest.subject"] != "" ||
		(d.ArtifactType != "" && !isImageConfiguration(d.ArtifactType))
}

func isImageConfiguration(mediaType string) bool {
	return mediaType == oci.MediaTypeImageConfig || mediaType == dockerConfiguration
}

// isLayer accepts the tar files of either specification that can be unpacked.
func isLayer(mediaType string) bool {
	_, packing, isTar := strings.Cut(mediaType, ".tar")
	return isTar && slices.Contains([]string{"", "+gzip", ".gzip", "+zstd", ".zstd"}, packing)
}

// manifest is an image's manifest, or an index of them. Which of the two shows only once it is read.
type manifest struct {
	oci.Manifest
	Manifests []oci.Descriptor
}

func descriptors(listed []oci.Descriptor) (parts []descriptor) {
	for _, d := range listed {
		parts = append(parts, descriptor{Descriptor: d})
	}
	return parts
}

func (m *manifest) check() error {
	known := []string{"", oci.MediaTypeImageIndex, oci.MediaTypeImageManifest, dockerIndex, dockerManifest}
	switch {
	case m.SchemaVersion < 2:
		return unknownFormat("manifest version %d, which Docker has retired; build or push it again", m.SchemaVersion)
	case m.SchemaVersion > 2:
		return unknownFormat("manifest version %d; a newer culprit may read it", m.SchemaVersion)
	case !slices.Contains(known, m.MediaType):
		return unknownFormat("a manifest of type %s; a newer culprit may read it", m.MediaType)
	}
	return nil
}

// chosen is one image for one platform.
type chosen struct {
	id     digest.Digest
	layers []descriptor
	// config is an oci.Image without its dates, so that an odd one does not keep an image from being read.
	config struct {
		oci.Platform
		Config oci.ImageConfig
		RootFS oci.RootFS
	}
}

// readDocument verifies and decodes a part, and returns its digest.
func readDocument(from store, kind part, d descriptor, document any) (digest.Digest, error) {
	name := cmp.Or(d.file, string(d.Digest), "the manifest")
	tooLarge := pastLimit("%s has more than %s", name, finding.Size(maxDocument))
	if d.Size > maxDocument {
		return "", tooLarge
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	reader, _, err := from.open(ctx, kind, d)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(reader, maxDocument+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxDocument {
		return "", tooLarge
	}
	sum := sha256.Sum256(data)
	if err := d.verify(sum[:]); err != nil {
		return "", err
	}
	if err := json.Unmarshal(data, document); err != nil {
		return "", fmt.Errorf("%w: %s is not what an image holds there (%w)", errDamaged, name, err)
	}
	return digestOf(sum[:]), nil
}

// resolve follows indexes down to the image for a platform.
func resolve(from store, m *manifest, wanted platform) (*chosen, error) {
	const maxDepth = 8
	for range maxDepth {
		if err := m.check(); err != nil {
			return nil, err
		}
		if m.Manifests == nil {
			return readImage(from, m, wanted)
		}
		candidates, err := wanted.among(descriptors(slices.DeleteFunc(m.Manifests, isAttachment)))
		if err != nil {
			return nil, err
		}
		// `docker save` keeps the whole index, and only the platforms that were pulled.
		for _, candidate := range candidates {
			m = new(manifest)
			err = candidate.check()
			if err == nil {
				_, err = readDocument(from, manifestPart, candidate, m)
			}
			if !errors.Is(err, errAbsent) {
				break
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, pastLimit("more than %d indexes inside each other", maxDepth)
}

func readImage(from store, m *manifest, wanted platform) (*chosen, error) {
	if !isImageConfiguration(m.Config.MediaType) {
		return nil, unknownFormat("an artifact of type %q, which is no container image", m.Config.MediaType)
	}
	var total int64
	layers := descriptors(m.Layers)
	for _, layer := range layers {
		if err := layer.check(); err != nil {
			return nil, err
		}
		if !isLayer(layer.MediaType) {
			return nil, unknownFormat("a layer of type %q", layer.MediaType)
		}
		if total += layer.Size; total > maxSize {
			return nil, pastLimit("its layers have more than %s", finding.Size(maxSize))
		}
	}
	configuration := descriptor{Descriptor: m.Config}
	if err := configuration.check(); err != nil {
		return nil, err
	}
	found, err := readConfiguration(from, configuration, len(layers), wanted)
	if err == nil {
		found.layers = layers
	}
	return found, err
}

func readConfiguration(from store, d descriptor, layers int, wanted platform) (found *chosen, err error) {
	if layers > maxLayers {
		return nil, pastLimit("more than %d layers", maxLayers)
	}
	found = new(chosen)
	found.id, err = readDocument(from, layerPart, d, &found.config)
	switch config := &found.config; {
	case err != nil:
		return nil, err
	case config.RootFS.Type != "layers":
		return nil, unknownFormat("a file system of type %q; a newer culprit may read it", config.RootFS.Type)
	case len(config.RootFS.DiffIDs) != layers:
		return nil, fmt.Errorf("%w: its manifest lists %s, and its configuration %d",
			errDamaged, finding.Count(layers, "layer"), len(config.RootFS.DiffIDs))
	case config.OS != "linux" && config.OS != "":
		return nil, fmt.Errorf("it is for %s, and only Linux images are checked", config.OS)
	case !wanted.accepts(config.Platform):
		return nil, fmt.Errorf("it is for %s, not %s", nameOf(config.Platform), nameOf(wanted.Platform))
	}
	return found, nil
}

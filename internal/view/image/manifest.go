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

	"github.com/culprit/culprit/internal/finding"
)

// The documents are those of the OCI image specification, whose fields Docker's share.

// descriptor points to a part of an image.
type descriptor struct {
	MediaType, ArtifactType string
	Digest                  string
	Size                    int64
	Platform                *platform
	Annotations             map[string]string

	// file is set for a part that a layout knows by name, and ofContents if
	// the digest is that of the decompressed bytes.
	file       string
	ofContents bool
}

const sha256Prefix = "sha256:"

// check makes sure that the digest is one, since it becomes a path.
func (d descriptor) check() error {
	digits, known := strings.CutPrefix(d.Digest, sha256Prefix)
	switch {
	case !known || len(digits) != 2*sha256.Size || strings.Trim(digits, "0123456789abcdef") != "":
		return unknownFormat("%.80q is not a SHA-256 digest", d.Digest)
	case d.Size < 0 || d.Size > maxSize:
		return pastLimit("a part is said to have %d bytes, and the most is %s", d.Size, finding.Size(maxSize))
	}
	return nil
}

func digestOf(sum []byte) string { return fmt.Sprintf("%s%x", sha256Prefix, sum) }

func (d descriptor) verify(sum []byte) error {
	if d.Digest != "" && d.Digest != digestOf(sum) {
		return fmt.Errorf("%w: what should have the digest %s has %s", errDamaged, d.Digest, digestOf(sum))
	}
	return nil
}

// isAttachment recognises signatures and attestations, which are listed like images.
func (d descriptor) isAttachment() bool {
	return (d.Platform != nil && d.Platform.OS == "unknown") || d.Annotations["io.containerd.manifest.subject"] != "" ||
		(d.ArtifactType != "" && !isImageConfiguration(d.ArtifactType))
}

func isImageConfiguration(mediaType string) bool {
	return mediaType == "application/vnd.oci.image.config.v1+json" || mediaType == "application/vnd.docker.container.image.v1+json"
}

// manifest is an image's manifest, or an index of them.
type manifest struct {
	SchemaVersion int
	MediaType     string
	Manifests     []descriptor
	Config        descriptor
	Layers        []descriptor
}

func (m *manifest) check() error {
	known := []string{
		"", "application/vnd.oci.image.index.v1+json", "application/vnd.oci.image.manifest.v1+json",
		"application/vnd.docker.distribution.manifest.list.v2+json", "application/vnd.docker.distribution.manifest.v2+json",
	}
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

// settings say how a container starts.
type settings struct {
	User, WorkingDir     string
	Env, Entrypoint, Cmd []string
	Volumes              map[string]struct{}
}

// chosen is one image for one platform.
type chosen struct {
	id     string
	layers []descriptor
	config struct {
		platform
		Config settings
		RootFS struct {
			Type    string
			DiffIDs []string `json:"diff_ids"`
		}
	}
}

// readDocument verifies and decodes a part, and returns its digest.
func readDocument(from store, kind part, d descriptor, document any) (string, error) {
	name := cmp.Or(d.file, d.Digest, "the manifest")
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
		candidates, err := wanted.among(slices.DeleteFunc(m.Manifests, descriptor.isAttachment))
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
	for _, layer := range m.Layers {
		if err := layer.check(); err != nil {
			return nil, err
		}
		if _, packed, isTar := strings.Cut(layer.MediaType, ".tar"); !isTar || !slices.Contains([]string{"", "+gzip", ".gzip", "+zstd", ".zstd"}, packed) {
			return nil, unknownFormat("a layer of type %q", layer.MediaType)
		}
		if total += layer.Size; total > maxSize {
			return nil, pastLimit("its layers have more than %s", finding.Size(maxSize))
		}
	}
	if err := m.Config.check(); err != nil {
		return nil, err
	}
	found, err := readConfiguration(from, m.Config, len(m.Layers), wanted)
	if err == nil {
		found.layers = m.Layers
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
		return nil, fmt.Errorf("%w: its manifest lists %s, and its configuration %d", errDamaged, finding.Count(layers, "layer"), len(config.RootFS.DiffIDs))
	case config.OS != "linux" && config.OS != "":
		return nil, fmt.Errorf("it is for %s, and only Linux images are checked", config.OS)
	case !wanted.accepts(config.platform):
		return nil, fmt.Errorf("it is for %s, not %s", config.platform, wanted)
	}
	return found, nil
}

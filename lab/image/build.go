package main

import (
	"io"
	"log"
	"net/http/httptest"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// makeLayers packs the two layers. The base holds the links of a merged /usr
// first, as Debian's own image does.
const makeLayers = `cd "$DIR"
{ find / -maxdepth 1 -type l
  dpkg -L libc6 libgcc-s1 libstdc++6 zlib1g libtinfo6 bash | while read -r f; do
    if [ -f "$f" ]; then echo "$(realpath "$(dirname "$f")")/${f##*/}"; fi
  done
  echo /etc/ld.so.conf
} | tar -c -P --transform 's,^/,,S' --no-recursion -T - -f base.tar
tar -r -f base.tar -C / "${SHADOW#/}"
tar -c -f env.tar -C / "${ENV_DIR#/}"
zstd -q base.tar env.tar &
gzip -1 -k base.tar env.tar
wait $!
du -m env.tar* >&2
`

// save writes what Docker's own command does: plain layers, and a list of them.
const save = `cd "$DIR"
echo '[{"Config": "config.json", "Layers": ["base.tar", "env.tar"]}]' >manifest.json
tar -c -f saved.tar --remove-files base.tar env.tar config.json manifest.json
zstd -q saved.tar &
gzip -1 -k saved.tar
wait $!
tar -c -f gzip.tar -C gzip .
`

// build makes every form of the image. Stop ends the registry.
func (l *lab) build() (forms []form, stop func(), err error) {
	if err := l.shell(makeLayers).Run(); err != nil {
		return nil, nil, err
	}
	if _, err := l.writeLayout("zstd", ".zst", types.OCILayerZStd); err != nil {
		return nil, nil, err
	}
	image, err := l.writeLayout("gzip", ".gz", types.OCILayer)
	if err != nil {
		return nil, nil, err
	}
	config, err := image.RawConfigFile()
	if err == nil {
		err = os.WriteFile(l.dir+"/config.json", config, 0o644)
	}
	if err == nil {
		err = l.shell(save).Run()
	}
	if err != nil {
		return nil, nil, err
	}
	blobs := registry.NewDiskBlobHandler(l.dir + "/gzip/blobs")
	server := httptest.NewServer(registry.New(registry.WithBlobHandler(blobs), registry.Logger(log.New(io.Discard, "", 0))))
	tag, err := name.NewTag(server.Listener.Addr().String() + "/lab/env:1")
	if err == nil {
		err = remote.Write(tag, image)
	}
	const gunzip = "gzip -dc base.tar.gz env.tar.gz"
	return []form{
		{"OCI archive, gzip layers", l.dir + "/gzip.tar", gunzip},
		{"Registry on loopback, gzip layers", tag.String(), gunzip},
		{"`docker save`, gzipped", l.dir + "/saved.tar.gz", "gzip -dc saved.tar.gz"},
		{"OCI folder, zstd layers", l.dir + "/zstd", "zstd -dc base.tar.zst env.tar.zst"},
		{"`docker save`, zstd", l.dir + "/saved.tar.zst", "zstd -dc saved.tar.zst"},
		{"`docker save`, plain", l.dir + "/saved.tar", "sha256sum saved.tar"},
	}, server.Close, err
}

func (l *lab) writeLayout(folder, suffix string, kind types.MediaType) (v1.Image, error) {
	image, err := mutate.ConfigFile(mutate.MediaType(empty.Image, types.OCIManifestSchema1), &v1.ConfigFile{
		OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Env: []string{"PATH=" + l.searchPath()}, Cmd: []string{"bash"}},
	})
	if err != nil {
		return nil, err
	}
	for _, file := range []string{"/base.tar", "/env.tar"} {
		layer, err := tarball.LayerFromFile(l.dir+file+suffix, tarball.WithMediaType(kind))
		if err == nil {
			image, err = mutate.AppendLayers(image, layer)
		}
		if err != nil {
			return nil, err
		}
	}
	path, err := layout.Write(l.dir+"/"+folder, empty.Index)
	if err != nil {
		return nil, err
	}
	return image, path.AppendImage(image)
}

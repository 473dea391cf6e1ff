// Command registry serves one image on a loopback port until it is stopped, and
// prints its reference once it can be pulled.
//
//	registry LAYER.tar ENTRYPOINT...
package main

import (
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: registry LAYER.tar ENTRYPOINT...")
	}
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	reference := server.Listener.Addr().String() + "/lab:1"
	if err := push(reference, os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
	fmt.Println(reference)
	stopped := make(chan os.Signal, 1)
	signal.Notify(stopped, os.Interrupt, syscall.SIGTERM)
	<-stopped
}

func push(reference, archive string, entrypoint []string) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	layer, err := tarball.LayerFromFile(archive)
	if err != nil {
		return err
	}
	config := &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: v1.Config{Entrypoint: entrypoint}}
	config.RootFS.Type = "layers"
	image, err := mutate.ConfigFile(empty.Image, config)
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	return remote.Write(tag, image)
}

// Command culprit-pull writes one part of an image in a registry to standard
// output, for `culprit check --image`. It is the only part of culprit with a
// network client.
//
//	culprit-pull manifest|blob REFERENCE DIGEST
//
// An empty DIGEST means the manifest that REFERENCE itself names.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

func main() {
	if len(os.Args) != 4 || (os.Args[1] != "manifest" && os.Args[1] != "blob") {
		fmt.Fprintln(os.Stderr, "culprit-pull is a helper of `culprit check --image`, and must be of the same version")
		os.Exit(2)
	}
	if err := pull(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func pull(kind, reference, digest string) error {
	ref, err := name.ParseReference(reference)
	if err != nil {
		return errors.New("it is neither a file nor a reference such as registry.example/team/app:1.0")
	}
	repository := ref.Context()
	options := []remote.Option{
		remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithTransport(transportWithDeadlines()), remote.WithUserAgent("culprit"),
	}
	if kind == "blob" {
		return explain(copyBlob(repository.Digest(digest), options), repository)
	}
	if digest != "" {
		ref = repository.Digest(digest)
	}
	found, err := remote.Get(ref, options...)
	if err == nil {
		_, err = os.Stdout.Write(found.Manifest)
	}
	return explain(err, repository)
}

func copyBlob(ref name.Digest, options []remote.Option) error {
	layer, err := remote.Layer(ref, options...)
	if err != nil {
		return err
	}
	blob, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer blob.Close()
	_, err = io.Copy(os.Stdout, blob)
	return err
}

// explain says what to do about the common failures.
func explain(err error, repository name.Repository) error {
	const local = "for an image that only Docker has, use `docker save IMAGE | culprit check --image -`"
	host := repository.RegistryStr()
	status := 0
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		status = refusal.StatusCode
	}
	switch {
	case err == nil:
		return nil
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%s refuses access, or has no such image; run `docker login %[1]s`, or %s", host, local)
	case status == http.StatusNotFound:
		return fmt.Errorf("%s does not have it; %s", host, local)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the download from %s was truncated; try again", host)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("%s sent nothing for %v", host, maxSilence)
	}
	return fmt.Errorf("asking %s: %w", host, err)
}

// maxSilence is how long a registry may be silent. A download may take any time.
const maxSilence = 30 * time.Second

func transportWithDeadlines() http.RoundTripper {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: maxSilence}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return deadlineConn{conn}, nil
	}
	return t
}

type deadlineConn struct{ net.Conn }

func (c deadlineConn) Read(buffer []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(maxSilence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(buffer)
}

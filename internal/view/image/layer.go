package image

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/culprit/culprit/internal/finding"
)

// entry is one member of a tar file. Its folder is clean and absolute.
type entry struct {
	dir, name string
	*inode
}

// unpacker indexes tar files.
type unpacker struct {
	files     *files
	allowance *allowance
	progress  *meter
}

// layer indexes a layer, and verifies it against its digest.
func (u *unpacker) layer(ctx context.Context, from store, layer descriptor) ([]entry, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	packed, place, err := from.open(ctx, layerPart, layer)
	if err != nil {
		return nil, err
	}
	if passed, ok := place.file.(*passedLayer); ok {
		u.progress.add(layer.Size)
		return passed.entries, cmp.Or(u.allowance.takeEntries(len(passed.entries)), layer.verify(passed.sum))
	}
	// One byte more than was declared is enough to spoil the digest.
	packed = io.TeeReader(io.LimitReader(packed, layer.Size+1), u.progress)
	sum := sha256.New()
	if !layer.ofContents {
		packed = io.TeeReader(packed, sum)
	}
	contents, how, err := unpack(ctx, packed)
	if err != nil {
		return nil, damaged(err)
	}
	if layer.ofContents {
		contents = io.TeeReader(contents, sum)
	}
	if how != plain {
		place = extent{}
	}
	entries, err := u.stream(contents, place, (*spool).addLayerFile)
	if err != nil {
		return nil, err
	}
	return entries, layer.verify(sum.Sum(nil))
}

// stream indexes a tar file, and reads it to its end. If place has a file, the
// same bytes lie there and stay there. Otherwise add gives each member to a scratch file.
func (u *unpacker) stream(contents io.Reader, place extent, add memberWriter) ([]entry, error) {
	input := &counted{Reader: contents, allowance: u.allowance}
	scratch := &spool{files: u.files}
	entries, err := u.index(input, func(header *tar.Header, member io.Reader) (extent, error) {
		if err := u.allowance.admits(header.Size); err != nil {
			return extent{}, err
		}
		if isSparse(header) {
			// Its holes are not in the stream, so reading does not count them.
			u.allowance.bytes.Add(header.Size)
		} else if place.file != nil {
			return extent{place.file, place.offset + input.position, header.Size}, nil
		}
		return add(scratch, member, header.Size)
	})
	if err == nil {
		err = skipPadding(input)
	}
	if err == nil {
		err = scratch.finish()
	}
	return entries, damaged(err)
}

// skipPadding reads what follows the end of a tar file, which its digest covers.
// Zeros are such an end, so without a limit an endless run of them would be read for ever.
func skipPadding(input io.Reader) error {
	const maxPadding = 32 << 20
	_, err := io.CopyN(io.Discard, input, maxPadding)
	switch {
	case err == nil:
		return tar.ErrHeader
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

func isSparse(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return header.Typeflag == tar.TypeGNUSparse
}

// index lists a tar file. Keep says where the bytes of each regular file lie.
func (u *unpacker) index(contents io.Reader, keep func(*tar.Header, io.Reader) (extent, error)) (entries []entry, err error) {
	members := tar.NewReader(contents)
	lastDir := ""
	for {
		header, err := members.Next()
		switch {
		case errors.Is(err, io.EOF):
			return entries, nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return nil, err
		}
		if err := u.allowance.takeEntry(header.Name, header.Linkname); err != nil {
			return nil, err
		}
		file := inodeOf(header)
		if file == nil {
			continue
		}
		if file.mode.IsRegular() && !file.hardLink && header.Size > 0 {
			if file.extent, err = keep(header, members); err != nil {
				return nil, err
			}
		}
		// Cleaning an absolute path keeps ".." inside the image.
		dir, name := path.Split(path.Clean("/" + header.Name))
		if dir != lastDir {
			lastDir = strings.Clone(dir)
		}
		entries = append(entries, entry{lastDir, strings.Clone(name), file})
	}
}

// inodeOf returns nil for a member that is no file.
func inodeOf(header *tar.Header) *inode {
	file := &inode{
		mode: fs.FileMode(header.Mode & 0o777), uid: uint32(header.Uid), gid: uint32(header.Gid),
		modified: header.ModTime.UnixNano(),
	}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		file.size = header.Size
		file.mode |= header.FileInfo().Mode() & fs.ModeSetuid
	case tar.TypeDir:
		file.mode |= fs.ModeDir
	case tar.TypeSymlink:
		file.mode = fs.ModeSymlink | 0o777
		file.target = strings.Clone(header.Linkname)
	case tar.TypeLink:
		file.hardLink = true
		file.target = path.Clean("/" + header.Linkname)
	case tar.TypeChar, tar.TypeBlock:
		file.mode |= fs.ModeDevice
	case tar.TypeFifo:
		file.mode |= fs.ModeNamedPipe
	default:
		return nil
	}
	return file
}

// damaged words the error of a decoder, and leaves others as they are.
func damaged(err error) error {
	_, ofFile := errors.AsType[*fs.PathError](err)
	_, ofRegistry := errors.AsType[pullError](err)
	switch {
	case err == nil, ofFile, ofRegistry, errors.Is(err, errLimit), errors.Is(err, errScratch),
		errors.Is(err, errFormat), errors.Is(err, errTruncated), errors.Is(err, errDamaged):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return errTruncated
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return pastLimit("a zstd window of more than %s", finding.Size(maxWindow))
	case errors.Is(err, tar.ErrHeader):
		return fmt.Errorf("%w, or is not a tar file", errDamaged)
	}
	return fmt.Errorf("%w (%w)", errDamaged, err)
}

var (
	errTruncated = errors.New("it is truncated; save or copy it again")
	errDamaged   = errors.New("it is damaged")
	errFormat    = errors.New("its format is not one that culprit reads")
)

func unknownFormat(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errFormat, fmt.Sprintf(format, args...))
}

// memberWriter copies one member of an archive to a spool, and says where it lies there.
type memberWriter func(to *spool, member io.Reader, size int64) (extent, error)

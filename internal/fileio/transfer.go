package fileio

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/lakedial/lakedial/internal/base/errs"
)

const (
	// headSize is fetched on opening. It covers most manifests whole, so they cost one request.
	headSize = 256 << 10
	// readAttempts bounds the tries at a reply that breaks off; an SDK retries only until the reply starts.
	readAttempts = 3
)

// download reads an object by ranges. ReadAt may be called concurrently.
type download struct {
	ctx     context.Context
	objects Objects
	info    Info
	head    []byte

	offset int64
	body   io.ReadCloser // if not nil, it is at offset
}

func openObject(ctx context.Context, objects Objects, key string) (File, error) {
	body, info, err := objects.ReadRange(ctx, key, 0, headSize)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	head := make([]byte, min(info.Length, headSize))
	n, _ := io.ReadFull(body, head) // what did not arrive is asked for again when it is read
	return &download{ctx: ctx, objects: objects, info: info, head: head[:n]}, nil
}

func (d *download) Stat() (fs.FileInfo, error) { return d.info, nil }

func (d *download) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	want := int(max(0, min(int64(len(p)), d.info.Length-offset)))
	if offset < int64(len(d.head)) {
		n = copy(p, d.head[offset:])
	}
	for attempt := 1; n < want; attempt++ {
		body, _, err := d.objects.ReadRange(d.ctx, d.info.Path, offset+int64(n), int64(want-n))
		if err != nil {
			return n, err
		}
		got, err := io.ReadFull(body, p[n:want])
		_ = body.Close()
		n += got
		if err != nil && attempt == readAttempts {
			return n, cutShort(err)
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (d *download) Read(p []byte) (n int, err error) {
	switch {
	case d.offset >= d.info.Length:
		return 0, io.EOF
	case d.offset < int64(len(d.head)):
		n = copy(p, d.head[d.offset:])
		d.offset += int64(n)
		return n, nil
	}
	for range readAttempts {
		if d.body == nil {
			if d.body, _, err = d.objects.ReadRange(d.ctx, d.info.Path, d.offset, -1); err != nil {
				return 0, err
			}
		}
		n, err = d.body.Read(p)
		d.offset += int64(n)
		if err != nil {
			_ = d.Close()
		}
		if n > 0 || err == nil {
			return n, nil
		}
	}
	return 0, cutShort(err)
}

func (d *download) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += d.offset
	case io.SeekEnd:
		offset += d.info.Length
	}
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	if offset != d.offset {
		_ = d.Close()
	}
	d.offset = offset
	return offset, nil
}

func (d *download) Close() error {
	body := d.body
	d.body = nil
	if body == nil {
		return nil
	}
	return body.Close()
}

// cutShort keeps a broken reply from reading as the end of the file.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return errs.Errorf(errs.ErrUnavailable, "the reply broke off: %w", err)
}

// streamFrom is the size at which a file stops being one request, which can be repeated, and becomes a stream.
const streamFrom = 8 << 20

type upload struct {
	ctx     context.Context
	objects Objects
	key     string

	buffer  []byte
	stream  io.WriteCloser
	abandon context.CancelFunc
	err     error // the first failure, so that Close never publishes part of a file
}

func (u *upload) Write(p []byte) (int, error) {
	if u.err != nil {
		return 0, u.err
	}
	if u.stream == nil && len(u.buffer)+len(p) <= streamFrom {
		u.buffer = append(u.buffer, p...)
		return len(p), nil
	}
	if u.stream == nil {
		u.err = u.startStream()
	}
	if u.err == nil {
		_, u.err = u.stream.Write(p)
	}
	if u.err != nil {
		return 0, u.err
	}
	return len(p), nil
}

func (u *upload) startStream() error {
	ctx, cancel := context.WithCancel(u.ctx)
	stream, err := u.objects.Stream(ctx, u.key)
	if err != nil {
		cancel()
		return err
	}
	u.stream, u.abandon = stream, cancel
	_, err = stream.Write(u.buffer)
	u.buffer = nil
	return err
}

func (u *upload) Close() error {
	err, stream := u.err, u.stream
	u.err, u.stream = fs.ErrClosed, nil
	switch {
	case stream != nil && err != nil:
		u.abandon()
		_ = stream.Close()
		return err
	case stream != nil:
		defer u.abandon()
		return stream.Close()
	case err != nil:
		return err
	}
	return u.objects.WriteFile(u.ctx, u.key, u.buffer)
}

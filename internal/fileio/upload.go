package fileio

import (
	"context"
	"io"
	"io/fs"
)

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

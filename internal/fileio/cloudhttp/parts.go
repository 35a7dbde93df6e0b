package cloudhttp

import (
	"io"
	"io/fs"
)

// partSize is how much of a stream one request carries. GCS wants a multiple of 256 KiB.
const partSize = 8 << 20

// Parts cuts a stream into requests, and fills the next part while one is on its way. send is called for one part
// at a time, in order. Only the last may be short or empty, and it is not sent if an earlier one failed.
func Parts(send func(part []byte, offset int64, last bool) error) io.WriteCloser {
	return &parts{send: send}
}

type parts struct {
	send           func([]byte, int64, bool) error
	filling, spare []byte
	offset         int64
	sending        chan error // nil if no part is on its way
	err            error
}

func (p *parts) Write(data []byte) (n int, _ error) {
	for n < len(data) && p.err == nil {
		if len(p.filling) == partSize {
			p.flush()
			continue
		}
		count := min(len(data)-n, partSize-len(p.filling))
		p.filling, n = append(p.filling, data[n:n+count]...), n+count
	}
	return n, p.err
}

func (p *parts) flush() {
	if p.await(); p.err != nil {
		return
	}
	part, offset, done := p.filling, p.offset, make(chan error, 1)
	go func() { done <- p.send(part, offset, false) }()
	p.filling, p.spare, p.offset, p.sending = p.spare[:0], part, offset+partSize, done
}

func (p *parts) await() {
	if p.sending != nil {
		p.err, p.sending = <-p.sending, nil
	}
}

func (p *parts) Close() error {
	p.await()
	err := p.err
	if p.err = fs.ErrClosed; err != nil {
		return err
	}
	return p.send(p.filling, p.offset, true)
}

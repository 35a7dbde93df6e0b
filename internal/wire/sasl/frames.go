// Package sasl has the layers that carry Thrift messages: plain frames, and SASL's with Kerberos.
package sasl

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/lakedial/lakedial/internal/base/limit"
)

// Frames carries a stream as frames, each after its length.
type Frames struct {
	conn    io.ReadWriter
	most    int        // bytes of the stream in one frame that we send
	largest limit.Size // of a frame that we take
	wrap    func([]byte) ([]byte, error)
	unwrap  func([]byte) ([]byte, error)
	unread  []byte
}

// Plain is Thrift's framed transport. Each Write is one frame.
func Plain(conn io.ReadWriter, largest limit.Size) *Frames {
	same := func(p []byte) ([]byte, error) { return p, nil }
	return &Frames{conn: conn, most: math.MaxInt32, largest: largest, wrap: same, unwrap: same}
}

func (f *Frames) Write(p []byte) (n int, _ error) {
	for n < len(p) {
		part := p[n : n+min(len(p)-n, f.most)]
		payload, err := f.wrap(part)
		if err == nil {
			_, err = f.conn.Write(framed(nil, payload))
		}
		if err != nil {
			return n, err
		}
		n += len(part)
	}
	return n, nil
}

// Read returns the stream's next bytes. A frame with none is an error, so that a peer cannot keep it reading.
func (f *Frames) Read(p []byte) (int, error) {
	if len(f.unread) == 0 {
		payload, err := readFrame(f.conn, f.largest)
		if err == nil {
			f.unread, err = f.unwrap(payload)
		}
		if err != nil {
			return 0, err
		}
		if len(f.unread) == 0 {
			return 0, io.ErrNoProgress
		}
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func framed(start, payload []byte) []byte {
	return append(binary.BigEndian.AppendUint32(start, uint32(len(payload))), payload...) //nolint:gosec // Write splits what is longer
}

// readFrame grows its buffer with what arrives, not with the length that is claimed.
func readFrame(r io.Reader, most limit.Size) ([]byte, error) {
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if err := most.Check(int64(length)); err != nil {
		return nil, fmt.Errorf("a frame claims %d bytes: %w", length, err)
	}
	var payload bytes.Buffer
	if n, err := io.CopyN(&payload, r, int64(length)); err != nil {
		return nil, fmt.Errorf("a frame broke off after %d of %d bytes: %w", n, length, err)
	}
	return payload.Bytes(), nil
}

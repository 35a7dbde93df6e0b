// Package sasl has the layers that carry Thrift messages: plain frames, and SASL's with Kerberos.
package sasl

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/lakedial/lakedial/internal/auth/hadoopconf"
	"github.com/lakedial/lakedial/internal/auth/kerberos"
	"github.com/lakedial/lakedial/internal/base/config"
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
		if err != nil {
			return n, err
		}
		if _, err := f.conn.Write(framed(nil, payload)); err != nil {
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
		if err != nil {
			return 0, err
		}
		if f.unread, err = f.unwrap(payload); err != nil {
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

// The statuses of Thrift's negotiation.
const (
	start    = 1
	ok       = 2
	complete = 5
)

// ErrRejected means that the server ended the negotiation with a reason.
var ErrRejected = errors.New("the server rejected the login")

// Negotiate logs in by RFC 4752, at the strongest protection that the server offers among those accepted.
// If accepted is empty, any will do.
func Negotiate(conn io.ReadWriter, security *kerberos.Context, accepted []string, largest limit.Size) (*Frames, error) {
	answer, err := logIn(conn, security)
	if err != nil {
		return nil, err
	}
	if len(answer) != 4 {
		return nil, errors.New("the server's offer of protection is malformed")
	}
	level, err := choose(answer[0], accepted)
	if err != nil {
		return nil, err
	}
	frames, choice := Plain(conn, largest), []byte{1 << level, 0, 0, 0}
	if level > 0 {
		encrypt := hadoopconf.Protections[level] == "privacy"
		choice[1], choice[2], choice[3] = 0xff, 0xff, 0xff // the most that can be said of the frames that we take
		frames.most = max(int(binary.BigEndian.Uint32(answer)&0xffffff)-kerberos.MaxOverhead, 1024)
		frames.wrap = func(p []byte) ([]byte, error) { return security.Wrap(p, encrypt) }
		frames.unwrap = func(p []byte) ([]byte, error) { return security.Unwrap(p, encrypt) }
	}
	if choice, err = security.Wrap(choice, false); err != nil {
		return nil, err
	}
	_, err = step(conn, complete, choice)
	return frames, err
}

// logIn establishes the security context, and returns the server's offer of protection.
func logIn(conn io.ReadWriter, security *kerberos.Context) ([]byte, error) {
	if _, err := conn.Write(framed([]byte{start}, []byte("GSSAPI"))); err != nil {
		return nil, err
	}
	answer, err := step(conn, ok, security.Token)
	if err != nil {
		return nil, err
	}
	if err := security.Finish(answer); err != nil {
		return nil, err
	}
	offer, err := step(conn, ok, nil)
	if err != nil {
		return nil, err
	}
	return security.Unwrap(offer, false)
}

// choose returns an index into hadoopconf.Protections. The mask has a bit for each.
func choose(mask byte, accepted []string) (int, error) {
	var offered []string
	for level, name := range slices.Backward(hadoopconf.Protections) {
		if mask&(1<<level) == 0 {
			continue
		}
		if len(accepted) == 0 || slices.Contains(accepted, name) {
			return level, nil
		}
		offered = append(offered, name)
	}
	return 0, config.Invalid("the server offers the protection %v, and %s accepts only %v",
		offered, hadoopconf.ProtectionKey.Name, accepted)
}

func step(conn io.ReadWriter, status byte, payload []byte) ([]byte, error) {
	if _, err := conn.Write(framed([]byte{status}, payload)); err != nil {
		return nil, err
	}
	var answered [1]byte
	if _, err := io.ReadFull(conn, answered[:]); err != nil {
		return nil, err
	}
	answer, err := readFrame(conn, limit.Login)
	if err == nil && answered[0] != ok && answered[0] != complete {
		err = fmt.Errorf("%w: %.200q", ErrRejected, answer)
	}
	return answer, err
}

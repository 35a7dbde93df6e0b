package sasl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lakedial/lakedial/internal/auth/hadoopconf"
	"github.com/lakedial/lakedial/internal/auth/kerberos"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/limit"
)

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
	if _, err := conn.Write(framed([]byte{start}, []byte("GSSAPI"))); err != nil {
		return nil, err
	}
	answer, err := step(conn, ok, security.Token)
	if err == nil {
		err = security.Finish(answer)
	}
	if err == nil {
		answer, err = step(conn, ok, nil)
	}
	if err == nil {
		answer, err = security.Unwrap(answer, false)
	}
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
	if choice, err = security.Wrap(choice, false); err == nil {
		_, err = step(conn, complete, choice)
	}
	return frames, err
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
	return 0, config.Invalid("the server offers the protection %v, and %s accepts only %v", offered, hadoopconf.ProtectionKey.Name, accepted)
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

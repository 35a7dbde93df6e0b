package hdfs

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"

	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/lakedial/lakedial/internal/base/config"
)

const (
	// longestReply is Hadoop's own limit. The client would allocate whatever a length field says.
	longestReply = 128 << 20
)

// link is the connection to a namenode as the client sees it. It supplies what the client lacks: a rename
// that does not overwrite, protection of requests, and a limit on replies. The client has one request in
// flight at a time, and writes each in one piece.
type link struct {
	*socket
	key types.EncryptionKey // of the Kerberos ticket, if there is one

	dialled, broken atomic.Bool
	first           atomic.Pointer[string]
	exclusive       atomic.Bool // see renameNew
	renameSent      atomic.Bool

	sealed            uint64 // how many requests
	requests, replies bytes.Buffer
}

// dialOnce keeps the client from connecting again, and so from resending anything.
func (l *link) dialOnce(context.Context, string, string) (net.Conn, error) {
	if l.dialled.Swap(true) {
		return nil, errors.New("the connection was lost")
	}
	return l, nil
}

// Write holds a request until its reply is wanted. A namenode that refuses the handshake hangs up, and a
// second write would fail before its reason was read.
func (l *link) Write(p []byte) (_ int, err error) {
	if err := l.session.life.Err(); err != nil {
		return 0, net.ErrClosed
	}
	packet := p
	if l.exclusive.Load() {
		var renames bool
		if packet, renames, err = forbidOverwrite(packet); err != nil {
			return 0, err
		}
		if renames {
			l.renameSent.Store(true)
		}
	}
	if level := l.offered(); level > authentication && !isSASL(packet) {
		l.sealed++
		if packet, err = seal(packet, level, l.key, l.sealed); err != nil {
			return 0, err
		}
	}
	l.requests.Write(packet)
	return len(p), nil
}

func (l *link) Read(p []byte) (int, error) {
	if l.replies.Len() == 0 {
		if err := l.exchange(); err != nil {
			l.broken.Store(true)
			return 0, err
		}
	}
	return l.replies.Read(p)
}

func (l *link) exchange() error {
	if _, err := l.requests.WriteTo(l.socket); err != nil {
		return err
	}
	if _, err := io.CopyN(&l.replies, l.socket, 4); err != nil {
		return err
	}
	length := binary.BigEndian.Uint32(l.replies.Bytes())
	if length > longestReply {
		return config.Invalid("%s does not answer as a namenode; use its RPC port, which is often %s", l.session.address, defaultPort)
	}
	if _, err := io.CopyN(&l.replies, l.socket, int64(length)); err != nil {
		return err
	}
	if l.first.Load() == nil {
		l.first.Store(new(l.replies.String()))
	}
	return nil
}

// Close is the client giving up on the connection.
func (l *link) Close() error {
	l.session.end()
	return l.socket.Close()
}

func (l *link) firstReply() string {
	if reply := l.first.Load(); reply != nil {
		return *reply
	}
	return ""
}

// offered is the strongest level in the namenode's first reply, which is the one that the client agrees to.
func (l *link) offered() protection {
	_, levels, _ := strings.Cut(l.firstReply(), `qop="`)
	levels, _, _ = strings.Cut(levels, `"`)
	switch {
	case l.key.KeyValue == nil:
	case strings.Contains(levels, "auth-conf"):
		return privacy
	case strings.Contains(levels, "auth-int"):
		return integrity
	}
	return authentication
}

package kerberos_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/auth/kerberos"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/wire/sasl"
)

func frame(payload []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(payload))), payload...)
}

// The input is all that a server sends. The fuzzer has no key, so whatever is read must be what the true server said.
func FuzzSASL(f *testing.F) {
	const said, ok, complete, integrity, privacy = "the first reply, and the second", 2, 5, 2, 4
	genuine := map[string]bool{}
	for _, offer := range []byte{integrity, privacy} {
		stream := slices.Concat([]byte{ok}, frame(kerberos.ServersProof(f)), []byte{ok},
			frame(kerberos.ServersToken(f, 0, []byte{offer, 1, 0, 0}, false)), []byte{complete}, frame(nil),
			frame(kerberos.ServersToken(f, 1, []byte(said[:16]), offer == privacy)),
			frame(kerberos.ServersToken(f, 2, []byte(said[16:]), offer == privacy)))
		genuine[string(stream)] = true
		f.Add(stream)
	}
	f.Add(append([]byte{3}, frame([]byte("GSS initiate failed"))...))
	f.Add([]byte("HTTP/1.1 400 Bad Request\r\n"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		conn := struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(stream), io.Discard}
		var read []byte
		if frames, err := sasl.Negotiate(conn, kerberos.Started(t), nil, limit.Default.Reply); err == nil {
			read, _ = io.ReadAll(frames)
		}
		require.True(t, strings.HasPrefix(said, string(read)), "%q", read)
		if genuine[string(stream)] {
			require.Equal(t, said, string(read))
		}
	})
}

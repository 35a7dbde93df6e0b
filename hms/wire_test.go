package hms_test

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func length(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }

// rawServer answers any request with the same bytes, and then sends no more.
func rawServer(t *testing.T, answer []byte, framed bool) map[string]string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_, _ = conn.Write(answer)
			_ = conn.(*net.TCPConn).CloseWrite()
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	}()
	return map[string]string{"type": "hms", "hive.metastore.uris": "thrift://" + listener.Addr().String(), "test_connection": "false",
		"hive.metastore.execute.setugi": "false", "hive.metastore.thrift.framed.transport.enabled": strconv.FormatBool(framed)}
}

func TestClaimedLengthsAreNotAllocated(t *testing.T) {
	header := testkit.ThriftMessage("get_databases", thrift.REPLY, func(context.Context, thrift.TProtocol) error { return nil })
	list := slices.Concat(header, []byte{thrift.LIST, 0, 0, thrift.STRING})
	unknown := func(kind byte, rest ...byte) []byte { return slices.Concat(header, []byte{kind, 0, 99}, rest) }
	// The first is within the limit on a message, so only reading as it arrives keeps it from being allocated.
	for _, claim := range []uint32{100 << 20, 1<<31 - 1, 1<<32 - 1} {
		for name, start := range map[string][]byte{
			"frame":          nil,
			"method's name":  header[:4],
			"list":           list,
			"string":         slices.Concat(list, length(1)),
			"unknown string": unknown(thrift.STRING),
			"unknown list":   unknown(thrift.LIST, thrift.STRUCT),
			"unknown map":    unknown(thrift.MAP, thrift.BYTE, thrift.BYTE),
		} {
			c := testkit.Open(t, rawServer(t, slices.Concat(start, length(claim), []byte{0, 0}), name == "frame"))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err := c.Ping(t.Context())
			runtime.ReadMemStats(&after)
			require.ErrorIs(t, err, catalog.ErrUnavailable, "%s of %d", name, claim)
			require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(10<<20), "%s of %d", name, claim)
		}
	}
}

func TestReplyCutAtAnyByteIsAnError(t *testing.T) {
	plain, _ := reply(testkit.ThriftCall{Name: "get_databases"}, []string{"web"})
	for framed, whole := range map[bool][]byte{false: plain, true: slices.Concat(length(uint32(len(plain))), plain)} {
		require.NoError(t, testkit.Open(t, rawServer(t, whole, framed)).Ping(t.Context()))
		for n := range whole {
			require.ErrorIs(t, testkit.Open(t, rawServer(t, whole[:n], framed)).Ping(t.Context()), catalog.ErrUnavailable, "%d bytes", n)
		}
	}
}

func TestEndlessNestingIsAnError(t *testing.T) {
	header := testkit.ThriftMessage("get_databases", thrift.REPLY, func(context.Context, thrift.TProtocol) error { return nil })
	block := rawServer(t, slices.Concat(header, slices.Repeat([]byte{thrift.STRUCT, 0, 99}, 1000)), false)
	require.ErrorContains(t, testkit.Open(t, block).Ping(t.Context()), "nested more deeply than the limit of 64 levels")
}

func TestReplyThatStallsEndsAtTheTimeoutOrWithTheContext(t *testing.T) {
	half := func(call testkit.ThriftCall) ([]byte, bool) {
		whole, _ := reply(call, []string{"web"})
		return whole[:len(whole)-4], false
	}
	block, front := scripted(t, half)
	err := testkit.Open(t, testkit.With(block, "hive.metastore.client.socket.timeout", "50ms")).Ping(t.Context())
	require.ErrorIs(t, err, catalog.ErrUnavailable)
	require.ErrorContains(t, err, "hive.metastore.client.socket.timeout")

	ctx, cancel := context.WithCancel(t.Context())
	front.Handle(func(call testkit.ThriftCall) ([]byte, bool) { cancel(); return half(call) })
	require.ErrorIs(t, testkit.Open(t, testkit.With(block, "hive.metastore.client.socket.timeout", "24h")).Ping(ctx), context.Canceled)
}

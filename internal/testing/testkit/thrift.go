package testkit

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/require"
)

// ThriftCall is one message in Thrift's binary protocol, with no frame.
type ThriftCall struct {
	Name    string
	Message []byte
	// Forward sends the message to the front's target, and returns its reply, or nil.
	Forward func() []byte
}

// ThriftHandler returns the bytes to answer with. If hangUp is set, the connection is closed after them.
type ThriftHandler func(ThriftCall) (reply []byte, hangUp bool)

// ThriftFront is a server that sees whole messages, and may pass them on to another.
type ThriftFront struct {
	Address string

	target   string
	listener net.Listener
	handler  atomic.Pointer[ThriftHandler]
	mu       sync.Mutex
	conns    []net.Conn
	calls    map[string]int
}

// NewThriftFront forwards every call until it is given a handler. wrap, if it is not nil, can add TLS.
func NewThriftFront(t testing.TB, target string, wrap func(net.Listener) net.Listener) *ThriftFront {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	if wrap != nil {
		listener = wrap(listener)
	}
	f := &ThriftFront{Address: listener.Addr().String(), target: target, listener: listener, calls: map[string]int{}}
	f.Handle(Forward)
	t.Cleanup(f.Close)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			f.mu.Lock()
			f.conns = append(f.conns, client)
			f.mu.Unlock()
			go f.serve(client)
		}
	}()
	return f
}

// Forward is the handler that changes nothing.
func Forward(call ThriftCall) (reply []byte, hangUp bool) {
	reply = call.Forward()
	return reply, reply == nil
}

// Handle replaces the handler.
func (f *ThriftFront) Handle(h ThriftHandler) { f.handler.Store(&h) }

// Once gives h the next call of one method, and forwards every other call.
func (f *ThriftFront) Once(method string, h ThriftHandler) {
	var struck atomic.Bool
	f.Handle(func(call ThriftCall) ([]byte, bool) {
		if call.Name == method && !struck.Swap(true) {
			return h(call)
		}
		return Forward(call)
	})
}

// Calls counts the calls of a method so far.
func (f *ThriftFront) Calls(method string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls[method]
}

// Close cuts every connection, and takes no new one.
func (f *ThriftFront) Close() {
	_ = f.listener.Close()
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, conn := range f.conns {
		_ = conn.Close()
	}
}

func (f *ThriftFront) serve(client net.Conn) {
	defer client.Close()
	for requests := bufio.NewReader(client); ; {
		name, message, err := readThrift(requests)
		if err != nil {
			return
		}
		f.mu.Lock()
		f.calls[name]++
		f.mu.Unlock()
		reply, hangUp := (*f.handler.Load())(ThriftCall{name, message, func() []byte { return ExchangeThrift(f.target, message) }})
		if _, err := client.Write(reply); err != nil || hangUp {
			return
		}
	}
}

// ExchangeThrift sends one message on a connection of its own. It returns nil if no whole reply comes.
func ExchangeThrift(address string, message []byte) []byte {
	conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
	if err != nil {
		return nil
	}
	defer conn.Close()
	_, _ = conn.Write(message) // the read fails too
	if _, reply, err := readThrift(bufio.NewReader(conn)); err == nil {
		return reply
	}
	return nil
}

func readThrift(r io.Reader) (name string, message []byte, _ error) {
	var seen bytes.Buffer
	ctx, in := context.Background(), thrift.NewTBinaryProtocolConf(&thrift.StreamTransport{Reader: io.TeeReader(r, &seen)},
		&thrift.TConfiguration{TBinaryStrictRead: new(true)})
	name, _, _, err := in.ReadMessageBegin(ctx)
	if err == nil {
		err = in.Skip(ctx, thrift.STRUCT)
	}
	return name, seen.Bytes(), err
}

// ThriftMessage returns a message whose body write writes.
func ThriftMessage(name string, kind thrift.TMessageType, write func(context.Context, thrift.TProtocol) error) []byte {
	ctx, message := context.Background(), thrift.NewTMemoryBuffer()
	out := thrift.NewTBinaryProtocolConf(message, nil)
	if err := cmp.Or(out.WriteMessageBegin(ctx, name, kind, 1), write(ctx, out)); err != nil {
		panic(err)
	}
	return message.Bytes()
}

// UnknownMethod is the answer of a server that lacks the call.
func UnknownMethod(call ThriftCall) (reply []byte, hangUp bool) {
	return ThriftMessage(call.Name, thrift.EXCEPTION,
		thrift.NewTApplicationException(thrift.UNKNOWN_METHOD, "Invalid method name: '"+call.Name+"'").Write), false
}

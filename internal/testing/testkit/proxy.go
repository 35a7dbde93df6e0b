package testkit

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Proxy forwards TCP connections, and cuts them on request.
type Proxy struct {
	// Address is where it listens.
	Address string
	// Requests counts what clients have sent, as it arrives: one for each round trip of a short request.
	Requests atomic.Int64

	listener net.Listener
	trigger  atomic.Pointer[trigger]
	handler  atomic.Pointer[ProxyHandler]
	mu       sync.Mutex
	conns    []net.Conn
}

type trigger struct {
	text    string
	forward bool
}

// NewProxy stands before target until the test ends.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &Proxy{Address: listener.Addr().String(), listener: listener}
	t.Cleanup(p.Close)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).DialContext(t.Context(), "tcp", target)
			if err != nil {
				_ = client.Close()
				continue
			}
			p.mu.Lock()
			p.conns = append(p.conns, client, server)
			p.mu.Unlock()
			if h := p.handler.Load(); h != nil {
				go h.serve(client, server)
			} else {
				go p.serve(client, server)
			}
		}
	}()
	return p
}

// LoseReplyTo lets through the next request that holds text, and cuts the connection when its reply starts.
func (p *Proxy) LoseReplyTo(text string) { p.trigger.Store(&trigger{text, true}) }

// LoseRequest cuts the connection in place of forwarding the next request that holds text.
func (p *Proxy) LoseRequest(text string) { p.trigger.Store(&trigger{text, false}) }

// Struck reports whether the loss that was asked for has happened.
func (p *Proxy) Struck() bool { return p.trigger.Load() == nil }

// CutAll closes every connection. New ones are still accepted.
func (p *Proxy) CutAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.conns = nil
}

// Close cuts every connection, and refuses new ones.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.CutAll()
}

func (p *Proxy) serve(client, server net.Conn) {
	var deaf atomic.Bool
	go relay(client, server, func([]byte) bool { return !deaf.Load() })
	relay(server, client, func(request []byte) bool {
		p.Requests.Add(1)
		armed := p.trigger.Load()
		if armed == nil || !bytes.Contains(request, []byte(armed.text)) || !p.trigger.CompareAndSwap(armed, nil) {
			return true
		}
		deaf.Store(true)
		return armed.forward
	})
}

// Fate is what a ProxyHandler makes of a connection.
type Fate int

// The fates.
const (
	Answered Fate = iota
	Cut
	// Held cuts only the client off. The server's end is closed once the request has been delivered.
	Held
)

// ProxyHandler is given each piece that a client sends. deliver forwards it, and waits for the reply to start,
// which the client sees only once the handler has returned Answered.
type ProxyHandler func(request []byte, deliver func()) Fate

// Handle gives h the connections that are made from now on.
func (p *Proxy) Handle(h ProxyHandler) { p.handler.Store(&h) }

func (h ProxyHandler) serve(client, server net.Conn) {
	var (
		deciding sync.Mutex
		fate     Fate
		replied  = make(chan struct{}, 1)
	)
	go func() {
		defer close(replied)
		relay(client, server, func([]byte) bool {
			select {
			case replied <- struct{}{}:
			default:
			}
			deciding.Lock()
			defer deciding.Unlock()
			return fate == Answered
		})
	}()
	for buffer := make([]byte, 64<<10); fate == Answered; {
		n, err := client.Read(buffer)
		deciding.Lock()
		select {
		case <-replied: // to the request before
		default:
		}
		fate = Cut
		if err == nil {
			fate = h(buffer[:n], func() {
				_, _ = server.Write(buffer[:n]) // the relay ends too
				select {
				case <-replied:
				case <-time.After(time.Second): // it waits for a lock, or for the rest of the request
				}
			})
		}
		deciding.Unlock()
	}
	_ = client.Close()
	if fate == Cut {
		_ = server.Close()
	}
}

// relay copies what pass admits, and closes both ends at the first thing that it does not.
func relay(to io.WriteCloser, from io.ReadCloser, pass func([]byte) bool) {
	defer to.Close()
	defer from.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil || !pass(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

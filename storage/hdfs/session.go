package hdfs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"
)

// session is a client with one connection to one namenode, and one user at a time. The client takes no
// context, so a call is cancelled by ending the session, which closes its sockets.
type session struct {
	config  *clientConfig
	address string
	client  *gohdfs.Client
	link    *link

	storeLife, life context.Context
	end             context.CancelFunc
	started         time.Time
	expiry          *time.Timer // while it is idle
	writing         atomic.Bool

	mu        sync.Mutex
	datanodes map[*socket]struct{}
}

// run makes calls of the client under ctx, and gives their error a type.
func (s *session) run(ctx context.Context, call func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, s.end)
	err := s.guard(call)
	if !stop() {
		s.end() // now, so that it cannot be lent again first
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case s.storeLife.Err() != nil:
		return errClosed
	}
	return classify(err, s.address)
}

func (s *session) guard(call func() error) (err error) {
	defer func() {
		if p := recover(); p != nil { // the client trusts a reply to have every field
			s.end()
			err = fmt.Errorf("a reply is malformed: %v", p)
		}
	}()
	return call()
}

// await is for a call that may wait for a KDC or a key server, whose sockets are not the session's to close.
func await[T any](s *session, call func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		done <- s.guard(func() (err error) { value, err = call(); return err })
	}()
	limit := time.NewTimer(s.config.connectTimeout + s.config.replyTimeout)
	defer limit.Stop()
	select {
	case err := <-done:
		return value, err
	case <-s.life.Done():
	case <-limit.C:
		s.end()
	}
	select {
	case err := <-done: // a closed socket fails the call at once, with the better reason
		return value, err
	case <-time.After(200 * time.Millisecond):
		return none, errors.New("the call did not finish; check the KDC, and the key server of an encryption zone")
	}
}

func (s *session) dial(address string, timeout time.Duration) (*socket, error) {
	conn, err := (&net.Dialer{Timeout: s.config.connectTimeout}).DialContext(s.life, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &socket{Conn: conn, session: s}
	c.timeout.Store(int64(timeout))
	c.detach = context.AfterFunc(s.life, func() { _ = conn.Close() })
	return c, nil
}

// heartbeat is how long the client lets a pipeline be silent while its caller has nothing to write.
const heartbeat = 30 * time.Second

func (s *session) dialDatanode(_ context.Context, _, address string) (net.Conn, error) {
	timeout := s.config.socketTimeout
	if s.writing.Load() {
		timeout += heartbeat
	}
	c, err := s.dial(address, timeout)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.datanodes[c] = struct{}{}
	return c, nil
}

// closeDatanodes closes the sockets that the client forgets when a datanode fails.
func (s *session) closeDatanodes() {
	s.mu.Lock()
	left := s.datanodes
	s.datanodes = map[*socket]struct{}{}
	s.mu.Unlock()
	for c := range left {
		_ = c.Close()
	}
	s.writing.Store(false)
}

// socket is a connection on which no read or write waits longer than its time-out.
type socket struct {
	net.Conn
	session *session
	timeout atomic.Int64
	detach  func() bool
}

func (c *socket) deadline() time.Time { return time.Now().Add(time.Duration(c.timeout.Load())) }

func (c *socket) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(c.deadline()); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c *socket) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(c.deadline()); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// SetDeadline does nothing, since the client calls it to lift every limit.
func (c *socket) SetDeadline(time.Time) error { return nil }

func (c *socket) Close() error {
	c.detach()
	c.session.mu.Lock()
	delete(c.session.datanodes, c)
	c.session.mu.Unlock()
	return c.Conn.Close()
}

package server

import (
	"context"
	"errors"
	"time"
)

// Decision is an audit record. It says what was allowed, not whether the catalog then did it, and holds no secret.
type Decision struct {
	Time time.Time `json:"time"`
	// Request is the same in all the decisions of one request, and is its reply's X-Request-Id.
	Request string `json:"request"`
	// Address is that of the connection's other end.
	Address string `json:"address"`
	// Route is such as "GET /v1/{prefix}/namespaces", or empty if the request was refused before it was routed.
	Route string `json:"route,omitempty"`
	// Caller is zero if it is not known who called.
	Caller Caller `json:"caller,omitzero"`
	// Action is a [Privilege], or one of login, authenticate, place, vend-read and vend-write.
	Action   string   `json:"action"`
	Resource Resource `json:"resource,omitzero"`
	Allowed  bool     `json:"allowed"`
	Detail   string   `json:"detail,omitempty"`
}

// WithAudit calls record with each decision, before it is acted on. Calls may be concurrent, and the request waits.
func WithAudit(record func(context.Context, Decision)) Option {
	return func(s *settings) error {
		s.audit = record
		if record == nil {
			return errors.New("WithAudit needs a function")
		}
		return nil
	}
}

func (c *call) record(d Decision) {
	if c.server.audit != nil {
		d.Time, d.Request, d.Address, d.Route, d.Caller = time.Now(), c.id, c.r.RemoteAddr, string(c.route), c.caller
		c.server.audit(context.WithoutCancel(c.r.Context()), d) // a client that hangs up must not stop the record
	}
}

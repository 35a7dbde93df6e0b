package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// Caller is who sent a request.
type Caller struct {
	// Name is the principal's. It is "token" under WithTokens, and empty under AllowAnonymous.
	Name string `json:"name"`
	// Issuer is the outside provider that vouches for Name, or empty.
	Issuer string `json:"issuer,omitempty"`
	// Roles are those that the provider says the caller has, beside its principal's.
	Roles []string `json:"roles,omitempty"`
	// Scope, unless it is empty, is the only roles that count.
	Scope []string `json:"scope,omitempty"`
}

type authenticator func(*http.Request) (Caller, error)

func bearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// AllowAnonymous lets anyone who can reach the server do all that it offers.
func AllowAnonymous() Option {
	return func(s *settings) error {
		s.anonymous = true
		return nil
	}
}

// WithTokens admits a client that sends one of these as its bearer token.
func WithTokens(tokens ...string) Option {
	// Digests are compared, so the time that a look-up takes says nothing of a token.
	digests := map[[sha256.Size]byte]bool{}
	for _, token := range tokens {
		digests[sha256.Sum256([]byte(token))] = true
	}
	return func(s *settings) error {
		malformed := func(token string) bool { return token == "" || strings.ContainsAny(token, " \t\r\n") }
		if len(tokens) == 0 || slices.ContainsFunc(tokens, malformed) {
			return errors.New("WithTokens needs tokens that are not empty and hold no white space")
		}
		s.authenticators = append(s.authenticators, func(r *http.Request) (Caller, error) {
			if !digests[sha256.Sum256([]byte(bearerToken(r)))] {
				return Caller{}, catalog.ErrUnauthenticated
			}
			return Caller{Name: "token"}, nil
		})
		return nil
	}
}

// WithAuthenticator admits a request for which authenticate returns no error. principal is the [Caller]'s
// name. An error is answered with 401, or with 403 if it matches catalog.ErrPermissionDenied and 503 if it
// matches catalog.ErrUnavailable; its text is not sent. With several ways to authenticate, any one will do.
func WithAuthenticator(authenticate func(r *http.Request) (principal string, err error)) Option {
	return func(s *settings) error {
		if authenticate == nil {
			return errors.New("WithAuthenticator needs a function")
		}
		s.authenticators = append(s.authenticators, func(r *http.Request) (Caller, error) {
			name, err := authenticate(r)
			return Caller{Name: name}, err
		})
		return nil
	}
}

// IdentityProvider checks bearer tokens that were issued elsewhere. Package rest/server/oidc has one.
type IdentityProvider interface {
	// Verify must set the caller's Issuer, or it passes for the local principal of its name. Its errors are answered
	// as those of [WithAuthenticator] are.
	Verify(ctx context.Context, token string) (Caller, error)
}

// WithIdentityProvider admits those who bear a token that p accepts. It needs [WithAuthorizer].
func WithIdentityProvider(p IdentityProvider) Option {
	return func(s *settings) error {
		if p == nil {
			return errors.New("WithIdentityProvider needs a provider")
		}
		s.needsAuthorizer = true
		s.authenticators = append(s.authenticators, func(r *http.Request) (Caller, error) {
			token := bearerToken(r)
			if token == "" {
				return Caller{}, catalog.ErrUnauthenticated
			}
			caller, err := p.Verify(r.Context(), token)
			return caller, errs.Scrub(err, token)
		})
		return nil
	}
}

func (c *call) authenticate() error {
	if c.server.anonymous {
		return nil
	}
	var errs []error
	for _, authenticate := range c.server.authenticators {
		caller, err := authenticate(c.r)
		if err == nil {
			c.caller = caller
			return nil
		}
		errs = append(errs, err)
	}
	refusal := &problem{http.StatusUnauthorized, "NotAuthorizedException", "the request has no credentials that this server accepts"}
	switch err := errors.Join(errs...); {
	case errors.Is(err, catalog.ErrPermissionDenied):
		refusal = &problem{http.StatusForbidden, "ForbiddenException", "this client may not use the catalog"}
	case errors.Is(err, catalog.ErrUnavailable):
		c.record(Decision{Action: "authenticate", Detail: "the credentials could not be checked"})
		return err
	}
	c.record(Decision{Action: "authenticate", Detail: refusal.message})
	return refusal
}

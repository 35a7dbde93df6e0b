// Package oidc lets a REST server admit the bearers of an outside OpenID Connect provider's tokens.
package oidc

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/rest/server"
)

// Config says whose tokens to accept, and how to read them.
type Config struct {
	// Issuer is the provider's URL, exactly as its tokens have it. It must be https, unless it is on loopback.
	Issuer string `json:"issuer" yaml:"issuer"`
	// Audience is what a token must have been issued for.
	Audience string `json:"audience" yaml:"audience"`
	// NameClaim holds the principal's name. The default is "sub". Choose none that a user can edit.
	NameClaim string `json:"name-claim,omitempty" yaml:"name-claim"`
	// RolesClaim, if set, holds names of roles that the caller has, as a list or with spaces between them.
	// A dot leads into an object, as in "realm_access.roles".
	RolesClaim string `json:"roles-claim,omitempty" yaml:"roles-claim"`
	// HTTPClient fetches the provider's description and keys. It may be nil.
	HTTPClient *http.Client `json:"-" yaml:"-"`
}

// New fetches the provider's description. Its keys are fetched on first use, and again when it changes them.
func New(ctx context.Context, cfg Config) (server.IdentityProvider, error) {
	if !isProtected(cfg.Issuer) || cfg.Audience == "" {
		return nil, config.Invalid("oidc: it needs an audience, and an issuer that is an https URL without credentials")
	}
	ctx = oidc.ClientContext(ctx, limit.Page.Client(cmp.Or(cfg.HTTPClient, &http.Client{Timeout: 30 * time.Second})))
	described, err := oidc.NewProvider(ctx, cfg.Issuer)
	if err != nil {
		return nil, fmt.Errorf("oidc: the provider at %s did not describe itself: %w", cfg.Issuer, err)
	}
	return &provider{cfg, described.Verifier(&oidc.Config{ClientID: cfg.Audience})}, nil
}

func isProtected(issuer string) bool {
	u, err := url.Parse(issuer)
	if err != nil || u.User != nil {
		return false
	}
	return u.Scheme == "https" || u.Scheme == "http" && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

type provider struct {
	Config
	verifier *oidc.IDTokenVerifier
}

func (p *provider) Verify(ctx context.Context, token string) (server.Caller, error) {
	verified, err := p.verifier.Verify(ctx, token)
	if err != nil {
		if strings.HasPrefix(err.Error(), "failed to verify signature: fetching keys") { // go-oidc keeps only the text
			return server.Caller{}, errs.Errorf(catalog.ErrUnavailable, "oidc: %s: %w", p.Issuer, err)
		}
		return server.Caller{}, errs.Tag(catalog.ErrUnauthenticated, err)
	}
	var claims map[string]any
	if err := verified.Claims(&claims); err != nil {
		return server.Caller{}, errs.Tag(catalog.ErrUnauthenticated, err)
	}
	caller := server.Caller{Issuer: p.Issuer}
	if caller.Name, _ = claim(claims, cmp.Or(p.NameClaim, "sub")).(string); caller.Name == "" {
		return server.Caller{}, errs.Errorf(catalog.ErrUnauthenticated, "oidc: the token has no name")
	}
	if p.RolesClaim != "" {
		caller.Roles = words(claim(claims, p.RolesClaim))
	}
	return caller, nil
}

// claim tries the whole name first, since some providers name claims by URL.
func claim(claims map[string]any, name string) any {
	first, rest, nested := strings.Cut(name, ".")
	if value, ok := claims[name]; ok || !nested {
		return value
	}
	inner, _ := claims[first].(map[string]any)
	return claim(inner, rest)
}

func words(value any) (all []string) {
	if text, ok := value.(string); ok {
		return strings.Fields(text)
	}
	list, _ := value.([]any)
	for _, item := range list {
		if word, ok := item.(string); ok {
			all = append(all, word)
		}
	}
	return all
}

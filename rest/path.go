package rest

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// escapeSegment leaves neither a space nor a plus, which servers read in different ways.
func escapeSegment(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "+", "%20") }

var unescaped = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[^\w.~/:@=,-]`)

// escapePath is for text that a server may or may not have escaped. It keeps slashes, and never escapes an escape.
func escapePath(path string) string {
	return unescaped.ReplaceAllStringFunc(path, func(s string) string {
		if len(s) == 3 && s[0] == '%' {
			return s
		}
		return escapeSegment(s)
	})
}

// resolve returns reference if it is a URL, and otherwise joins it to base.
func resolve(base, reference string) string {
	if scheme, _, ok := strings.Cut(reference, "://"); ok && !strings.ContainsAny(scheme, "/?") {
		return reference
	}
	return strings.TrimRight(base, "/") + "/" + strings.TrimLeft(reference, "/")
}

// origin is what two URLs must share for a credential of one to be sent to the other.
func origin(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Scheme + "://" + net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])))
}

// target is what a route's parameters are filled from.
type target struct {
	backend.Key
	planID string
	query  url.Values
}

// joinLevels returns a namespace as one parameter, not yet escaped.
func (s *session) joinLevels(ns backend.Namespace) (string, error) {
	for _, level := range ns {
		if strings.Contains(level, s.separator) {
			return "", fmt.Errorf("%w: this server joins a namespace's levels with %q, so %q cannot be one", ice.ErrInvalidIdentifier, s.separator, level)
		}
	}
	return strings.Join(ns, s.separator), nil
}

func (s *session) url(route icebergrest.Route, t target) (string, error) {
	namespace, err := s.joinLevels(t.Namespace)
	segments := route.Segments()
	for i, segment := range segments {
		switch segment {
		case "{namespace}":
			segments[i] = escapeSegment(namespace)
		case "{table}", "{view}":
			segments[i] = escapeSegment(t.Name)
		case "{plan-id}":
			segments[i] = escapeSegment(t.planID)
		}
	}
	return withQuery(s.base+"/"+strings.Join(segments, "/"), t.query), err
}

func withQuery(address string, query url.Values) string {
	if len(query) == 0 {
		return address
	}
	return address + "?" + strings.ReplaceAll(query.Encode(), "+", "%20")
}

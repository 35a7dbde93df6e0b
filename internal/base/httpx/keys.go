package httpx

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/limit"
)

var (
	// Keys must be bound before Configure is called.
	Keys = config.NewGroup("HTTP catalogs: requests")

	// headerKeys is also how a server's config names a header.
	headerKeys = Keys.Prefix(config.Key{Name: "header.", Secret: true, Help: "A header for every request to the server."})
	retriesKey = Keys.Int(config.Key{Name: "rest.client.max-retries", Default: "5",
		Help: "How often to send again a request that may be."}, 0)
	connectTimeoutKey = Keys.Millis(config.Key{Name: "rest.client.connection-timeout-ms",
		Aliases: []string{"iceberg.rest.connection-timeout-ms"}, Default: "10000",
		Help: "Longest wait for a connection."})
	replyTimeoutKey = Keys.Millis(config.Key{Name: "rest.client.socket-timeout-ms", Aliases: []string{"iceberg.rest.socket-timeout-ms"},
		Default: "60000", Help: "Longest wait for a reply to start, or to go on."})
)

// Settings is what the properties say of requests.
type Settings struct {
	Retries                      int
	Limits                       limit.Limits
	ConnectTimeout, ReplyTimeout time.Duration
	// WholeReply makes ReplyTimeout bound the whole reply, and not each silence in it.
	WholeReply bool
	// URIKey and TimeoutKey are the keys that an error tells the user to check.
	URIKey, TimeoutKey string
}

// Configure reads Keys. uriKey is the key of the server's address.
func Configure(b *config.Properties, uriKey string) Settings {
	return Settings{
		Retries: retriesKey.Get(b), Limits: limit.Configure(b), ConnectTimeout: connectTimeoutKey.Get(b),
		ReplyTimeout: replyTimeoutKey.Get(b),
		URIKey:       uriKey, TimeoutKey: cmp.Or(replyTimeoutKey.Given(b), replyTimeoutKey.Name),
	}
}

// Headers returns the block's, over others by their names. One with no value is left out.
func Headers(b *config.Properties, others ...map[string]string) (http.Header, error) {
	header := http.Header{}
	for _, given := range append(others, headerKeys.Get(b)) {
		for name, value := range given {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return nil, config.Invalid("the header %q cannot be sent: its name holds a space or a symbol, or its value a line break",
					http.CanonicalHeaderKey(name))
			}
			if value != "" {
				header.Set(name, value)
			}
		}
	}
	return header, nil
}

// AddHeaders sets those that a server's config names.
func AddHeaders(header http.Header, settings map[string]string) {
	for key, value := range settings {
		if name, ok := strings.CutPrefix(key, headerKeys.Name); ok {
			header.Set(name, value)
		}
	}
}

// HeaderSecrets returns what no error may hold of the block's headers.
func HeaderSecrets(header http.Header) (secrets []string) {
	for _, values := range header {
		secrets = append(secrets, values[0][strings.LastIndex(values[0], " ")+1:])
	}
	return secrets
}

// ParseURI is ParseEndpoint for an address that must have its scheme.
func ParseURI(text string) (string, error) {
	if !strings.Contains(text, "://") {
		return "", config.ErrMalformed
	}
	return ParseEndpoint(text)
}

// DeclareToken declares a key that takes a bearer token.
func DeclareToken(g *config.Group, k config.Key) config.Value[string] {
	return DeclareSecret(g, k, "the token alone, with no white space and without the word Bearer")
}

// DeclareSecret declares a secret key that refuses what a header cannot carry.
func DeclareSecret(g *config.Group, k config.Key, accepts string) config.Value[string] {
	k.Secret = true
	return config.Declare(g, k, accepts, func(token string) (string, error) {
		if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return "", config.ErrMalformed
		}
		return token, nil
	})
}

// ParseEndpoint checks a service's address, adds https if it has no scheme, and drops a final "/".
func ParseEndpoint(s string) (string, error) {
	if !strings.Contains(s, "://") {
		s = "https://" + s
	}
	u, err := url.Parse(s)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" || u.Fragment != "" {
		return "", config.ErrMalformed
	}
	if u.User != nil {
		return "", errors.New("credentials do not belong in the address")
	}
	return u.Scheme + strings.TrimRight(s[len(u.Scheme):], "/"), nil
}

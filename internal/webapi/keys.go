package webapi

import (
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/limit"
	"github.com/lakedial/lakedial/internal/props"
)

var (
	// Keys must be bound before Configure is called.
	Keys = props.NewGroup("HTTP catalogs: requests")

	// headerKeys is also how a server's config names a header.
	headerKeys        = Keys.Prefix(props.Key{Name: "header.", Secret: true, Help: "A header for every request to the server."})
	retriesKey        = Keys.Int(props.Key{Name: "rest.client.max-retries", Default: "5", Help: "How often to send again a request that may be."}, 0)
	connectTimeoutKey = Keys.Millis(props.Key{Name: "rest.client.connection-timeout-ms", Aliases: []string{"iceberg.rest.connection-timeout-ms"}, Default: "10000",
		Help: "Longest wait for a connection."})
	replyTimeoutKey = Keys.Millis(props.Key{Name: "rest.client.socket-timeout-ms", Aliases: []string{"iceberg.rest.socket-timeout-ms"}, Default: "60000",
		Help: "Longest wait for a reply to start, or to go on."})
)

// Settings is what the properties say of requests.
type Settings struct {
	Retries                      int
	Limits                       limit.Limits
	connectTimeout, replyTimeout time.Duration
	uriKey, timeoutKey           string // for messages
}

// Configure reads Keys. uriKey is the key of the server's address.
func Configure(b *props.Block, uriKey string) Settings {
	return Settings{retriesKey.Get(b), limit.Configure(b), connectTimeoutKey.Get(b), replyTimeoutKey.Get(b), uriKey, replyTimeoutKey.Given(b)}
}

// Headers returns the block's, over others by their names. One with no value is left out.
func Headers(b *props.Block, others ...map[string]string) (http.Header, error) {
	header := http.Header{}
	for _, given := range append(others, headerKeys.Get(b)) {
		for name, value := range given {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return nil, props.Invalid("the header %q cannot be sent: its name holds a space or a symbol, or its value a line break", http.CanonicalHeaderKey(name))
			} else if value != "" {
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

// ParseURI is files.ParseEndpoint for an address that must have its scheme.
func ParseURI(text string) (string, error) {
	if !strings.Contains(text, "://") {
		return "", props.ErrMalformed
	}
	return files.ParseEndpoint(text)
}

// DeclareToken declares a key that takes a bearer token.
func DeclareToken(g *props.Group, k props.Key) props.Value[string] {
	k.Secret = true
	return props.Declare(g, k, "the token alone, with no white space and without the word Bearer", func(token string) (string, error) {
		if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return "", props.ErrMalformed
		}
		return token, nil
	})
}

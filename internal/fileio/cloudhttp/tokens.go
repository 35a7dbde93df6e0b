package cloudhttp

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"

	"github.com/lakedial/lakedial/internal/base/credential"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/httpx"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

// Login gets a new token. Its context gives x/oauth2 the client to use.
type Login func(context.Context) (*oauth2.Token, error)

// Tokens logs in on first use, and again when the token is old or refused.
func Tokens(client *http.Client, login Login, advice string) settings.Secrets {
	source := &credential.Source[string]{}
	source.Fetch = func(ctx context.Context, _ *credential.Lease[string]) (none credential.Lease[string], _ error) {
		for attempt := 1; ; attempt++ {
			issuer := &watched{ctx: ctx, client: httpx.Direct(client)}
			token, err := login(context.WithValue(ctx, oauth2.HTTPClient, httpx.Direct(&http.Client{Transport: issuer})))
			if err == nil {
				return credential.Lease[string]{Value: token.AccessToken, Expires: token.Expiry}, nil
			}
			// Only the text is kept: a key file that is missing must not pass for a missing object.
			text := strings.Join(strings.Fields(errs.ScrubText(err.Error(), issuer.sent...)), " ")
			if !issuer.down {
				return none, errs.Errorf(errs.ErrUnauthenticated, "the login failed; %s: %s", advice, text)
			}
			if attempt == 3 || retry.Sleep(ctx, retry.Cloud.Delay(attempt)) != nil {
				return none, errs.Errorf(errs.ErrUnavailable, "the issuer of tokens failed or did not answer: %s", text)
			}
		}
	}
	return func(ctx context.Context) (settings.Secret, error) {
		lease, err := source.Get(ctx)
		if err != nil {
			return settings.Secret{}, err
		}
		return settings.Secret{Value: lease.Value, Reject: func() { source.Reject(lease) }}, nil
	}
}

// watched serves one login, whose requests come one at a time. It tells an issuer that is down from one that
// refuses, and bounds its requests: Google's flows flatten their errors into text, and some ignore their context.
type watched struct {
	ctx    context.Context
	client *http.Client
	down   bool
	sent   []string // the secrets, which an issuer may echo in a refusal
}

func (w *watched) RoundTrip(original *http.Request) (*http.Response, error) {
	body, err := bodyOf(original)
	if err != nil {
		return nil, err
	}
	form, _ := url.ParseQuery(string(body))
	_, credential, _ := strings.Cut(original.Header.Get("Authorization"), " ")
	_, password, _ := original.BasicAuth()
	w.sent = append(w.sent, credential, password, form.Get("client_secret"), form.Get("assertion"),
		form.Get("refresh_token"), form.Get("subject_token"))

	r := original.Clone(w.ctx)
	if len(body) > 0 {
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	response, err := w.client.Do(r) //nolint:gosec // the address is the block's, or its key's
	w.down = err != nil || httpx.Transient(response.StatusCode)
	return response, err
}

package httpx

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/credential"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// Service is a server of JSON at one address.
type Service struct {
	*Client
	URI    string
	Header http.Header
	// Authorize is nil if the server wants no identity.
	Authorize Authorizer
	// Advice is what to check when the server does not accept us.
	Advice string
	// Explain reads the server's own error body. It returns nil for one that is not the server's.
	Explain func(body []byte) *Refusal
}

// Bearer is the Authorizer of a token.
func Bearer(source *credential.Source[string]) Authorizer {
	return func(r *http.Request, _ []byte) (Identity, error) {
		token, err := source.Get(r.Context())
		if err != nil {
			return Identity{}, err
		}
		r.Header.Set("Authorization", "Bearer "+token.Value)
		return Identity{Secrets: []string{token.Value}, Reject: func(int) bool { source.Reject(token); return true }}, nil
	}
}

// Tokens returns the caller's own source if there is one, or else a source of one token. It is nil for neither.
func Tokens(supplied func() (credential.Lease[string], error), token string) *credential.Source[string] {
	if supplied == nil && token == "" {
		return nil
	}
	fetch := func(context.Context, *credential.Lease[string]) (credential.Lease[string], error) {
		if supplied == nil {
			return credential.Lease[string]{Value: token}, nil
		}
		lease, err := supplied()
		if err != nil {
			return lease, errs.Errorf(errs.ErrUnauthenticated, "the token source failed: %w", err)
		}
		return lease, nil
	}
	return &credential.Source[string]{Fetch: fetch, Unrecorded: supplied == nil}
}

// Refusal is a reply that is not a success.
type Refusal struct {
	Status int
	// Code is the server's word for what is wrong, or for what is missing.
	Code, Message string
	// Identity, if Explain sets it, is what the refusal matches in place of what its status suggests.
	Identity error
	host     string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("%s answered %s: %s", r.host, strings.TrimSpace(fmt.Sprint(r.Status, " ", r.Code)), r.Message)
}

// Request is one call. Its path is escaped, starts with "/", and may have a query.
type Request struct {
	Method, Path string
	// Body and Into are JSON messages, or nil.
	Body, Into any
	// Changes is as in a Call.
	Changes bool
}

// Get reads a path's message into a pointer.
func (s *Service) Get(ctx context.Context, path string, into any) error {
	return s.Do(ctx, Request{Method: http.MethodGet, Path: path, Into: into})
}

// Do sends a request until it has a lasting answer.
func (s *Service) Do(ctx context.Context, r Request) (err error) {
	call := Call{Method: r.Method, URL: s.URI + r.Path, Header: s.Header, Changes: r.Changes, Authorize: s.Authorize}
	call.Secrets = HeaderSecrets(s.Header)
	if r.Body != nil {
		if call.Body, err = json.Marshal(r.Body); err != nil {
			return errs.Refused(err)
		}
	}
	call.Read = func(_ context.Context, got Reply, secrets []string) error {
		if got.Status >= http.StatusMultipleChoices {
			return s.refusal(got, secrets)
		}
		return got.Decode(r.Into)
	}
	_, err = s.Client.Do(ctx, call)
	return err
}

func (s *Service) refusal(got Reply, secrets []string) error {
	r := cmp.Or(s.Explain(got.Body), &Refusal{})
	r.Status, r.host = got.Status, got.From.Host
	r.Code, r.Message = Tidy(r.Code, secrets), cmp.Or(Tidy(r.Message, secrets), got.DescribeBody())
	var err error = r
	switch status := r.Status; {
	case status < http.StatusBadRequest:
		r.Message = got.DescribeRedirect()
		return config.Invalid("set %s to the server's own address: %w", s.URIKey, r)
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError && status != http.StatusNotImplemented:
		return errs.Tag(errs.ErrUnavailable, r)
	case r.Identity != nil:
		err = errs.Tag(r.Identity, r)
	case status == http.StatusTooManyRequests:
		err = errs.Tag(errs.ErrUnavailable, r)
	case status == http.StatusUnauthorized:
		err = errs.Errorf(errs.ErrUnauthenticated, "the server did not accept us; %s: %w", s.Advice, r)
	case status == http.StatusForbidden:
		err = errs.Tag(errs.ErrPermissionDenied, r)
	case status == http.StatusNotImplemented, status == http.StatusMethodNotAllowed:
		err = errs.Tag(errors.ErrUnsupported, r)
	case status == http.StatusNotFound: // and not for something that it could name
		err = config.Invalid("check %s: %w", s.URIKey, r)
	case status == http.StatusBadRequest:
		err = errs.Tag(iceberg.ErrInvalidArgument, r)
	}
	return errs.Refused(err)
}

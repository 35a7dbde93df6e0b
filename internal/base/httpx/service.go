package httpx

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/backend"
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

// Authorizer adds an identity to a request. It returns what no error may hold, and the way to report a refusal.
type Authorizer func(r *http.Request, body []byte) (secrets []string, reject func(), _ error)

// Bearer is the Authorizer of a token.
func Bearer(source *credential.Source[string]) Authorizer {
	return func(r *http.Request, _ []byte) ([]string, func(), error) {
		token, err := source.Get(r.Context())
		if err != nil {
			return nil, nil, err
		}
		r.Header.Set("Authorization", "Bearer "+token.Value)
		return []string{token.Value}, func() { source.Reject(token) }, nil
	}
}

// Tokens returns the caller's own source if there is one, or else a source of one token. It is nil for neither.
func Tokens(supplied backend.Options, token string) *credential.Source[string] {
	if supplied.Token == nil && token == "" {
		return nil
	}
	return &credential.Source[string]{Unrecorded: supplied.Token == nil, Fetch: func(context.Context, *credential.Lease[string]) (credential.Lease[string], error) {
		if supplied.Token == nil {
			return credential.Lease[string]{Value: token}, nil
		}
		lease, err := supplied.Token()
		if err != nil {
			return lease, errs.Errorf(errs.ErrUnauthenticated, "the token source failed: %w", err)
		}
		return lease, nil
	}}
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
	// Changes means that it is sent again only if the server has turned it away unread.
	Changes bool
}

// Get reads a path's message into a pointer.
func (s *Service) Get(ctx context.Context, path string, into any) error {
	return s.Do(ctx, Request{Method: http.MethodGet, Path: path, Into: into})
}

// Do sends a request until it has a lasting answer.
func (s *Service) Do(ctx context.Context, r Request) (err error) {
	ctx, cancel := s.Bound(ctx)
	defer cancel()
	var body []byte
	if r.Body != nil {
		if body, err = json.Marshal(r.Body); err != nil {
			return backend.Refused(err)
		}
	}
	for n, renewed := 1, false; ; n++ {
		req, secrets, reject, err := s.prepare(ctx, r, body)
		if err != nil {
			return backend.Refused(err)
		}
		got, err := s.Exchange(req, secrets)
		if err == nil && got.Status >= http.StatusMultipleChoices {
			err = s.refusal(got, secrets)
		} else if err == nil {
			err = got.Decode(r.Into)
		}
		switch {
		case errors.Is(err, errs.ErrUnauthenticated) && reject != nil && !renewed:
			renewed = true
			reject()
		case !Passing(err, !r.Changes) || n > s.Retries:
			return err
		case got.Pause(ctx, n) != nil:
			return errs.Tag(ctx.Err(), err)
		}
	}
}

// Passing reports whether a request that failed may be sent again. A harmless one may even if the server has acted on it.
func Passing(err error, harmless bool) bool {
	return errors.Is(err, errs.ErrUnavailable) && !errors.Is(err, errSilent) && (harmless || errors.Is(err, backend.ErrRefused))
}

// NewRequest has the headers of a JSON protocol.
func NewRequest(ctx context.Context, method, address string, body []byte) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("the address is malformed: %w", errors.Unwrap(err))
	}
	req.Header = http.Header{"Accept": {"application/json"}, "User-Agent": {"lakedial"}}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	return req, nil
}

func (s *Service) prepare(ctx context.Context, r Request, body []byte) (req *http.Request, secrets []string, reject func(), err error) {
	if req, err = NewRequest(ctx, r.Method, s.URI+r.Path, body); err != nil {
		return nil, nil, nil, err
	}
	if maps.Copy(req.Header, s.Header); s.Authorize != nil {
		secrets, reject, err = s.Authorize(req, body)
	}
	return req, append(secrets, HeaderSecrets(s.Header)...), reject, err
}

func (s *Service) refusal(got Reply, secrets []string) error {
	own := s.Explain(got.Body)
	r := cmp.Or(own, &Refusal{})
	r.Status, r.host, r.Code, r.Message = got.Status, got.from.Host, Tidy(r.Code, secrets), cmp.Or(Tidy(r.Message, secrets), got.DescribeBody())
	var err error = r
	switch status := r.Status; {
	case status < http.StatusBadRequest:
		r.Message = got.DescribeRedirect()
		return config.Invalid("set %s to the server's own address: %w", s.uriKey, r)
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
		err = config.Invalid("check %s: %w", s.uriKey, r)
	case status == http.StatusBadRequest:
		err = errs.Tag(iceberg.ErrInvalidArgument, r)
	}
	return backend.Refused(err)
}

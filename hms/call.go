package hms

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/base/telemetry"
	"github.com/lakedial/lakedial/internal/wire/thriftcodec"
)

// method is one call of the metastore, with the exception in each field of its result, from 1 on.
type method struct {
	name   string
	throws throws
}

type throws = []exception

type exception string

const (
	meta             exception = "MetaException"
	noSuchObject     exception = "NoSuchObjectException"
	alreadyExists    exception = "AlreadyExistsException"
	invalidObject    exception = "InvalidObjectException"
	invalidOperation exception = "InvalidOperationException"
	noSuchLock       exception = "NoSuchLockException"
	ofTransaction    exception = "TxnException"
	unknownMethod    exception = "unknown method"
	internalError    exception = "internal error"
)

// serverError is an exception from the server. The call is over, and its connection is sound.
type serverError struct {
	kind    exception
	message string
}

func (e *serverError) Error() string {
	return fmt.Sprintf("the metastore answered %s: %.1000s", e.kind, e.message)
}

var (
	denial  = regexp.MustCompile(`AccessControlException|[Pp]ermission denied|AuthorizationException|is not allowed to`)
	badName = regexp.MustCompile(`is not a valid (object|database) name`)
)

func (e *serverError) Is(target error) bool {
	switch target {
	case errs.ErrPermissionDenied:
		return denial.MatchString(e.message)
	case ice.ErrInvalidIdentifier:
		return badName.MatchString(e.message)
	case iceberg.ErrInvalidArgument:
		return e.kind == invalidObject || e.kind == invalidOperation
	case errors.ErrUnsupported:
		return e.kind == unknownMethod
	}
	return false
}

func isServerError(err error) bool { return errors.As(err, new(*serverError)) }

func threw(err error, kind exception) bool {
	e, ok := errors.AsType[*serverError](err)
	return ok && e.kind == kind
}

// thrown is any of the metastore's exceptions, which all have only a message.
type thrown = one[string]

type result[T any] struct {
	Value  T       `thrift:"0"`
	First  *thrown `thrift:"1"`
	Second *thrown `thrift:"2"`
	Third  *thrown `thrift:"3"`
	Fourth *thrown `thrift:"4"`
	Others []byte  `thrift:"rest"`
}

// void is the result of a call that has none.
type void struct{}

// call makes a call that is safe to repeat. After a break it tries again, on a new connection and the next address.
func call[Result, Args any](ctx context.Context, p *pool, m method, args Args) (Result, error) {
	for attempt := 1; ; attempt++ {
		value, err := attemptCall[Result](ctx, p, false, m, args)
		noneLeft := errors.Is(err, errs.ErrRefused) && p.addresses[0].Scheme == "thrift" // dialling has tried each
		if !errors.Is(err, errs.ErrUnavailable) || noneLeft || attempt > len(p.addresses) {
			return value, err
		}
		telemetry.Retry(ctx, telemetry.Request)
	}
}

// callOnce makes a call that changes something, once.
func callOnce[Result, Args any](ctx context.Context, p *pool, m method, args Args) (Result, error) {
	return attemptCall[Result](ctx, p, true, m, args)
}

func (p *pool) protocol(transport thrift.TTransport) thrift.TProtocol {
	limits := &thrift.TConfiguration{MaxMessageSize: int32(min(p.largestReply.Bytes, math.MaxInt32)), //nolint:gosec // it fits
		TBinaryStrictRead: new(true), TBinaryStrictWrite: new(true)}
	if p.compact {
		return thrift.NewTCompactProtocolConf(transport, limits)
	}
	return thrift.NewTBinaryProtocolConf(transport, limits)
}

func invoke[Result, Args any](ctx context.Context, p *pool, l link, m method, args Args) (Result, error) {
	var (
		message bytes.Buffer
		got     result[Result]
	)
	out := p.protocol(&thrift.TMemoryBuffer{Buffer: &message})
	err := errors.Join(out.WriteMessageBegin(ctx, m.name, thrift.CALL, 1), thriftcodec.Write(ctx, out, args), out.WriteMessageEnd(ctx))
	if err != nil {
		return got.Value, err
	}
	err = l.exchange(ctx, message.Bytes(), func(reply io.Reader) error {
		// Without its deadline, which would make the library read again after a socket's time-out.
		ctx := context.WithoutCancel(ctx)
		in := p.protocol(&thrift.StreamTransport{Reader: &limit.Reader{From: reply, Most: p.largestReply}})
		name, kind, _, err := in.ReadMessageBegin(ctx)
		switch {
		case err != nil:
			return err
		case kind == thrift.EXCEPTION:
			return readFailure(ctx, in)
		case kind != thrift.REPLY || name != m.name:
			return errors.New("the reply is to another call")
		}
		return thriftcodec.Read(ctx, in, &got)
	})
	// A transport's error has the same methods, and its code for a time-out is the same number.
	e, ok := errors.AsType[thrift.TProtocolException](err)
	if ok && e.TExceptionType() == thrift.TExceptionTypeProtocol && e.TypeId() == thrift.SIZE_LIMIT {
		err = p.largestReply.Err()
	}
	if err != nil {
		return got.Value, err
	}
	for i, e := range []*thrown{got.First, got.Second, got.Third, got.Fourth} {
		if e != nil {
			return got.Value, &serverError{slices.Concat(m.throws, []exception{meta, meta, meta, meta})[i], e.Value}
		}
	}
	if len(got.Others) > 0 {
		return got.Value, &serverError{internalError, "a result that this call does not have"}
	}
	return got.Value, nil
}

func readFailure(ctx context.Context, in thrift.TProtocol) error {
	failure := thrift.NewTApplicationException(thrift.UNKNOWN_APPLICATION_EXCEPTION, "")
	if err := failure.Read(ctx, in); err != nil {
		return err
	}
	if failure.TypeId() == thrift.UNKNOWN_METHOD {
		return &serverError{unknownMethod, failure.Error()}
	}
	return &serverError{internalError, failure.Error()}
}

// ofDatabase marks a failure of the server's own database, whose transaction may have committed all the same.
var ofDatabase = regexp.MustCompile(`(?i)JDO|SQL|connection|timed? ?out|commit`)

// tagRefusal tags the exceptions that prove that a change had no effect.
func tagRefusal(err error) error {
	e, ok := errors.AsType[*serverError](err)
	if ok && e.kind != internalError && (e.kind != meta || !ofDatabase.MatchString(e.message) || tooLong.MatchString(e.message)) {
		return errs.Refused(err)
	}
	return err
}

var tooLong = regexp.MustCompile(`maximum length|truncation error|[Dd]ata too long|value too long`)

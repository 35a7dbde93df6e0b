package hms

import (
	"bytes"
	"cmp"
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

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/base/telemetry"
	"github.com/lakedial/lakedial/internal/wire/thriftcodec"
)

// method is one call of the metastore, with the exception in each field of its result, from 1 on.
type method struct {
	name   string
	throws []exception
}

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

// answer is an exception from the server. The call is over, and its connection is sound.
type answer struct {
	kind    exception
	message string
}

func (a *answer) Error() string {
	return fmt.Sprintf("the metastore answered %s: %.1000s", a.kind, a.message)
}

var (
	denial  = regexp.MustCompile(`AccessControlException|[Pp]ermission denied|AuthorizationException|is not allowed to`)
	badName = regexp.MustCompile(`is not a valid (object|database) name`)
)

func (a *answer) Is(target error) bool {
	switch target {
	case errs.ErrPermissionDenied:
		return denial.MatchString(a.message)
	case ice.ErrInvalidIdentifier:
		return badName.MatchString(a.message)
	case iceberg.ErrInvalidArgument:
		return a.kind == invalidObject || a.kind == invalidOperation
	case errors.ErrUnsupported:
		return a.kind == unknownMethod
	}
	return false
}

func isAnswer(err error) bool { return errors.As(err, new(*answer)) }

func threw(err error, kind exception) bool {
	a, ok := errors.AsType[*answer](err)
	return ok && a.kind == kind
}

type thrown struct {
	Message string `thrift:"1"`
}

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

// ask makes a call that is safe to repeat. After a break it tries again, on a new connection and the next address.
func ask[Result, Args any](ctx context.Context, p *pool, m method, args Args) (value Result, err error) {
	for n := range len(p.addresses) + 1 {
		if n > 0 {
			telemetry.Retry(ctx, telemetry.Request)
		}
		err = p.use(ctx, false, func(ctx context.Context, l link) (err error) {
			value, err = invoke[Result](ctx, p, l, m, args)
			return err
		})
		noneLeft := errors.Is(err, backend.ErrRefused) && p.addresses[0].Scheme == "thrift" // dialling has tried each
		if !errors.Is(err, errs.ErrUnavailable) || noneLeft {
			break
		}
	}
	return value, err
}

// tell makes a call that changes something, once.
func tell[Result, Args any](ctx context.Context, p *pool, m method, args Args) (value Result, _ error) {
	err := p.use(ctx, true, func(ctx context.Context, l link) (err error) {
		value, err = invoke[Result](ctx, p, l, m, args)
		return err
	})
	return value, err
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
	if err := cmp.Or(out.WriteMessageBegin(ctx, m.name, thrift.CALL, 1), thriftcodec.Write(ctx, out, args), out.WriteMessageEnd(ctx)); err != nil {
		return got.Value, err
	}
	err := l.exchange(ctx, message.Bytes(), func(reply io.Reader) error {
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
	if e, ok := errors.AsType[thrift.TProtocolException](err); ok && e.TExceptionType() == thrift.TExceptionTypeProtocol && e.TypeId() == thrift.SIZE_LIMIT {
		err = p.largestReply.Err()
	}
	if err != nil {
		return got.Value, err
	}
	for i, e := range []*thrown{got.First, got.Second, got.Third, got.Fourth} {
		if e != nil {
			return got.Value, &answer{slices.Concat(m.throws, []exception{meta, meta, meta, meta})[i], e.Message}
		}
	}
	if len(got.Others) > 0 {
		return got.Value, &answer{internalError, "a result that this call does not have"}
	}
	return got.Value, nil
}

func readFailure(ctx context.Context, in thrift.TProtocol) error {
	var failure struct {
		Message string `thrift:"1"`
		Type    int32  `thrift:"2"`
	}
	if err := thriftcodec.Read(ctx, in, &failure); err != nil {
		return err
	}
	if failure.Type == thrift.UNKNOWN_METHOD {
		return &answer{unknownMethod, failure.Message}
	}
	return &answer{internalError, failure.Message}
}

// ofDatabase marks a failure of the server's own database, whose transaction may have committed all the same.
var ofDatabase = regexp.MustCompile(`(?i)JDO|SQL|connection|timed? ?out|commit`)

// definite marks the answers that prove that a change had no effect.
func definite(err error) error {
	if a, ok := errors.AsType[*answer](err); ok && a.kind != internalError && (a.kind != meta || !ofDatabase.MatchString(a.message) || tooLong.MatchString(a.message)) {
		return backend.Refused(err)
	}
	return err
}

var tooLong = regexp.MustCompile(`maximum length|truncation error|[Dd]ata too long|value too long`)

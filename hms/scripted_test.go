package hms_test

import (
	"context"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/assert"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/hms"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/internal/wire/thriftcodec"
)

var events = catalog.Identifier{"web", "events"}

// field is a struct whose only field has the id 1, and success one whose only field has the id 0.
type (
	field[T any] struct {
		Value T `thrift:"1"`
	}
	success[T any] struct {
		Value T `thrift:"0"`
	}
)

// scripted returns the block of a server that has only the replies that a test gives it. The tests against
// real metastores are in internal/integration.
func scripted(t testing.TB, handler testkit.ThriftHandler, pairs ...string) (map[string]string, *testkit.ThriftFront) {
	front := testkit.NewThriftFront(t, "", nil)
	front.Handle(handler)
	return testkit.With(map[string]string{"type": "hms", "hive.metastore.uris": "thrift://" + front.Address,
		"test_connection": "false", "hive.metastore.execute.setugi": "false"}, pairs...), front
}

func reply[T any](call testkit.ThriftCall, value T) (_ []byte, hangUp bool) {
	return testkit.ThriftMessage(call.Name, thrift.REPLY, func(ctx context.Context, p thrift.TProtocol) error {
		return thriftcodec.Write(ctx, p, success[T]{value})
	}), false
}

func arguments[T any](t testing.TB, call testkit.ThriftCall) (args T) {
	in := thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportR(strings.NewReader(string(call.Message))), nil)
	_, _, _, err := in.ReadMessageBegin(t.Context())
	assert.NoError(t, err)
	assert.NoError(t, thriftcodec.Read(t.Context(), in, &args))
	return args
}

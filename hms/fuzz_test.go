package hms_test

import (
	"bytes"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/internal/wire/thriftcodec"
)

func protocolOn(wire *bytes.Buffer, compact bool) thrift.TProtocol {
	if compact {
		return thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: wire}, nil)
	}
	return thrift.NewTBinaryProtocolConf(&thrift.TMemoryBuffer{Buffer: wire}, nil)
}

// A commit sends back the record that it read, so nothing may be lost on the way.
func FuzzThrift(f *testing.F) {
	// A flag, a double, and a map of lists of structs, under ids that we do not know.
	const unknown = "\x02\x00\x0e\x01" + "\x04\x00\x0f\x3f\xf0\x00\x00\x00\x00\x00\x00" +
		"\x0d\x00\x20\x0b\x0f\x00\x00\x00\x01\x00\x00\x00\x01k\x0c\x00\x00\x00\x01\x06\x00\x01\x00\x07\x00"
	seed := metastore.Table{Name: "t", Created: -1, Parameters: map[string]string{"table_type": "ICEBERG"},
		PartitionKeys: []metastore.Column{}, Rest: []byte(unknown),
		Storage: &metastore.Storage{Columns: []metastore.Column{{Name: "id", Type: "int", Rest: []byte(unknown)}},
			SerDe: &metastore.SerDe{}, BucketColumns: []string{"id"}}}
	for _, compact := range []bool{false, true} {
		var wire bytes.Buffer
		require.NoError(f, thriftcodec.Write(f.Context(), protocolOn(&wire, compact), seed))
		f.Add(wire.Bytes(), compact)
	}
	f.Add([]byte("\x0f\x00\x08\x0c\x05\xff\xff\xff"), false)
	f.Fuzz(func(t *testing.T, message []byte, compact bool) {
		var (
			first, second metastore.Table
			err           error
			wire, skipped = bytes.NewBuffer(message), bytes.NewBuffer(message)
		)
		allocated := testkit.Allocated(func() { err = thriftcodec.Read(t.Context(), protocolOn(wire, compact), &first) })
		require.Less(t, allocated, uint64(16<<20+2000*len(message)), "memory follows what arrives, and not what is claimed")
		if err != nil {
			return
		}
		require.NoError(t, thrift.Skip(t.Context(), protocolOn(skipped, compact), thrift.STRUCT, 100))
		require.Equal(t, skipped.Len(), wire.Len(), "it ends where Thrift's own reader does")

		wire = &bytes.Buffer{}
		require.NoError(t, thriftcodec.Write(t.Context(), protocolOn(wire, compact), first))
		require.NoError(t, thriftcodec.Read(t.Context(), protocolOn(wire, compact), &second))
		require.Zero(t, wire.Len())
		require.Equal(t, first, second)
	})
}

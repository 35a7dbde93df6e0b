package thriftcodec_test

import (
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/wire/thriftcodec"
)

type newer struct {
	Name    string             `thrift:"1"`
	Flag    bool               `thrift:"2"`
	Small   int16              `thrift:"3"`
	Large   int64              `thrift:"40"`
	Grants  map[string][]newer `thrift:"5"`
	Flags   []bool             `thrift:"6"`
	Child   *newer             `thrift:"7"`
	Retyped int32              `thrift:"8"`
}

type older struct {
	Name    string `thrift:"1"`
	Child   *older `thrift:"7"`
	Retyped string `thrift:"8"`
	Rest    []byte `thrift:"rest"`
}

func pass[To, From any](t *testing.T, factory thrift.TProtocolFactory, from From) (to To) {
	wire := thrift.NewTMemoryBuffer()
	require.NoError(t, thriftcodec.Write(t.Context(), factory.GetProtocol(wire), from))
	require.NoError(t, thriftcodec.Read(t.Context(), factory.GetProtocol(wire), &to))
	require.Zero(t, wire.Len())
	return to
}

func TestUnknownFieldsSurviveAnEdit(t *testing.T) {
	for _, factory := range []thrift.TProtocolFactory{thrift.NewTBinaryProtocolFactoryConf(nil),
		thrift.NewTCompactProtocolFactoryConf(nil)} {
		theirs := newer{Name: "a", Flag: true, Small: -3, Large: 1 << 60, Retyped: 7, Flags: []bool{true, false},
			Grants: map[string][]newer{"etl": {{Name: "\xff\x00", Grants: map[string][]newer{}}}}, Child: &newer{Name: "b", Large: -1,
				Flags: []bool{}}}
		ours := pass[older](t, factory, theirs)
		ours.Name, ours.Child.Name = "c", "d"
		theirs.Name, theirs.Child.Name = "c", "d"
		require.Equal(t, theirs, pass[newer](t, factory, ours))
	}
}

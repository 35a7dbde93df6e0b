package ingest_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	_ "github.com/lakedial/lakedial/storage/s3"
)

func TestMain(m *testing.M) { conformance.Main(m) }

var orders = catalog.Identifier{"sales", "orders"}

func second[T any](_ T, err error) error { return err }

// rig is a table with the columns id and region, in memory, and an appender to it.
type rig struct {
	*testing.T
	ctx context.Context
	c   catalog.Catalog
	a   *ingest.Appender
}

func newRig(t *testing.T, props iceberg.Properties, opts ...ingest.Option) *rig {
	return rigOn(t, testkit.Open(t, inMemory), props, opts...)
}

var inMemory = map[string]string{"type": "sql", "uri": "jdbc:sqlite::memory:", "warehouse": "mem://lake/w",
	"commit.status-check.total-timeout-ms": "20"}

func rigOn(t *testing.T, c catalog.Catalog, props iceberg.Properties, opts ...ingest.Option) *rig {
	x := &rig{T: t, ctx: t.Context(), c: c}
	require.NoError(t, x.c.CreateNamespace(x.ctx, orders[:1], nil))
	schema := iceberg.NewSchema(0, testkit.Schema().Field(0),
		iceberg.NestedField{ID: 2, Name: "region", Type: iceberg.PrimitiveTypes.String})
	// Arrow's pool of zstd encoders holds channels, which must not cross from one synctest bubble to another.
	require.NoError(t, second(x.c.CreateTable(x.ctx, orders, schema,
		catalog.WithProperties(testkit.With(props, table.ParquetCompressionKey, "uncompressed")))))
	x.a = x.appender(opts...)
	return x
}

func (x *rig) appender(opts ...ingest.Option) *ingest.Appender {
	var log testkit.Log
	a, err := ingest.NewAppender(x.ctx, x.c, orders, append([]ingest.Option{ingest.WithLogger(log.Logger())}, opts...)...)
	require.NoError(x, err)
	x.Cleanup(func() {
		require.NoError(x, a.Close())
		require.Empty(x, log.String())
	})
	return a
}

func (x *rig) table() *table.Table { return testkit.Load(x, x.c, orders) }

func (x *rig) change(fn func(*catalog.Tx) error) {
	x.Helper()
	require.NoError(x, second(catalog.Transact(x.ctx, x.c, orders, func(_ context.Context, tx *catalog.Tx) error { return fn(tx) })))
}

// setRef puts a branch or a tag at the current snapshot.
func (x *rig) setRef(name string, kind table.RefType, keep int) {
	_, _, err := x.c.CommitTable(x.ctx, orders, nil,
		[]table.Update{table.NewSetSnapshotRefUpdate(name, x.table().CurrentSnapshot().SnapshotID, kind, 0, 0, keep)})
	require.NoError(x, err)
}

func (x *rig) append(b ingest.Batch) ingest.Result {
	x.Helper()
	result, err := x.a.Append(x.ctx, b)
	require.NoError(x, err)
	return result
}

// holds closes the appender, since it tidies up after it has answered.
func (x *rig) holds(ids ...int64) {
	x.Helper()
	require.NoError(x, x.a.Close())
	require.Equal(x, append([]int64{}, ids...), testkit.Rows(x, x.table()))
	testkit.RequireTidy(x, x.table())
}

// rows reads JSON in the table's current schema.
func (x *rig) rows(text string) array.RecordReader {
	schema, err := table.SchemaToArrowSchema(x.table().Schema(), nil, false, false)
	require.NoError(x, err)
	return array.NewJSONReader(strings.NewReader(text), schema, array.WithAllocator(memory.DefaultAllocator), array.WithChunk(-1))
}

// files writes rows outside any appender.
func (x *rig) files(records array.RecordReader) []iceberg.DataFile {
	require.True(x, records.Next())
	record := records.RecordBatch()
	record.Retain()
	return testkit.All(x, table.WriteRecords(x.ctx, x.table(), records.Schema(), func(yield func(arrow.RecordBatch, error) bool) {
		yield(record, nil)
	}))
}

// numbered is a writer's batch that holds its own number.
func numbered(n int64) ingest.Batch {
	return ingest.Batch{Records: testkit.Reader(n), Writer: "w", Sequence: n}
}

func row(id int64) ingest.Batch { return ingest.Batch{Records: testkit.Reader(id)} }

// call is an Append that runs in the background.
type call struct {
	result ingest.Result
	err    error
	group  sync.WaitGroup
}

func (x *rig) start(ctx context.Context, b ingest.Batch) *call {
	c := &call{}
	c.group.Go(func() { c.result, c.err = x.a.Append(ctx, b) })
	return c
}

func (c *call) wait() error {
	c.group.Wait()
	return c.err
}

// stall starts the append of row 0, and holds its commit until release is called.
func (x *rig) stall() (release func()) {
	reached, released := make(chan struct{}), make(chan struct{})
	first := x.start(conformance.Delay(func() { close(reached); <-released }).In(x.ctx), row(0))
	<-reached
	return func() {
		close(released)
		require.NoError(x, first.wait())
	}
}

// broken gives its rows, and then an error.
type broken struct{ array.RecordReader }

var errBroken = errors.New("the source broke")

func (broken) Err() error { return errBroken }

package bench

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func partitionedBy(source int, transform iceberg.Transform) ice.CreateTableOpt {
	return ice.WithPartitionSpec(new(iceberg.NewPartitionSpec(
		iceberg.PartitionField{SourceIDs: []int{source}, FieldID: 1000, Name: "part", Transform: transform})))
}

func sortedBy(b *testing.B, source int) ice.CreateTableOpt {
	order, err := table.NewSortOrder(1, []table.SortField{
		{SourceIDs: []int{source}, Transform: iceberg.IdentityTransform{}, Direction: table.SortASC, NullOrder: table.NullsFirst}})
	require.NoError(b, err)
	return ice.WithSortOrder(order)
}

func transactAppend(ctx context.Context, c catalog.Catalog, id catalog.Identifier, rows array.RecordReader) (*table.Table, error) {
	defer rows.Release()
	return catalog.Transact(ctx, c, id, func(ctx context.Context, tx *catalog.Tx) error { return tx.Append(ctx, rows, nil) })
}

func added(t *table.Table, what string) float64 {
	return float64(t.CurrentSnapshot().Summary.Properties.GetInt("added-"+what, 0))
}

// BenchmarkAppend commits 500,000 rows, in batches of 10,000. Each library has its own defaults, and both write through our storage.
func BenchmarkAppend(b *testing.B) {
	const rows, batchRows = 500_000, 10_000
	r, schema := newRig(b), salesSchema(5)
	var batches []arrow.RecordBatch
	for first := 0; first < rows; first += batchRows {
		batches = append(batches, sales(b, schema, first, batchRows))
	}
	reader := func() array.RecordReader {
		reader, err := array.NewRecordReader(batches[0].Schema(), batches)
		require.NoError(b, err)
		return reader
	}
	for _, c := range []struct {
		name string
		opts []ice.CreateTableOpt
	}{{"16buckets", []ice.CreateTableOpt{partitionedBy(1, iceberg.BucketTransform{NumBuckets: 16})}}, {"unpartitioned", nil}} {
		create := func(library string) *table.Table {
			t, err := r.ours.CreateTable(b.Context(), catalog.Identifier{"sales", c.name + library}, schema, c.opts...)
			require.NoError(b, err)
			return t
		}
		theirs, ours := create("theirs"), create("ours")
		theirs = table.New(theirs.Identifier(), theirs.Metadata(), theirs.MetadataLocation(), theirs.FS, r.theirs)
		compare(b, c.name, func() (err error) {
			theirs, err = theirs.Append(b.Context(), reader(), nil)
			return err
		}, func() (err error) {
			ours, err = transactAppend(b.Context(), r.ours, ours.Identifier(), reader())
			return err
		})
		for library, t := range map[string]*table.Table{"iceberg-go": theirs, "lakedial": ours} {
			if t.CurrentSnapshot() != nil { // -bench may have left it out
				require.EqualValues(b, rows, added(t, "records"))
				b.Logf("%s/%s: %.0f bytes in %.0f files", c.name, library, added(t, "files-size"), added(t, "data-files"))
			}
		}
	}
}

// BenchmarkAppendMemory reports the most that the process holds of the system's memory while it commits 5 GB of rows.
// They are made as they are read. Each takes 256 bytes, of which about half is noise, and is in any of the partitions.
func BenchmarkAppendMemory(b *testing.B) {
	p, byShop := iceberg.PrimitiveTypes, partitionedBy(2, iceberg.IdentityTransform{})
	schema := iceberg.NewSchema(0,
		handmade.Required(1, "id", p.Int64), handmade.Required(2, "shop", p.Int32), handmade.Required(3, "payload", p.String))
	for name, opts := range map[string][]ice.CreateTableOpt{
		fmt.Sprint(shops, "partitions"): {byShop}, "unpartitioned": nil, "sorted": {sortedBy(b, 2)},
	} {
		b.Run(name, func(b *testing.B) {
			const rows = 5 << 30 / 256
			r := newRig(b)
			t, err := r.ours.CreateTable(b.Context(), orders, schema, opts...)
			require.NoError(b, err)
			peak := peakMemory(func() {
				for b.Loop() {
					t, err = transactAppend(b.Context(), r.ours, orders, payloads(b, schema, rows))
					require.NoError(b, err)
				}
			})
			require.EqualValues(b, rows, added(testkit.Load(b, r.ours, orders), "records"))
			b.ReportMetric(float64(peak>>20), "peak-MB")
			b.ReportMetric(added(t, "data-files"), "files")
			b.ReportMetric(added(t, "files-size")/(1<<20), "stored-MB")
		})
	}
}

func payloads(b *testing.B, schema *iceberg.Schema, rows int) array.RecordReader {
	const batchRows, payloadBytes = 32 << 10, 240
	types, err := table.SchemaToArrowSchema(schema, nil, false, false)
	require.NoError(b, err)
	return array.ReaderFromIter(types, func(yield func(arrow.RecordBatch, error) bool) {
		random, builder := rand.New(rand.NewPCG(1, 1)), array.NewRecordBuilder(memory.DefaultAllocator, types)
		texts, payload := builder.Field(2).(*array.StringBuilder), make([]byte, payloadBytes)
		for first := 0; first < rows; first += batchRows {
			builder.Reserve(batchRows)
			texts.ReserveData(batchRows * payloadBytes)
			for id := first; id < first+batchRows; id++ {
				for at := 0; at < payloadBytes; at += 8 {
					binary.LittleEndian.PutUint64(payload[at:], random.Uint64()&0x0f0f0f0f0f0f0f0f|0x4040404040404040)
				}
				builder.Field(0).(*array.Int64Builder).Append(int64(id))
				builder.Field(1).(*array.Int32Builder).Append(random.Int32N(shops))
				texts.BinaryBuilder.Append(payload)
			}
			if !yield(builder.NewRecordBatch(), nil) {
				return
			}
		}
	})
}

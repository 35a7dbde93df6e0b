package bench

import (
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

	"github.com/lakedial/lakedial/internal/testing/handmade"
)

const (
	scanRows, scanFiles = 2_000_000, 20
	// The column shop has this many values, in no order.
	shops = 1000
)

// salesSchema has five columns, and then as many of longs as make up the width.
func salesSchema(width int) *iceberg.Schema {
	p := iceberg.PrimitiveTypes
	fields := []iceberg.NestedField{
		handmade.Optional(1, "id", p.Int64), handmade.Optional(2, "shop", p.Int32), handmade.Optional(3, "amount", p.Float64),
		handmade.Optional(4, "status", p.String), handmade.Optional(5, "note", p.String),
	}
	for len(fields) < width {
		fields = append(fields, handmade.Optional(len(fields)+1, fmt.Sprint("c", len(fields)+1), p.Int64))
	}
	return iceberg.NewSchema(0, fields...)
}

// sales returns rows whose ids ascend from first. One note in ten is null.
func sales(b *testing.B, schema *iceberg.Schema, first, rows int) arrow.RecordBatch {
	types, err := table.SchemaToArrowSchema(schema, nil, true, false)
	require.NoError(b, err)
	random, builder := rand.New(rand.NewPCG(uint64(first), 0)), array.NewRecordBuilder(memory.DefaultAllocator, types)
	statuses := []string{"new", "paid", "sent", "returned"}
	for id := first; id < first+rows; id++ {
		builder.Field(0).(*array.Int64Builder).Append(int64(id))
		builder.Field(1).(*array.Int32Builder).Append(random.Int32N(shops))
		builder.Field(2).(*array.Float64Builder).Append(float64(random.IntN(1_000_000)) / 100)
		builder.Field(3).(*array.StringBuilder).Append(statuses[random.IntN(len(statuses))])
		if notes := builder.Field(4).(*array.StringBuilder); random.IntN(10) == 0 {
			notes.AppendNull()
		} else {
			notes.Append(fmt.Sprintf("order %016x", random.Uint64()))
		}
		for _, more := range builder.Fields()[5:] {
			more.(*array.Int64Builder).Append(random.Int64N(1 << 20))
		}
	}
	return builder.NewRecordBatch()
}

// salesTable has iceberg-go write a table with its own defaults. Each call of Append makes one file for each partition.
func salesTable(b *testing.B, c ice.Catalog, name string, width, appends int, opts ...ice.CreateTableOpt) *table.Table {
	schema := salesSchema(width)
	tbl, err := c.CreateTable(b.Context(), table.Identifier{orders[0], name}, schema, opts...)
	require.NoError(b, err)
	tx := tbl.NewTransaction()
	for first := 0; first < scanRows; first += scanRows / appends {
		batch := sales(b, schema, first, scanRows/appends)
		rows, err := array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})
		require.NoError(b, err)
		require.NoError(b, tx.Append(b.Context(), rows, nil))
	}
	tbl, err = tx.Commit(b.Context())
	require.NoError(b, err)
	return tbl
}

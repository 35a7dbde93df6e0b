package change_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestAppendCommitsNothingIfOnePartitionsFileCannotBeWritten(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		f := newFixture(t, k, types.String)
		f.do(byV)
		require.NoError(t, testkit.WriteLocal(f.warehouse+"/db/t/data/v=b", nil)) // a file, where its folder would go
		before := testkit.Files(t, f.load())
		require.ErrorContains(t, f.try(f.appending("a", "b", "c")), "v=b")
		require.Equal(t, before, testkit.Files(t, f.load()))
	})
}

func TestNullInARequiredColumnIsRefusedByName(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		f := emptyFixture(t, t.TempDir())
		f.create(k, handmade.Required(2, "amount", types.Int64))
		f.refuses("amount", f.appending(1, nil))
		f.refuses("amount", f.overwriting("id = 1", nil))
	})
}

func TestEveryPartitionValueIsKeptApartAndFound(t *testing.T) {
	long := strings.Repeat("東", 30)
	for _, name := range []string{"v", "ship-mode", "2nd_leg", "größe"} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, func(t *testing.T, k kind) {
				f := newFixture(t, k, types.String)
				f.do(inTurn(partitioning("v", iceberg.IdentityTransform{}, name), f.appending(nil, "null", "", "eu", "us", long)))
				require.Len(t, f.tasks(), 6)
				for i, filter := range []string{"v is null", "v = 'null'", "v = ''", "v = 'eu'", "v = 'us'", "v = '" + long + "'"} {
					f.finds(filter, int64(i+1))
				}
				manifests, err := f.load().CurrentSnapshot().Manifests(testkit.FS(t, f.load()))
				require.NoError(t, err)
				lower := manifests[0].Partitions()[0].LowerBound
				require.NotNil(t, lower, "without it, other engines skip the manifest")
				require.Empty(t, *lower)
				f.do(f.deleting("v = 'null' or v = 'eu'"))
				f.holds(1, 3, 5, 6)
			})
		})
	}
}

func TestFilesGoUnderALocationWithASpace(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		root := t.TempDir()
		f := emptyFixture(t, root+"/my data")
		f.create(k, handmade.Optional(2, "v", types.Int64))
		f.do(inTurn(f.appending(1, 2), f.deleting("v = 1")))
		f.holds(2)
		testkit.RequireTidy(t, f.load())
		folders, err := filepath.Glob(root + "/*")
		require.NoError(t, err)
		require.Equal(t, []string{f.warehouse}, folders)
	})
}

func appendingJSON(v arrow.DataType, rows string) work {
	return func(ctx context.Context, tx *catalog.Tx) error {
		columns := []arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true}, {Name: "v", Type: v, Nullable: true}}
		records, err := array.TableFromJSON(memory.DefaultAllocator, arrow.NewSchema(columns, nil), []string{rows})
		if err != nil {
			return err
		}
		return tx.AppendTable(ctx, records, 0, nil)
	}
}

// The required column id is nullable in each.
func TestArrowTypesOfRealSourcesAreStored(t *testing.T) {
	inTokyo := &arrow.TimestampType{Unit: arrow.Second, TimeZone: "Asia/Tokyo"}
	dictionary := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	for name, c := range map[string]struct {
		column       iceberg.Type
		given        arrow.DataType
		value, found string
	}{
		"a zone":      {types.TimestampTz, inTokyo, "60", "v = '1970-01-01 00:01:00'"},
		"dictionary":  {types.String, dictionary, `"eu"`, "v = 'eu'"},
		"null type":   {types.String, arrow.Null, "null", "v is null"},
		"string view": {types.String, arrow.BinaryTypes.StringView, `"more than twelve bytes"`, "v = 'more than twelve bytes'"},
	} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, func(t *testing.T, k kind) {
				f := newFixture(t, k, c.column)
				f.do(inTurn(byV, appendingJSON(c.given, `[{"id": 1, "v": `+c.value+`}]`)))
				f.finds(c.found, 1)
			})
		})
	}
}

func TestTableThatAsksForAnotherFormatGetsParquet(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, format := range []string{"orc", "avro"} {
			f := newFixture(t, k, types.Int64, "write.format.default", format)
			f.do(inTurn(f.appending(1, 2), f.deleting("v = 1")))
			f.holds(2)
			require.Equal(t, iceberg.ParquetFile, f.tasks()[0].File.FileFormat())
		}
	})
}

func TestBatchWithAColumnTwiceIsRefused(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		f := newFixture(t, k, types.Int64)
		f.refuses("v", func(ctx context.Context, tx *catalog.Tx) error {
			fields := []iceberg.NestedField{idColumn, handmade.Optional(2, "v", types.Int64)}
			once := handmade.Reader(fields, f.rows(1))
			require.True(t, once.Next())
			twice := arrow.NewSchema(append(once.Schema().Fields(), once.Schema().Field(1)), nil)
			columns := once.RecordBatch().Columns()
			rows, err := array.NewRecordReader(twice, []arrow.RecordBatch{array.NewRecordBatch(twice, append(columns, columns[1]), 1)})
			require.NoError(t, err)
			return tx.Append(ctx, rows, nil)
		})
	})
}

// breaking gives its rows, and then does something else than end.
type breaking struct {
	array.RecordReader
	atEnd func() error
	err   error
}

func (b *breaking) Next() bool {
	if b.RecordReader.Next() {
		return true
	}
	b.err = b.atEnd()
	return false
}

func (b *breaking) Err() error { return b.err }

func TestReadersFailureReachesTheCaller(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		f, broken := newFixture(t, k, types.Int64), errors.New("the source broke")
		f.do(f.appending(1))
		overwrite := func(atEnd func() error) error {
			return f.try(func(ctx context.Context, tx *catalog.Tx) error {
				return tx.Overwrite(ctx, &breaking{RecordReader: f.reader(2), atEnd: atEnd}, nil, nil)
			})
		}
		require.ErrorIs(t, overwrite(func() error { return broken }), broken)
		require.PanicsWithValue(t, broken, func() { _ = overwrite(func() error { panic(broken) }) })
		f.holds(1)
		testkit.RequireTidy(t, f.load())
	})
}

func TestNewFilesFollowTheSortOrder(t *testing.T) {
	f := newFixture(t, plain, types.Int64)
	f.do(inTurn(func(_ context.Context, tx *catalog.Tx) error { return sortBy(tx, "v", true) }, f.appending(5, 9, 7)))
	require.Equal(t, []string{"2", "0", "1"}, f.column("_pos"))
	f.do(func(_ context.Context, tx *catalog.Tx) error { return tx.ReplaceSortOrder(table.UnsortedSortOrder) })
	require.True(t, f.load().SortOrder().IsUnsorted())
}

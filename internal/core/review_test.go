package core_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	icerest "github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	_ "github.com/lakedial/lakedial/jdbc"
	_ "github.com/lakedial/lakedial/rest"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	m.Run()
}

var orders = catalog.Identifier{"sales", "orders"}

const v = iceberg.Reference("v")

// rig is a table of id and v. Rows are given by v, in JSON, and their ids count from 1.
type rig struct {
	*testing.T
	ctx  context.Context
	c    catalog.Catalog
	last int
}

func by(name string, transform iceberg.Transform) ice.CreateTableOpt {
	spec := iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1000, Name: name, Transform: transform})
	return catalog.WithPartitionSpec(&spec)
}

func with(pairs ...string) ice.CreateTableOpt {
	return catalog.WithProperties(testkit.With(nil, pairs...))
}

var byV = by("v", iceberg.IdentityTransform{})

func newRig(t *testing.T, of iceberg.Type, opts ...ice.CreateTableOpt) *rig {
	return rigOf(t, iceberg.NestedField{ID: 2, Name: "v", Type: of}, opts...)
}

func rigOf(t *testing.T, v iceberg.NestedField, opts ...ice.CreateTableOpt) *rig {
	r := &rig{T: t, ctx: t.Context(), c: testkit.Open(t, testkit.SQLite(t))}
	require.NoError(t, r.c.CreateNamespace(r.ctx, orders[:1], nil))
	_, err := r.c.CreateTable(r.ctx, orders, iceberg.NewSchema(0, testkit.Schema().Field(0), v), opts...)
	require.NoError(t, err)
	return r
}

func (r *rig) load() *table.Table { return testkit.Load(r, r.c, orders) }

func (r *rig) batch(schema *arrow.Schema, values ...string) arrow.RecordBatch {
	var rows []string
	for _, value := range values {
		r.last++
		rows = append(rows, fmt.Sprintf(`{"id": %d, "v": %s}`, r.last, value))
	}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader("["+strings.Join(rows, ",")+"]"))
	require.NoError(r, err)
	return batch
}

func (r *rig) rows(values ...string) array.RecordReader {
	schema, err := table.SchemaToArrowSchema(r.load().Schema(), nil, false, false)
	require.NoError(r, err)
	reader, err := array.NewRecordReader(schema, []arrow.RecordBatch{r.batch(schema, values...)})
	require.NoError(r, err)
	return reader
}

func (r *rig) append(values ...string) error {
	return second(r.load().Append(r.ctx, r.rows(values...), nil))
}

func (r *rig) having(values ...string) *rig {
	require.NoError(r, r.append(values...))
	return r
}

// own commits one of iceberg-go's transactions.
func (r *rig) own(stage func(*table.Transaction) error) error {
	tx := r.load().NewTransaction()
	require.NoError(r, stage(tx))
	return second(tx.Commit(r.ctx))
}

func (r *rig) ids(where string) []int64 {
	ids := testkit.Scanned(r, testkit.OpenTable(r, r.c, orders), testkit.Where(r, where))
	return append([]int64{}, ids...)
}

func (r *rig) tasks() []table.FileScanTask {
	tasks, err := r.load().Scan().PlanFiles(r.ctx)
	require.NoError(r, err)
	return tasks
}

// refuses requires that change fails with kind, and leaves the table and its rows as they were.
func (r *rig) refuses(kind error, naming string, change func() error) {
	r.Helper()
	location, ids := r.load().MetadataLocation(), r.ids("id > 0")
	err := change()
	require.ErrorIs(r, err, kind)
	require.ErrorContains(r, err, naming)
	require.NotErrorIs(r, err, catalog.ErrCommitFailed)
	require.Equal(r, location, r.load().MetadataLocation())
	require.Equal(r, ids, r.ids("id > 0"))
}

func (r *rig) refusesToRemove(change func() error) {
	r.Helper()
	r.refuses(errors.ErrUnsupported, "call tx.Delete or tx.Overwrite in catalog.Transact", change)
}

// foreignFile writes times in a unit, with no field ids.
func (r *rig) foreignFile(unit arrow.TimeUnit, values ...string) string {
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
		{Name: "v", Type: &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}, Nullable: true}}, nil)
	var content bytes.Buffer
	rows := array.NewTableFromRecords(schema, []arrow.RecordBatch{r.batch(schema, values...)})
	require.NoError(r, pqarrow.WriteTable(rows, &content, 100, nil, pqarrow.DefaultWriterProps()))
	location := filepath.Join(r.TempDir(), "foreign.parquet")
	require.NoError(r, os.WriteFile(location, content.Bytes(), 0o600))
	return location
}

func second[T any](_ T, err error) error { return err }

var (
	long, text = iceberg.PrimitiveTypes.Int64, iceberg.PrimitiveTypes.String
	idIs       = func(n int64) iceberg.BooleanExpression { return iceberg.EqualTo(iceberg.Reference("id"), n) }
)

func TestTablesOwnDeleteAndOverwriteAreRefused(t *testing.T) {
	type arranged func(*testing.T, ice.CreateTableOpt) (*rig, iceberg.BooleanExpression)
	plain := func(of iceberg.Type, where iceberg.BooleanExpression, values ...string) arranged {
		return func(t *testing.T, mode ice.CreateTableOpt) (*rig, iceberg.BooleanExpression) {
			return newRig(t, of, mode).having(values...), where
		}
	}
	for name, arrange := range map[string]arranged{
		"beside a null":     plain(long, iceberg.EqualTo(v, int64(7)), "7", "8", "null"),
		"matching nothing":  plain(long, iceberg.EqualTo(v, int64(7)), "6", "8", "null"),
		"of the nulls":      plain(text, iceberg.IsNull(v), `"paid"`, "null", `"sent"`, "null"),
		"beside a NaN":      plain(iceberg.PrimitiveTypes.Float64, iceberg.LessThan(v, 9.0), "2.5", `"NaN"`, "2.5"),
		"of all that is in": plain(long, iceberg.AlwaysTrue{}, "1"),
		"of times in milliseconds": func(t *testing.T, mode ice.CreateTableOpt) (*rig, iceberg.BooleanExpression) {
			r := newRig(t, iceberg.PrimitiveTypes.TimestampTz, mode)
			_, err := catalog.Transact(r.ctx, r.c, orders, func(ctx context.Context, tx *catalog.Tx) error {
				return tx.AddFiles(ctx, []string{r.foreignFile(arrow.Millisecond, `"2022-05-01T00:00:00Z"`)}, nil, false)
			})
			require.NoError(t, err)
			return r, iceberg.LessThan(v, "2001-01-01T00:00:00+00:00")
		},
		"after a delete file": func(t *testing.T, mode ice.CreateTableOpt) (*rig, iceberg.BooleanExpression) {
			r := newRig(t, long, with("write.delete.mode", "merge-on-read")).having("1", "2", "3")
			testkit.Delete(t, r.c, orders, "id = 1")
			require.NoError(t, r.own(func(tx *table.Transaction) error {
				var config ice.CreateTableCfg
				mode(&config)
				return tx.SetProperties(iceberg.Properties{"write.delete.mode": config.Properties["write.delete.mode"]})
			}))
			return r, idIs(2)
		},
		"beside the empty partition": func(t *testing.T, mode ice.CreateTableOpt) (*rig, iceberg.BooleanExpression) {
			return newRig(t, text, mode, byV).having(`""`, `"a"`), iceberg.EqualTo(v, "a")
		},
		"from before a partition field": func(t *testing.T, mode ice.CreateTableOpt) (*rig, iceberg.BooleanExpression) {
			r := newRig(t, long, mode).having("1", "2")
			require.NoError(t, r.own(func(tx *table.Transaction) error { return tx.UpdateSpec(true).AddIdentity("id").Commit() }))
			return r, idIs(1)
		},
	} {
		for _, mode := range []string{"copy-on-write", "merge-on-read"} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				t.Parallel()
				r, where := arrange(t, with("write.delete.mode", mode))
				r.refusesToRemove(func() error { return second(r.load().Delete(r.ctx, where, nil)) })
				r.refusesToRemove(func() error {
					return second(r.load().Overwrite(r.ctx, r.rows("null"), nil, table.WithOverwriteFilter(where)))
				})
			})
		}
	}
}

func TestTablesOwnRewritesAndRowDeltasAreRefused(t *testing.T) {
	r := newRig(t, long).having("1").having("2")
	first := r.tasks()[0].File
	r.refusesToRemove(func() error {
		return second(r.load().RewriteDataFiles(r.ctx, []table.CompactionTaskGroup{{Tasks: r.tasks()}}, table.RewriteDataFilesOptions{}))
	})
	copied := filepath.Join(t.TempDir(), "copy.parquet")
	require.NoError(t, os.Link(first.FilePath(), copied))
	for _, stage := range []func(*table.Transaction) error{
		func(tx *table.Transaction) error {
			return tx.ReplaceDataFiles(r.ctx, []string{first.FilePath()}, []string{copied}, nil)
		},
		func(tx *table.Transaction) error {
			return tx.ReplaceDataFilesWithDataFiles(r.ctx, []iceberg.DataFile{first}, nil, nil)
		},
		func(tx *table.Transaction) error {
			deletes, err := tx.WriteEqualityDeletes(r.ctx, []int{1}, array.IterFromReader(testkit.Reader(1)))
			return errors.Join(err, tx.NewRowDelta(nil).AddDeletes(deletes...).Commit(r.ctx))
		},
		func(tx *table.Transaction) error { // between two appends
			return errors.Join(tx.Append(r.ctx, r.rows("3"), nil), tx.Delete(r.ctx, idIs(1), nil), tx.Append(r.ctx, r.rows("4"), nil))
		},
	} {
		r.refusesToRemove(func() error { return r.own(stage) })
	}
}

func TestSummaryThatSaysAppendIsNotBelieved(t *testing.T) {
	for _, mode := range []string{"copy-on-write", "merge-on-read"} {
		r := newRig(t, long, with("write.delete.mode", mode)).having("1", "2")
		loaded := r.load()
		tx := loaded.NewTransaction()
		require.NoError(t, tx.Delete(r.ctx, idIs(1), nil))
		commit, err := tx.TableCommit()
		require.NoError(t, err)
		metadata.AddedSnapshots(commit.Updates)[0].Summary = &table.Summary{Operation: table.OpAppend}
		r.refusesToRemove(func() error {
			_, _, err := core.HandleOf(r.ctx, loaded).CommitTable(r.ctx, orders, commit.Requirements, commit.Updates)
			return err
		})
		_, _, err = r.c.CommitTable(r.ctx, orders, commit.Requirements, commit.Updates)
		require.NoError(t, err, "the catalog's own method takes what it is given")
		require.Equal(t, []int64{2}, r.ids("id > 0"))
	}
}

func TestStagedTableTakesAppendsAndNoDelete(t *testing.T) {
	r := newRig(t, long)
	id := catalog.Identifier{"sales", "staged"}
	staged, err := r.c.StageTable(r.ctx, id, r.load().Schema())
	require.NoError(t, err)
	tx := staged.NewTransaction()
	require.NoError(t, errors.Join(tx.Append(r.ctx, r.rows("1", "null"), nil), tx.Delete(r.ctx, iceberg.EqualTo(v, int64(1)), nil)))
	require.ErrorIs(t, second(tx.Commit(r.ctx)), errors.ErrUnsupported)
	require.ErrorIs(t, second(r.c.LoadTable(r.ctx, id)), catalog.ErrNoSuchTable)
	created, err := staged.Overwrite(r.ctx, r.rows("3"), nil) // which has nothing to remove
	require.NoError(t, err)
	require.Equal(t, []int64{3}, testkit.Rows(t, created))
}

func TestTablesOwnAppendsAndMetadataChangesGoOn(t *testing.T) {
	for _, version := range []string{"1", "2", "3"} {
		r := newRig(t, text, byV, with("format-version", version, "write.delete.mode", "merge-on-read",
			table.ManifestMergeEnabledKey, "true", table.ManifestMinMergeCountKey, "3")).having(`"a"`, `"a"`, `""`, "null")
		testkit.Delete(t, r.c, orders, "id = 1")
		stale := r.load()
		r.having(`"b"`).having(`"c"`).having(`""`)
		kept := r.load().CurrentSnapshot().SnapshotID
		for i, stage := range []func(*table.Transaction) error{
			func(tx *table.Transaction) error { return tx.Append(r.ctx, r.rows(`"d"`), nil) },
			func(tx *table.Transaction) error { return tx.RollbackToSnapshot(kept) },
			func(tx *table.Transaction) error {
				return tx.UpgradeFormatVersion(max(2, r.load().Metadata().Version()))
			},
			func(tx *table.Transaction) error {
				return errors.Join(tx.Append(r.ctx, r.rows(`"e"`), nil), tx.UpdateSpec(true).AddIdentity("id").Commit(),
					tx.Append(r.ctx, r.rows(`""`), nil))
			},
			func(tx *table.Transaction) error { return second(tx.RewriteManifests(r.ctx)) },
		} {
			require.NoError(t, r.own(stage), "version %s, step %d", version, i)
		}
		if version != "1" { // which has been upgraded under it
			require.NoError(t, second(stale.Append(r.ctx, r.rows(`"f"`), nil)), "after a conflict")
			require.Equal(t, []int64{11}, r.ids("v = 'f'"))
		}
		require.NoError(t, r.own(func(tx *table.Transaction) error {
			return tx.ExpireSnapshots(table.WithOlderThan(0), table.WithRetainLast(1))
		}))
		require.Equal(t, []int64{2, 3, 4, 5, 6, 7, 9, 10}, r.ids("id < 11"))
		r.requireBounds()
	}
}

// requireBounds requires what other engines do of a list: that each partition value lies within its manifest's bounds.
func (r *rig) requireBounds() {
	r.Helper()
	loaded := r.load()
	list, err := loaded.CurrentSnapshot().Manifests(testkit.FS(r, loaded))
	require.NoError(r, err)
	for _, m := range list {
		for _, e := range testkit.All(r, m.Entries(testkit.FS(r, loaded), true)) {
			if value, ok := e.DataFile().Partition()[1000].(string); ok {
				s := m.Partitions()[0]
				require.True(r, s.LowerBound != nil && s.UpperBound != nil, "no bounds for %q", value)
				require.True(r, string(*s.LowerBound) <= value && value <= string(*s.UpperBound))
			}
		}
	}
}

func TestEmptyPartitionOfAnAppendGetsItsBound(t *testing.T) {
	for _, values := range [][]string{{`""`, `"eu"`, `"us"`}, {`""`}, {`""`, "null"}} {
		r := newRig(t, text, byV).having(values...)
		r.requireBounds()
		r.having(`"x"`).requireBounds() // iceberg-go lists the older manifest again
		require.Equal(t, []int64{1}, testkit.Rows(t, r.load(), table.WithRowFilter(iceberg.EqualTo(v, ""))))
		testkit.RequireTidy(t, r.load())
	}
}

func TestAppendThatJoinsNullAndItsNameIsRefused(t *testing.T) {
	for _, values := range [][]string{{"null", `"null"`}, {`"null"`, "null"}} {
		for _, metrics := range []string{"full", "none"} {
			r := newRig(t, text, byV, with("write.metadata.metrics.default", metrics))
			r.refuses(iceberg.ErrInvalidArgument, "tx.Append", func() error { return r.append(values...) })
			r.having(values[0]).having(values[1])
			require.Len(t, r.ids("v is null"), 1)
		}
	}
}

func TestAppendDuringWhichAWriteFailedIsRefused(t *testing.T) {
	r := newRig(t, text, byV).having(`"a"`)
	require.NoError(t, os.WriteFile(filepath.Join(r.load().Location(), "data", "v=b"), nil, 0o600))
	// iceberg-go passes these errors on or not, as its goroutines fall.
	r.refuses(syscall.ENOTDIR, "v=b", func() error { return r.append(`"a"`, `"b"`, `"c"`) })
	r.refuses(syscall.ENAMETOOLONG, "too long", func() error { return r.append(`"a"`, `"`+strings.Repeat("漢", 30)+`"`) })
	require.NoError(t, r.append(`"c"`), "a later append")

	content, err := os.ReadFile(r.tasks()[0].File.FilePath())
	require.NoError(t, err)
	work, data := testkit.FS(t, r.load()), filepath.Join(r.load().Location(), "data")
	require.NoError(t, work.WriteFile(data+"/whole.parquet", content))
	require.Error(t, work.WriteFile(data+"/v=b/lost.parquet", content))
	r.refuses(syscall.ENOTDIR, "may lack rows", func() error {
		return r.own(func(tx *table.Transaction) error {
			return tx.AddFiles(r.ctx, []string{data + "/whole.parquet"}, nil, false)
		})
	})
}

func TestAddedFileWhoseTimesAreInAnotherUnitIsRefused(t *testing.T) {
	for _, opt := range []ice.CreateTableOpt{with(), by("day", iceberg.DayTransform{})} {
		r := newRig(t, iceberg.PrimitiveTypes.TimestampTz, opt)
		add := func(unit arrow.TimeUnit) error {
			return r.own(func(tx *table.Transaction) error {
				return tx.AddFiles(r.ctx, []string{r.foreignFile(unit, `"2022-05-01T10:00:00Z"`)}, nil, false)
			})
		}
		r.refuses(iceberg.ErrInvalidArgument, "tx.AddFiles", func() error { return add(arrow.Millisecond) })
		require.NoError(t, add(arrow.Microsecond))
		r.having(`"1969-12-31T23:59:59Z"`, `"2022-06-01T00:00:00Z"`)
		require.Equal(t, []int64{2, 4}, r.ids("v > '2022-01-01T00:00:00Z'"))
	}
}

func TestAppendThatIcebergGoCannotWriteChangesNothing(t *testing.T) {
	for _, opt := range []ice.CreateTableOpt{with("write.format.default", "orc"), with("write.format.default", "avro"),
		by("ship-mode", iceberg.TruncateTransform{Width: 2}), by("2nd_leg", iceberg.TruncateTransform{Width: 2}),
		by("größe", iceberg.TruncateTransform{Width: 2})} {
		r := newRig(t, text, opt)
		require.Error(t, r.append(`"abc"`))
		require.Nil(t, r.load().CurrentSnapshot())
	}
}

func TestAppendUnderALocationWithASpaceIsRead(t *testing.T) {
	r := newRig(t, text, byV, catalog.WithLocation(filepath.Join(t.TempDir(), "my data"))).having(`""`, `"a"`)
	require.Equal(t, []int64{2}, r.ids("v = 'a'"))
}

func TestServersClientsAreNotReviewedButOurOwnTablesAre(t *testing.T) {
	r := newRig(t, long).having("1", "2")
	served := testkit.Listen(t, testkit.Server(t, r.c))
	r.c = testkit.Open(t, served)
	r.refusesToRemove(func() error { return second(r.load().Delete(r.ctx, idIs(1), nil)) })
	other, err := icerest.NewCatalog(r.ctx, "other", served["uri"])
	require.NoError(t, err)
	theirs, err := other.LoadTable(r.ctx, orders)
	require.NoError(t, err)
	require.NoError(t, second(theirs.Delete(r.ctx, idIs(1), nil)))
	require.Equal(t, []int64{2}, r.ids("id > 0"))
}

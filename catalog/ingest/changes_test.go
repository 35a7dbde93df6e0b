package ingest_test

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var byID = []ingest.Option{ingest.WithKey("id"), ingest.WithDeleteColumn("gone")}

func column(name string, typ arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: typ, Nullable: true}
}

var idColumn, regionColumn = column("id", arrow.PrimitiveTypes.Int64), column("region", arrow.BinaryTypes.String)

func jsonRows(text string, columns ...arrow.Field) array.RecordReader {
	return array.NewJSONReader(strings.NewReader(text), arrow.NewSchema(columns, nil), array.WithChunk(-1))
}

// changes takes words such as 1=eu, which sets a region, and -1, which deletes.
func changes(words string) ingest.Batch {
	var text strings.Builder
	for word := range strings.FieldsSeq(words) {
		if id, region, sets := strings.Cut(word, "="); sets {
			fmt.Fprintf(&text, `{"id":%s,"region":%q}`, id, region)
		} else {
			fmt.Fprintf(&text, `{"id":%s,"gone":true}`, word[1:])
		}
	}
	return ingest.Batch{Records: jsonRows(text.String(), idColumn, regionColumn, column("gone", arrow.FixedWidthTypes.Boolean))}
}

func of(writer string, n int64, b ingest.Batch) ingest.Batch {
	b.Writer, b.Sequence = writer, n
	return b
}

// has compares the table's rows with words such as 1=eu, in which each = leads to the next column.
func (x *rig) has(words string) {
	x.Helper()
	_, batches, err := catalog.Scan(x.table()).ToArrowRecords(x.ctx)
	require.NoError(x, err)
	found := []string{}
	for batch, err := range batches {
		require.NoError(x, err)
		for i := range int(batch.NumRows()) {
			var values []string
			for _, c := range batch.Columns() {
				values = append(values, c.ValueStr(i))
			}
			found = append(found, strings.Join(values, "="))
		}
	}
	require.ElementsMatch(x, strings.Fields(words), found)
}

// endsWith is has, and checks that no file is left over.
func (x *rig) endsWith(words string) {
	x.Helper()
	require.NoError(x, x.a.Close())
	x.has(words)
	testkit.RequireTidy(x, x.table())
}

func inEachVersion(t *testing.T, props iceberg.Properties, opts []ingest.Option, check func(*rig)) {
	for _, version := range []string{"1", "2", "3"} {
		t.Run("v"+version, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { check(newRig(t, testkit.With(props, "format-version", version), opts...)) })
		})
	}
}

func TestRowsReplaceMoveAndDeleteByKey(t *testing.T) {
	inEachVersion(t, nil, byID, func(x *rig) {
		x.change(byRegion)
		require.EqualValues(x, 4, x.append(changes("1=eu 2=eu 3=us 4=us")).Rows)
		x.append(of("w", 1, changes("1=us -2 5=eu 5=asia -3 3=eu 6=eu -6 -99")))
		x.has("1=us 3=eu 4=us 5=asia")
		x.append(changes("-4"))
		require.True(x, x.append(of("w", 1, changes("4=back"))).Repeat)
		x.append(of("w", 2, changes("-99")))
		x.append(ingest.Batch{Writer: "w", Sequence: 3})
		require.Zero(x, x.append(changes("")))
		require.EqualValues(x, 3, x.last("w").Sequence)
		x.endsWith("1=us 3=eu 5=asia")
	})
}

func TestGroupAppliesAWritersBatchesInSequenceAndOthersAsTheyCame(t *testing.T) {
	inEachVersion(t, nil, byID, func(x *rig) {
		x.append(of("late", 1, changes("1=old 2=old 3=old")))
		release := x.stall()
		var calls []*call
		for _, b := range []ingest.Batch{of("w", 2, changes("1=second")), of("w", 1, changes("1=first 4=first")),
			of("late", 2, changes("2=late 3=late")), of("new", 1, changes("2=new")), changes("-3"), changes("5=only"), changes("-5")} {
			calls = append(calls, x.start(x.ctx, b))
			synctest.Wait()
		}
		bad := x.start(x.ctx, ingest.Batch{Records: jsonRows(`{"id":2} {"region":"no key"}`, idColumn, regionColumn)})
		synctest.Wait()
		release()
		for _, c := range calls {
			require.NoError(x, c.wait())
			require.Equal(x, x.head(), c.result.SnapshotID)
		}
		require.ErrorIs(x, bad.wait(), iceberg.ErrInvalidArgument)
		x.endsWith("0=(null) 1=second 2=new 4=first")
	})
}

func TestKeysAreResolvedAgainAfterARivalsCommit(t *testing.T) {
	inEachVersion(t, nil, byID, func(x *rig) {
		x.append(changes("1=a 2=a 3=a 4=a"))
		rival := x.appender(byID...)
		racing := conformance.Delay(func() { assert.NoError(x, second(rival.Append(x.ctx, changes("1=rival -3 5=rival")))) })
		require.NoError(x, second(x.a.Append(racing.In(x.ctx), changes("1=ours -2 -5"))))
		x.endsWith("1=ours 4=a")
	})
}

func TestDeleteFilesStayWhileTheirCommitMayStillApply(t *testing.T) {
	for _, arrives := range []bool{true, false} {
		inEachVersion(t, nil, byID, func(x *rig) {
			x.append(changes("1=a 2=a 3=a"))
			before := testkit.Files(x, x.table())
			ctx, deliver := withheld(x.ctx, true)
			require.ErrorIs(x, second(x.a.Append(ctx, of("w", 1, changes("1=b -2")))), catalog.ErrCommitStateUnknown)
			synctest.Wait()
			if arrives {
				require.NoError(x, (*deliver)())
				require.True(x, x.append(of("w", 1, changes("1=b -2"))).Repeat)
				x.endsWith("1=b 3=a")
				return
			}
			require.Zero(x, x.last("w"))
			require.Equal(x, rowFiles(before), rowFiles(testkit.Files(x, x.table())))
			x.has("1=a 2=a 3=a")
		})
	}
}

func rowFiles(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return path.Ext(name) == ".avro" || path.Ext(name) == ".json" })
}

func TestBatchWhoseKeyWasDroppedFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newRig(t, nil)
		x.append(row(7))
		x.a = x.appender(ingest.WithKey("region"))
		resume := make(chan struct{})
		first := x.start(conformance.Delay(func() { <-resume }).In(x.ctx), ingest.Batch{Writer: "first", Sequence: 1})
		var calls []*call
		for _, b := range []ingest.Batch{{Writer: "a", Sequence: 1}, {Records: x.rows(`{"id":1,"region":"eu"}`)},
			{Writer: "b", Sequence: 1}} {
			synctest.Wait()
			calls = append(calls, x.start(x.ctx, b))
		}
		synctest.Wait()
		x.change(func(tx *catalog.Tx) error {
			return tx.UpdateSchema(true, false).DeleteColumn([]string{"region"}).Commit()
		})
		close(resume)
		require.NoError(t, errors.Join(first.wait(), calls[0].wait(), calls[2].wait()))
		require.ErrorIs(t, calls[1].wait(), iceberg.ErrInvalidArgument)
		x.holds(7)
	})
}

func TestExpiryBoundsAChangeStreamsHistoryAndFiles(t *testing.T) {
	opts := append([]ingest.Option{ingest.WithExpiry(time.Minute, 2)}, byID...)
	inEachVersion(t, iceberg.Properties{table.MetadataPreviousVersionsMaxKey: "5"}, opts, func(x *rig) {
		x.append(changes("0=kept 1=a 2=a 3=a 4=a 5=a"))
		for n := range 60 {
			x.append(changes(fmt.Sprintf("%d=%d %d=%d", 1+n%5, n, 1+(n+1)%5, n)))
			time.Sleep(30 * time.Second)
			require.Less(x, len(x.table().Metadata().Snapshots()), 22)
			require.Less(x, len(testkit.Files(x, x.table())), 180)
		}
		x.endsWith("0=kept 1=59 2=56 3=57 4=58 5=59")
	})
}

func TestKeyMistakesAreNamed(t *testing.T) {
	x := newRig(t, nil, byID...)
	for want, opts := range map[string][]ingest.Option{"nowhere": {ingest.WithKey("nowhere")}, "identifier": {ingest.WithKey()},
		"and WithKey": {ingest.WithDeleteColumn("gone")}, "needs a name": {ingest.WithKey("id"), ingest.WithDeleteColumn("")},
		"not stored": {ingest.WithKey("id"), ingest.WithDeleteColumn("region")}} {
		_, err := ingest.NewAppender(x.ctx, x.c, orders, opts...)
		require.ErrorIs(t, err, iceberg.ErrInvalidArgument)
		require.ErrorContains(t, err, want)
	}
	require.ErrorContains(t, second(x.a.Append(x.ctx, ingest.Batch{Files: x.files(testkit.Reader(1))})), "Records only")
}

func TestBatchesAddColumnsAndWidenTypesSideBySide(t *testing.T) {
	inEachVersion(t, nil, append([]ingest.Option{ingest.WithSchemaEvolution()}, byID...), func(x *rig) {
		x.append(changes("1=eu 2=eu"))
		narrow, wide := column("n", arrow.PrimitiveTypes.Int32), column("n", arrow.PrimitiveTypes.Int64)
		x.append(ingest.Batch{Records: jsonRows(`{"id":3,"n":3}`, idColumn, narrow)})
		rival := conformance.Delay(func() { x.addColumn("theirs", iceberg.PrimitiveTypes.String) })
		widening := x.start(rival.In(x.ctx), ingest.Batch{Records: jsonRows(`{"id":1,"n":5000000000}`, idColumn, wide)})
		require.NoError(x, errors.Join(x.start(x.ctx, changes("-2")).wait(), widening.wait()))
		x.append(ingest.Batch{Records: jsonRows(`{"id":4,"n":4,"ours":"x"}`, idColumn, narrow, column("ours", arrow.BinaryTypes.String))})
		x.endsWith("1=(null)=5000000000=(null)=(null) 3=(null)=3=(null)=(null) 4=(null)=4=(null)=x")
	})
}

func TestSchemaChangesOnlyForABatchThatCanLand(t *testing.T) {
	x, extra := newRig(t, nil), column("extra", arrow.BinaryTypes.String)
	wider := func() ingest.Batch { return ingest.Batch{Records: jsonRows(`{"id":2,"extra":"x"}`, idColumn, extra)} }
	require.ErrorContains(t, second(x.a.Append(x.ctx, wider())), "extra")
	x.a = x.appender(ingest.WithSchemaEvolution())
	x.append(numbered(1))
	require.True(t, x.append(of("w", 1, wider())).Repeat)
	misfit := ingest.Batch{Records: jsonRows(`{"id":"two"}`, column("id", arrow.BinaryTypes.String), extra)}
	require.ErrorIs(t, second(x.a.Append(x.ctx, misfit)), iceberg.ErrInvalidArgument)
	require.Equal(t, 2, x.table().Schema().NumFields())

	lost, _ := withheld(x.ctx, false)
	require.NoError(t, second(x.a.Append(lost, wider())), "the request to change the schema is sent again")
	x.has("1=(null)=(null) 2=(null)=x")
}

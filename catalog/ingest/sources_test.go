package ingest_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// exploding gives its rows, and panics a minute later.
type exploding struct{ array.RecordReader }

func (e exploding) Next() bool {
	if e.RecordReader.Next() {
		return true
	}
	time.Sleep(time.Minute)
	panic(errBroken)
}

func TestReadersPanicReachesItsCallerAndTheAppenderGoesOn(t *testing.T) {
	for _, opts := range [][]ingest.Option{nil, byID} {
		synctest.Test(t, func(t *testing.T) {
			x := newRig(t, nil, append([]ingest.Option{ingest.WithQueueLimit(2)}, opts...)...)
			x.change(byRegion)
			next := make(chan error)
			time.AfterFunc(time.Second, func() { next <- second(x.a.Append(x.ctx, numbered(2))) })
			for range 3 { // more than the queue has room for
				require.PanicsWithValue(t, errBroken, func() {
					_, _ = x.a.Append(x.ctx, of("w", 1, ingest.Batch{Records: exploding{testkit.Reader(9)}}))
				})
			}
			require.ErrorIs(t, <-next, ingest.ErrGap)
			x.append(numbered(1))
			x.holds(1)
		})
	}
}

func TestHooksPanicEndsNeitherTheProcessNorTheBatch(t *testing.T) {
	hook := catalog.WithCommitHook(func(_ context.Context, e catalog.CommitEvent) {
		if e.Metadata != nil && e.Metadata.CurrentSnapshot() != nil {
			panic(errBroken)
		}
	})
	x := rigOn(t, testkit.Open(t, inMemory, hook), nil)
	x.append(numbered(1))
	x.append(numbered(2))
	x.holds(1, 2)
}

func TestColumnNameTwiceIsRefusedAndNobodyWaitsForThatBatch(t *testing.T) {
	for _, opts := range [][]ingest.Option{nil, byID, {ingest.WithSchemaEvolution()}} {
		synctest.Test(t, func(t *testing.T) {
			x := newRig(t, nil, opts...)
			once := testkit.Reader(1)
			require.True(t, once.Next())
			ids, schema := once.RecordBatch().Column(0), arrow.NewSchema([]arrow.Field{idColumn, idColumn}, nil)
			twice, err := array.NewRecordReader(schema, []arrow.RecordBatch{array.NewRecordBatch(schema, []arrow.Array{ids, ids}, 1)})
			require.NoError(t, err)
			_, err = x.a.Append(x.ctx, of("w", 1, ingest.Batch{Records: twice}))
			require.ErrorIs(t, err, iceberg.ErrInvalidArgument)
			require.ErrorContains(t, err, "id")
			require.ErrorIs(t, second(x.a.Append(x.ctx, numbered(2))), ingest.ErrGap)
			x.append(numbered(1))
			x.holds(1)
		})
	}
}

func TestFileThatTheTableOrTheGroupHasIsRefusedAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newRig(t, nil)
		old, shared, free := x.files(testkit.Reader(1)), x.files(testkit.Reader(2)), x.files(testkit.Reader(3))
		x.append(of("w", 1, ingest.Batch{Files: old}))
		release := x.stall()
		var calls []*call
		for _, b := range []ingest.Batch{{Files: append(free, old...)}, of("w", 2, ingest.Batch{Files: shared}), {Files: shared},
			of("w", 2, ingest.Batch{Files: shared}), of("w", 1, ingest.Batch{Files: old}), {Files: free}} {
			calls = append(calls, x.start(x.ctx, b))
			synctest.Wait()
		}
		release()
		for i, file := range map[int]iceberg.DataFile{0: old[0], 2: shared[0]} {
			require.ErrorIs(t, calls[i].wait(), iceberg.ErrInvalidArgument)
			require.ErrorContains(t, calls[i].err, file.FilePath())
		}
		for i, repeat := range map[int]bool{1: false, 3: true, 4: true, 5: false} {
			require.NoError(t, calls[i].wait())
			require.Equal(t, repeat, calls[i].result.Repeat)
		}
		x.holds(0, 1, 2, 3)
	})
}

func TestPartitionWhoseFileCannotBeWrittenFailsItsBatch(t *testing.T) {
	var slow sync.RWMutex
	s3 := testkit.S3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "region=us") {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, "<Error><Code>AccessDenied</Code></Error>")
			return
		}
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "region=eu") { // it lands after the other has failed
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			slow.RLock()
			defer slow.RUnlock()
			time.Sleep(100 * time.Millisecond)
		}
		s3.ServeHTTP(w, r)
	})
	x := rigOn(t, testkit.Open(t, testkit.With(s3, "type", "hadoop", "warehouse", "s3://lake/w")), nil)
	x.change(byRegion)
	batch := ingest.Batch{Records: x.rows(`{"id":1,"region":"eu"} {"id":2,"region":"us"} {"id":3,"region":"asia"}`)}
	require.ErrorContains(t, second(x.a.Append(x.ctx, of("w", 1, batch))), "AccessDenied")
	slow.Lock()
	defer slow.Unlock()
	require.Zero(t, x.last("w"))
	x.holds()
}

func TestAnyPartitionNameValueAndLocationIsWritten(t *testing.T) {
	long := strings.Repeat("東京", 15)
	for _, name := range []string{"ship-mode", "2nd_leg", "größe"} {
		warehouse := filepath.Join(t.TempDir(), "my data")
		x := rigOn(t, testkit.Open(t, map[string]string{"type": "hadoop", "warehouse": warehouse}), nil)
		x.change(func(tx *catalog.Tx) error {
			return tx.UpdateSpec(true).AddField("region", iceberg.IdentityTransform{}, name).Commit()
		})
		x.append(ingest.Batch{Records: x.rows(`{"id":1,"region":"eu"} {"id":2,"region":"` + long + `"}`)})
		x.endsWith("1=eu 2=" + long)
		tasks, err := catalog.Scan(x.table(), in(long)).PlanFiles(x.ctx)
		require.NoError(t, err)
		require.Len(t, tasks, 1)
		require.Contains(t, tasks[0].File.FilePath(), warehouse)
	}
}

func TestArrowTypesOfRealSourcesAreStored(t *testing.T) {
	x := newRig(t, nil)
	x.change(byRegion)
	x.addColumn("at", iceberg.PrimitiveTypes.TimestampTz)
	x.makeRequired("id")
	zoned := column("at", &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "Europe/Oslo"})
	for i, typ := range []arrow.DataType{arrow.BinaryTypes.StringView,
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}} {
		text := fmt.Sprintf(`{"id":%d,"region":"eu","at":"2024-03-01T12:00:00+01:00"}`, i)
		x.append(ingest.Batch{Records: jsonRows(text, idColumn, column("region", typ), zoned)})
	}
	x.append(ingest.Batch{Records: jsonRows(`{"id":2,"region":null}`, idColumn, column("region", arrow.Null))})
	noon := iceberg.Timestamp(time.Date(2024, 3, 1, 11, 0, 0, 0, time.UTC).UnixMicro())
	require.Equal(t, []int64{0, 1}, testkit.Rows(t, x.table(), table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("at"), noon))))
	require.Equal(t, []int64{0, 1}, testkit.Rows(t, x.table(), in("eu")))
	x.holds(0, 1, 2)
}

func TestTableThatAsksForAnotherFormatGetsParquet(t *testing.T) {
	for _, format := range []string{"orc", "avro"} {
		x := newRig(t, iceberg.Properties{"write.format.default": format})
		x.append(row(1))
		x.holds(1)
	}
}

func TestNameMappingFollowsTheSchemaForABatchsFiles(t *testing.T) {
	x := newRig(t, nil)
	x.append(ingest.Batch{Files: x.files(testkit.Reader(1))})
	tx := x.table().NewTransaction()
	require.NoError(t, tx.UpdateSchema(true, false).AddColumn([]string{"price"}, iceberg.PrimitiveTypes.Int64, "", false, nil).Commit())
	stale := x.table().Properties()[table.DefaultNameMappingKey]
	require.Contains(t, stale, `"region"`)
	require.NoError(t, errors.Join(tx.SetProperties(iceberg.Properties{table.DefaultNameMappingKey: stale}), second(tx.Commit(x.ctx))))
	x.append(ingest.Batch{Files: x.files(testkit.Reader(2))})
	require.Contains(t, x.table().Properties()[table.DefaultNameMappingKey], `"price"`)
}

package conformance

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
)

// sourceChange sets the row with an id, or deletes it if region is empty.
type sourceChange struct {
	id, version int64
	region      string
}

// sourceChanges is batch n. Its keys are few, so that they repeat in a batch and move between partitions.
func sourceChanges(n int64) []sourceChange {
	random, changes := rand.New(rand.NewPCG(uint64(n), 2)), make([]sourceChange, 12)
	for i := range changes {
		changes[i] = sourceChange{random.Int64N(30), 100*n + int64(i), []string{"", "eu", "us", "asia"}[random.IntN(4)]}
	}
	return changes
}

// sourceAfter is the rows of the source, once it has made the changes of some batches.
func sourceAfter(batches int64) (rows []sourceChange) {
	byID := map[int64]sourceChange{}
	for n := range batches {
		for _, c := range sourceChanges(n + 1) {
			byID[c.id] = c
		}
	}
	for _, c := range byID {
		if c.region != "" {
			rows = append(rows, c)
		}
	}
	return rows
}

var changeColumns = []arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	{Name: "version", Type: arrow.PrimitiveTypes.Int64, Nullable: true}, {Name: "region", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "gone", Type: arrow.FixedWidthTypes.Boolean, Nullable: true}}

func changeRecords(changes []sourceChange, columns []arrow.Field) array.RecordReader {
	var text strings.Builder
	for _, c := range changes {
		if c.region == "" {
			fmt.Fprintf(&text, `{"id":%d,"gone":true}`, c.id)
		} else {
			fmt.Fprintf(&text, `{"id":%d,"version":%d,"region":%q}`, c.id, c.version, c.region)
		}
	}
	return array.NewJSONReader(strings.NewReader(text.String()), arrow.NewSchema(columns, nil), array.WithChunk(5))
}

func changeBatch(writer string, n int64) ingest.Batch {
	return ingest.Batch{Records: changeRecords(sourceChanges(n), changeColumns), Writer: writer, Sequence: n}
}

func scanChanges(ctx context.Context, scan *catalog.TableScan) (rows []sourceChange, _ error) {
	_, batches, err := scan.ToArrowRecords(ctx)
	if err != nil {
		return nil, err
	}
	for batch, err := range batches {
		if err != nil {
			return nil, err
		}
		for i := range int(batch.NumRows()) {
			rows = append(rows, sourceChange{batch.Column(0).(*array.Int64).Value(i), batch.Column(1).(*array.Int64).Value(i),
				strings.Clone(batch.Column(2).ValueStr(i))})
		}
	}
	return rows, nil
}

// rivalRow is the rival's own, after its commit n.
func rivalRow(n int64) sourceChange { return sourceChange{-1, n, "eu"} }

// rivalCommit upserts the rival's row. Now and then it also moves every row to a new file, as a compaction does.
func rivalCommit(ctx context.Context, tx *catalog.Tx) error {
	now, err := tx.StagedTable()
	if err != nil {
		return err
	}
	n, stored := now.Properties().GetInt64("rival", 0)+1, changeColumns[:3]
	if n%4 == 0 {
		rows, err := scanChanges(ctx, catalog.Scan(now.Table))
		if err != nil {
			return err
		}
		if err := tx.Overwrite(ctx, changeRecords(rows, stored), nil, nil); err != nil {
			return err
		}
	}
	if err := tx.Upsert(ctx, changeRecords([]sourceChange{rivalRow(n)}, stored), "id"); err != nil {
		return err
	}
	return tx.SetProperties(iceberg.Properties{"rival": strconv.FormatInt(n, 10)})
}

// equalsSource holds one state of the table to the checkpoint that it has, which it returns.
func (s *session) equalsSource() (batches int64) {
	now := s.load(orders)
	number, _, _ := strings.Cut(now.Properties()["lakedial.ingest.main/w"], ":")
	batches, _ = strconv.ParseInt(number, 10, 64)
	rows, err := scanChanges(s.ctx, catalog.Scan(now))
	require.NoError(s, err)
	require.ElementsMatch(s, append(sourceAfter(batches), rivalRow(now.Properties().GetInt64("rival", 0))), rows, "after batch %d", batches)
	return batches
}

// The table starts in format version 1, and goes through 2 to 3 on the way.
func killedChangeStreamEndsEqualToItsSource(s *session) {
	transact := func(fn func(context.Context, *catalog.Tx) error) error {
		return second(catalog.Transact(s.ctx, s.c, orders, fn))
	}
	s.create(orders, table.PropertyFormatVersion, "1")
	require.NoError(s, transact(func(_ context.Context, tx *catalog.Tx) error {
		columns := tx.UpdateSchema(true, false).AddColumn([]string{"version"}, iceberg.PrimitiveTypes.Int64, "", false, nil)
		if err := columns.AddColumn([]string{"region"}, iceberg.PrimitiveTypes.String, "", false, nil).Commit(); err != nil {
			return err
		}
		return tx.UpdateSpec(true).AddIdentity("region").Commit()
	}))
	require.NoError(s, transact(rivalCommit))

	var rival sync.WaitGroup
	running, stop := context.WithCancel(s.ctx)
	defer func() { stop(); rival.Wait() }()
	rival.Go(func() {
		for started := time.Now(); running.Err() == nil && assert.NoError(s, transact(rivalCommit)); started = time.Now() {
			time.Sleep(2 * time.Since(started))
		}
	})
	rounds := cmp.Or(*kills, min(int64(s.target.Kills), 3))
	end := s.killAndResume(job{Changes: true}, rounds, func(round int64) {
		s.equalsSource()
		version := min(3, 1+int(3*(round+1)/rounds))
		if version > s.load(orders).Metadata().Version() {
			require.NoError(s, transact(func(_ context.Context, tx *catalog.Tx) error { return tx.UpgradeFormatVersion(version) }))
		}
	})
	require.Equal(s, end, s.equalsSource())
	s.Logf("%s commits of the rival", s.load(orders).Properties()["rival"])
}

package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// turns is a table of the columns id, region and n, which three writers change in turn, and its model.
type turns struct {
	*testing.T
	trino *trino
	id    catalog.Identifier
	// ask gives PyIceberg an order. See take_turn.py.
	ask func(order map[string]any) [][][]any

	rows   [][]any // in the order of the columns, with int64, string and nil
	lastID int64
}

const idAt, regionAt, nAt = 0, 1, 2

// rowFilter is a filter as all three spell it, and what it means.
type rowFilter struct {
	sql   string
	holds func(row []any) bool
}

func regionIs(region string) rowFilter {
	return rowFilter{"region = '" + region + "'", func(row []any) bool { return row[regionAt] == region }}
}

func nIs(n int64) rowFilter {
	return rowFilter{fmt.Sprint("n = ", n), func(row []any) bool { return row[nAt] == n }}
}

var (
	noRegion = rowFilter{"region is null", func(row []any) bool { return row[regionAt] == nil }}
	nAbove4  = rowFilter{"n > 4", func(row []any) bool { return row[nAt] != nil && row[nAt].(int64) > 4 }}
)

func (s *trino) checkTakingTurns(t *testing.T) {
	x := &turns{T: t, trino: s, id: catalog.Identifier{"sales", "turns"}}
	x.ask = converse[map[string]any, [][][]any](t, "take_turn.py", s.uri, "sales.turns")
	s.run(t, "CREATE TABLE turns (id bigint NOT NULL, region varchar, n bigint)")
	x.changeRows()
	x.changeShape()
}

func (x *turns) changeRows() {
	x.we("append before and after a partition field", func(ctx context.Context, tx *catalog.Tx) error {
		return errors.Join(tx.Append(ctx, x.reader(tx, x.add(40)), nil), tx.UpdateSpec(true).AddIdentity("region").Commit(),
			tx.Append(ctx, x.reader(tx, x.add(80)), nil))
	})
	x.trinos("DELETE FROM turns WHERE " + x.remove(nIs(1)))
	x.weDelete(nIs(2))
	x.pyicebergs(map[string]any{"append": x.add(40)})
	x.trinos("DELETE FROM turns WHERE " + x.remove(regionIs("")))
	x.we("go over to delete files", func(_ context.Context, tx *catalog.Tx) error {
		return tx.SetProperties(iceberg.Properties{table.WriteDeleteModeKey: table.WriteModeMergeOnRead})
	})
	x.trinos("INSERT INTO turns " + valuesOf(x.add(60)))
	x.weDelete(nIs(3))
	for _, row := range x.rows {
		if nIs(0).holds(row) {
			row[regionAt] = "moved"
		}
	}
	x.trinos("UPDATE turns SET region = 'moved' WHERE n = 0")
	x.we("overwrite", func(ctx context.Context, tx *catalog.Tx) error {
		where := testkit.Where(x, x.remove(nIs(4))).Filter
		return tx.Overwrite(ctx, x.reader(tx, x.add(40)), where, nil)
	})
	require.Contains(x, testkit.Load(x, x.trino.catalog, x.id).CurrentSnapshot().Summary.Properties, "added-position-deletes")
	x.pyicebergs(map[string]any{"delete": x.remove(nIs(5))})
	x.we("upsert and delete by key", func(ctx context.Context, tx *catalog.Tx) error {
		moved, gone := x.rows[:6], x.rows[6][idAt].(int64)
		for _, row := range moved {
			row[regionAt] = ""
		}
		upserted := slices.Concat(moved, x.add(5))
		x.remove(rowFilter{holds: func(row []any) bool { return row[idAt] == gone }})
		return errors.Join(tx.Upsert(ctx, x.reader(tx, upserted), "id"), tx.DeleteKeys(ctx, testkit.Reader(gone)))
	})
	where := x.remove(regionIs("eu"))
	x.pyicebergs(map[string]any{"delete": where, "append": x.add(20)})

	kept, head := slices.Clone(x.rows), testkit.Load(x, x.trino.catalog, x.id).CurrentSnapshot().SnapshotID
	x.trinos("DELETE FROM turns WHERE " + x.remove(nAbove4))
	x.rows = kept
	x.we("roll back", func(_ context.Context, tx *catalog.Tx) error { return tx.RollbackToSnapshot(head) })
}

// changeShape widens no column, since PyIceberg fails on the narrower bounds of older files.
func (x *turns) changeShape() {
	for i, row := range x.rows {
		x.rows[i] = append(row, nil)
	}
	x.we("add a column and change the spec", func(_ context.Context, tx *catalog.Tx) error {
		return errors.Join(
			tx.UpdateSchema(true, false).AddColumn([]string{"note"}, iceberg.StringType{}, "", false, nil).Commit(),
			tx.UpdateSpec(true).RemoveField("region").AddIdentity("n").Commit())
	})
	x.trinos("INSERT INTO turns " + valuesOf(x.add(30)))
	x.weDelete(noRegion)
	x.pyicebergs(map[string]any{"append": x.add(20)})
	x.trinos("ALTER TABLE turns EXECUTE optimize")
	x.weDelete(nIs(6))

	x.we("partition by the new column for a while", func(_ context.Context, tx *catalog.Tx) error {
		return errors.Join(tx.UpdateSpec(true).AddIdentity("note").Commit(), tx.UpdateSpec(true).RemoveField("note").Commit())
	})
	for i, row := range x.rows {
		x.rows[i] = row[:nAt+1]
	}
	x.we("drop it, and expire the past", func(_ context.Context, tx *catalog.Tx) error {
		return errors.Join(tx.UpdateSchema(true, false).DeleteColumn([]string{"note"}).Commit(),
			tx.ExpireSnapshots(table.WithOlderThan(time.Millisecond), table.WithRetainLast(1)))
	})
	x.trinos("DELETE FROM turns WHERE " + x.remove(nIs(7)))
}

// add puts new rows in the model, and returns them.
func (x *turns) add(count int) [][]any {
	regions, start := []any{"", "eu", "null", nil, "größe"}, len(x.rows)
	for range count {
		x.lastID++
		row := []any{x.lastID, regions[x.lastID%5], x.lastID % 9}
		if row[nAt] == int64(8) {
			row[nAt] = nil
		}
		if len(x.rows) > 0 && len(x.rows[0]) > len(row) {
			row = append(row, fmt.Sprint("note ", x.lastID))
		}
		x.rows = append(x.rows, row)
	}
	return x.rows[start:]
}

// remove takes rows out of the model, and returns the filter's text.
func (x *turns) remove(f rowFilter) string {
	require.True(x, slices.ContainsFunc(x.rows, f.holds), "%s would show nothing", f.sql)
	x.rows = slices.DeleteFunc(slices.Clone(x.rows), f.holds)
	return f.sql
}

func (x *turns) reader(tx *catalog.Tx, rows [][]any) array.RecordReader {
	staged, err := tx.StagedTable()
	require.NoError(x, err)
	fields, byID := staged.Schema().Fields(), make([]handmade.Row, len(rows))
	for i, row := range rows {
		byID[i] = handmade.Row{}
		for at, f := range fields {
			byID[i][f.ID] = row[at]
		}
	}
	return handmade.Reader(fields, byID)
}

func valuesOf(rows [][]any) string {
	text, _ := json.Marshal(rows)
	return "VALUES " + strings.NewReplacer("[", "(", "]", ")", `"`, "'").Replace(string(text[1:len(text)-1]))
}

func (x *turns) we(what string, fn func(context.Context, *catalog.Tx) error) {
	require.NoError(x, second(catalog.Transact(x.Context(), x.trino.catalog, x.id, fn, catalog.WithMaxAttempts(1))), what)
	x.requireAllAgree("we " + what)
}

func (x *turns) weDelete(f rowFilter) {
	where := testkit.Where(x, x.remove(f)).Filter
	x.we("delete where "+f.sql, func(ctx context.Context, tx *catalog.Tx) error { return tx.Delete(ctx, where, nil) })
}

func (x *turns) trinos(statement string) {
	x.trino.run(x.T, "%s", statement)
	x.requireAllAgree(fmt.Sprintf("Trino ran %.50s", statement))
}

func (x *turns) pyicebergs(order map[string]any) {
	x.ask(order)
	x.requireAllAgree(fmt.Sprintf("PyIceberg took the order %.50s", fmt.Sprint(order)))
}

// requireAllAgree has each read the whole table, and prune it by a few filters.
func (x *turns) requireAllAgree(after string) {
	filters := []rowFilter{regionIs(""), regionIs("null"), noRegion, nAbove4}
	var texts []string
	for _, f := range filters {
		texts = append(texts, f.sql)
	}
	opened, pyicebergs := x.trino.open(x.T, "turns"), x.ask(map[string]any{"filters": texts})
	agree := func(want [][]any, query string, q lake.Query, pyiceberg [][]any) {
		for who, got := range map[string][][]any{
			"Trino": x.trino.run(x.T, "%s", query), "PyIceberg": pyiceberg, "we": scanRows(x.T, opened, q),
		} {
			require.Equal(x, spellRows(want), spellRows(got), "%s, by %s, after %s", query, who, after)
		}
	}
	agree(x.rows, "SELECT * FROM turns", lake.Query{}, pyicebergs[0])
	for i, f := range filters {
		var ids [][]any
		for _, row := range x.rows {
			if f.holds(row) {
				ids = append(ids, row[:1])
			}
		}
		q := lake.Query{Columns: []string{"id"}, Filter: testkit.Where(x, f.sql).Filter}
		agree(ids, "SELECT id FROM turns WHERE "+f.sql, q, pyicebergs[1+i])
	}
	x.Logf("%d rows, after %s", len(x.rows), after)
}

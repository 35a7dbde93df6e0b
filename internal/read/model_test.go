package read_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/lake"
	_ "github.com/lakedial/lakedial/hadoop"
	"github.com/lakedial/lakedial/internal/read"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/model"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var (
	modelSeed    = flag.Uint64("model.seed", 1, "the seed of the first table that is held to the model; each further table takes the next")
	modelTables  = flag.Int("model.tables", 160, "how many tables are held to the model")
	modelQueries = flag.Int("model.queries", 25, "how many queries are asked of each")
)

// One case in unprunedShare is also read with no pruning.
const unprunedShare = 5

// A case is one random query of a random table. Every fifth is asked again of a twin of the table that has no statistics, index
// or bloom filter, whose splits are planned with no filter, and so read whatever their partitions.
func TestScansGiveTheRowsOfTheModel(t *testing.T) {
	var total tally
	for seed := *modelSeed; total.tables < *modelTables; seed++ {
		if err := checkTable(t, seed, &total); err != nil {
			t.Fatalf("to repeat: -model.seed %d -model.tables 1 -model.queries %d\n%v", seed, *modelQueries, err)
		}
	}
	t.Logf("%+v", total)
	require.True(t, total.tables < 20 || total.withRows > total.cases/3, "too few queries have an answer to get wrong")
}

func TestEqualityDeletesThatAreTooManyToHoldRemoveTheSameRows(t *testing.T) {
	read.HoldNoKeys(t)
	for seed := range uint64(*modelTables / 4) {
		require.NoError(t, checkTable(t, *modelSeed+seed, &tally{}))
	}
}

type tally struct{ tables, cases, unpruned, withRows, rows int }

// twins are a model's table and its bare twin, in a hadoop catalog. One in eight is on the disk, and the others are in an object store.
type twins struct {
	catalog catalog.Catalog
	opened  map[version]lake.Table
}

type version struct {
	table    string
	snapshot int64
}

func checkTable(t *testing.T, seed uint64, total *tally) (err error) {
	w, root, write := &twins{opened: map[version]lake.Table{}}, "mem://lake", testkit.WriteLocal
	if seed%8 == 0 {
		root = t.TempDir()
		defer os.RemoveAll(root)
	}
	w.catalog, err = catalog.Open(map[string]string{"type": "hadoop", "warehouse": root})
	require.NoError(t, err)
	defer w.catalog.Close()
	if seed%8 != 0 { // only the catalog reaches its memory
		write = testkit.FS(t, testkit.NewTable(t, w.catalog, catalog.Identifier{"db", "empty"})).WriteFile
	}
	m := model.Generate(seed, write, root+"/db/full", false)
	model.Generate(seed, write, root+"/db/bare", true)
	total.tables++
	for i := range *modelQueries {
		q := m.Ask()
		if err := w.check(t.Context(), q, i%unprunedShare == 0, total); err != nil {
			return fmt.Errorf("%s\nschema %s\nsnapshot %d, columns %q, limit %d, filter %s\n%w",
				strings.Join(m.History, "\n"), handmade.Struct(m.Fields()...), q.Snapshot, q.Columns, q.Limit, q.Filter, err)
		}
	}
	return nil
}

func (w *twins) open(ctx context.Context, v version) (_ lake.Table, err error) {
	if w.opened[v] == nil {
		var options []lake.Option
		if v.snapshot != 0 {
			options = append(options, lake.AtVersion(fmt.Sprint(v.snapshot)))
		}
		w.opened[v], err = catalog.OpenTable(ctx, w.catalog, catalog.Identifier{"db", v.table}, options...)
	}
	return w.opened[v], err
}

func (w *twins) check(ctx context.Context, q model.Query, alsoUnpruned bool, total *tally) error {
	total.cases, total.withRows, total.rows = total.cases+1, total.withRows+min(len(q.Rows), 1), total.rows+len(q.Rows)
	tbl, err := w.open(ctx, version{"full", q.Snapshot})
	if err != nil {
		return err
	}
	rows, err := tbl.Scan(ctx, lake.Query{Columns: q.Columns, Filter: q.Filter, Limit: q.Limit})
	if err != nil {
		return err
	}
	got, err := model.SpellRows(rows, q.Fields)
	if err != nil {
		return err
	}
	if err := model.Compare(got, q.Rows, q.Limit); err != nil || !alsoUnpruned {
		return err
	}
	total.unpruned++
	if err := w.checkUnpruned(ctx, q); err != nil {
		return fmt.Errorf("with no pruning: %w", err)
	}
	return nil
}

func (w *twins) checkUnpruned(ctx context.Context, q model.Query) error {
	tbl, err := w.open(ctx, version{"bare", q.Snapshot})
	if err != nil {
		return err
	}
	var got []string
	for s, err := range tbl.Plan(ctx, lake.Query{}) {
		if err != nil {
			return err
		}
		rows, err := tbl.Read(ctx, lake.Query{Columns: q.Columns, Filter: q.Filter}, s)
		if err != nil {
			return err
		}
		ofSplit, err := model.SpellRows(rows, q.Fields)
		if err != nil {
			return err
		}
		got = append(got, ofSplit...)
	}
	return model.Compare(got, q.Rows, 0)
}

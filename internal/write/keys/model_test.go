package keys_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/internal/write/keys"
)

var (
	seeds = flag.Int("seeds", 24, "how many histories of changes by key to hold to the model")
	steps = flag.Int("steps", 25, "how many changes each has")
)

// order is a row of the model. Its serial number is its own.
type order struct {
	id, serial     int
	tenant, region string
	gone           bool
}

// history changes a table and a plain map alike.
type history struct {
	fixture
	*rand.Rand
	// held has the rows of each key.
	held        map[string][]order
	composite   bool
	idName      string
	ids, serial int
	version     int
	widened     bool
	partitions  []string
}

func TestChangesByKeyAgreeWithAMap(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h := newHistory(t, seed)
			for step := range *steps {
				did := h.step()
				var want []string
				for _, rows := range h.held {
					for _, o := range rows {
						want = append(want, fmt.Sprintf(`%d {"tenant":%q} %s %d`, o.id, o.tenant, o.region, o.serial))
					}
				}
				got := h.rows(h.idName, "owner", "region", "serial")
				slices.Sort(want)
				slices.Sort(got)
				require.Equal(t, want, got, "after step %d, %s", step, did)
				stats := testkit.Stats(h.Catalog, "key")
				require.LessOrEqual(t, stats.Bytes, stats.MaxBytes)
			}
		})
	}
}

func newHistory(t *testing.T, seed int) *history {
	random := rand.New(rand.NewPCG(uint64(seed), 17))
	h := &history{Rand: random, held: map[string][]order{}, idName: "id"}
	h.version = []int{1, 2, 3, 2}[seed%4]
	h.composite, h.ids = h.IntN(2) == 0, []int{8, 60, 400}[h.IntN(3)]
	h.fixture = newFixture(t, h.version, []iceberg.NestedField{
		handmade.Required(1, "id", types.Int32),
		handmade.Optional(2, "owner", handmade.Struct(handmade.Optional(5, "tenant", types.String))),
		handmade.Optional(3, "region", types.String), handmade.Required(4, "serial", types.Int64),
	}, cacheSize, []string{"0", "8KB", "64MB"}[seed%3])
	if h.IntN(2) == 0 {
		keys.HoldLittle(t)
	}
	return h
}

func (h *history) key() []string {
	if h.composite {
		return []string{"owner.tenant", h.idName}
	}
	return []string{h.idName}
}

func (h *history) keyOf(o order) string {
	if h.composite {
		return fmt.Sprint(o.tenant, "/", o.id)
	}
	return fmt.Sprint(o.id)
}

// changes returns some batches. Each change is a delete with the given chance.
func (h *history) changes(deletes float64) (batches [][]order) {
	for range 1 + h.IntN(3) {
		batch := make([]order, h.IntN([]int{3, 20, 150}[h.IntN(3)]))
		for i := range batch {
			h.serial++
			batch[i] = order{id: h.IntN(h.ids) - 3, serial: h.serial, tenant: []string{"", "a", "ab"}[h.IntN(3)],
				region: []string{"eu", "us", "asia"}[h.IntN(3)], gone: h.Float64() < deletes}
		}
		batches = append(batches, batch)
	}
	return batches
}

func (h *history) apply(batches [][]order) {
	for _, o := range slices.Concat(batches...) {
		h.held[h.keyOf(o)] = []order{o}
		if o.gone {
			delete(h.held, h.keyOf(o))
		}
	}
}

// reader returns a way to read the named columns of some changes. A delete has nothing but its key.
func (h *history) reader(batches [][]order, names ...string) func() array.RecordReader {
	var texts []string
	for _, batch := range batches {
		rows := []map[string]any{}
		for _, o := range batch {
			row := map[string]any{h.idName: o.id, "gone": o.gone}
			if !o.gone || h.composite {
				row["owner"] = map[string]string{"tenant": o.tenant}
			}
			if !o.gone {
				row["region"], row["serial"] = o.region, o.serial
			}
			rows = append(rows, row)
		}
		texts = append(texts, asJSON(rows))
	}
	schema := h.columns(names...)
	return func() array.RecordReader { return reader(h.T, schema, texts...) }
}

func (h *history) step() (did string) {
	switch n := h.IntN(20); {
	case n < 6:
		h.upsertBeside(func() {})
		return "an upsert"
	case n < 8:
		h.upsertBeside(h.rival)
		return "an upsert with a rival"
	case n < 10:
		batches, names := h.changes(1), []string{h.idName}
		if h.composite {
			names = append(names, "owner")
		}
		rows := h.reader(batches, names...)
		h.do(func(ctx context.Context, tx *catalog.Tx) error { return tx.DeleteKeys(ctx, rows()) })
		h.apply(batches)
		return "a delete of keys"
	case n < 15:
		h.group()
		return "a group of batches"
	case n < 17:
		h.rival()
		return "a rival's change"
	}
	h.alter()
	return "a change of the table's shape"
}

func (h *history) upsertBeside(rival func()) {
	batches := h.changes(0)
	rows, key := h.reader(batches), h.key()
	h.do(func(ctx context.Context, tx *catalog.Tx) error {
		err := tx.Upsert(ctx, rows(), key...)
		rival()
		rival = func() {}
		return err
	})
	h.apply(batches)
}

// group writes its batches, and may resolve them, before the table changes under them.
func (h *history) group() {
	var (
		written []*keys.Batch
		all     [][]order
	)
	for range 1 + h.IntN(4) {
		batches := h.changes(0.3)
		b, err := h.write(h.reader(batches, "serial", "gone", h.idName, "owner", "region")(), h.key()...)
		require.NoError(h, err)
		written, all = append(written, b), append(all, batches...)
		if h.IntN(8) == 0 {
			h.alter()
		}
	}
	if h.IntN(2) == 0 {
		_, err := h.resolve(h.load(), written...)
		require.NoError(h, err)
		h.rival()
	}
	h.commit(written...)
	h.apply(all)
}

// rival appends rows whose keys the table may have, deletes by a filter in either mode, or upserts.
func (h *history) rival() {
	switch h.IntN(4) {
	case 0, 1:
		batches := h.changes(0)
		rows := h.reader(batches)
		h.do(func(ctx context.Context, tx *catalog.Tx) error { return tx.Append(ctx, rows(), nil) })
		for _, o := range slices.Concat(batches...) {
			h.held[h.keyOf(o)] = append(h.held[h.keyOf(o)], o)
		}
	case 2:
		from, mode := h.IntN(h.serial+1), []string{"copy-on-write", "merge-on-read"}[h.IntN(2)]
		serial := iceberg.Reference("serial")
		h.do(func(ctx context.Context, tx *catalog.Tx) error {
			require.NoError(h, tx.SetProperties(iceberg.Properties{"write.delete.mode": mode}))
			between := iceberg.NewAnd(iceberg.GreaterThanEqual(serial, int64(from)), iceberg.LessThan(serial, int64(from+40)))
			return tx.Delete(ctx, between, nil)
		})
		for key, rows := range h.held {
			h.held[key] = slices.DeleteFunc(rows, func(o order) bool { return from <= o.serial && o.serial < from+40 })
		}
	default:
		h.upsertBeside(func() {})
	}
}

func (h *history) alter() {
	n := h.IntN(6)
	if n == 5 && h.version < 3 {
		h.version++
		_, _, err := h.CommitTable(h.Context(), orders, nil, []table.Update{table.NewUpgradeFormatVersionUpdate(h.version)})
		require.NoError(h, err)
		return
	}
	h.serial++
	h.do(func(_ context.Context, tx *catalog.Tx) error {
		name := fmt.Sprint("n", h.serial)
		switch {
		case n == 0:
			was := h.idName
			h.idName = name
			return tx.UpdateSchema(true, false).RenameColumn([]string{was}, name).Commit()
		case n == 1 && !h.widened:
			h.widened = true
			wider := table.ColumnUpdate{FieldType: iceberg.Optional[iceberg.Type]{Val: types.Int64, Valid: true}}
			return tx.UpdateSchema(true, false).UpdateColumn([]string{h.idName}, wider).Commit()
		case n == 1:
			return tx.UpdateSchema(true, false).AddColumn([]string{name}, types.String, "", false, nil).MoveFirst([]string{name}).Commit()
		case len(h.partitions) > 0 && h.IntN(3) > 0:
			last := h.partitions[len(h.partitions)-1]
			h.partitions = h.partitions[:len(h.partitions)-1]
			return tx.UpdateSpec(true).RemoveField(last).Commit()
		case len(h.partitions) == 2:
			return nil
		}
		h.partitions = append(h.partitions, name)
		if len(h.partitions) == 1 == h.composite {
			return tx.UpdateSpec(true).AddField("region", iceberg.IdentityTransform{}, name).Commit()
		}
		return tx.UpdateSpec(true).AddField(h.idName, iceberg.BucketTransform{NumBuckets: 2 + h.IntN(3)}, name).Commit()
	})
}

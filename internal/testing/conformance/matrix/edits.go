package matrix

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// edit is a change to a row that is there. Only Transact makes one, so the row is still there when it applies.
type edit string

const (
	noEdit   edit = ""
	byFilter edit = "delete"
	byKey    edit = "delete the key"
	upsert   edit = "upsert its own id and" // which leaves two rows in one file, for a later edit to part
)

// Editor is the methods of catalog.Tx that edits use.
type Editor interface {
	Append(context.Context, array.RecordReader, iceberg.Properties) error
	Delete(context.Context, iceberg.BooleanExpression, iceberg.Properties) error
	DeleteKeys(context.Context, array.RecordReader) error
	Upsert(context.Context, array.RecordReader, ...string) error
}

// effect is what a call does to the rows, which are calls' ids.
type effect struct{ adds, removes ids }

func (c *call) effect() (e effect) {
	switch {
	case c.appends, c.target != 0 && c.edit == upsert:
		e.adds = e.adds.with(c.id)
	case c.target != 0:
		e.removes = e.removes.with(c.target)
	}
	return e
}

// rowsOf returns the rows that a table should have. No id is added twice, so the order of the calls does not matter.
func (r *round) rowsOf(v view) ids {
	var all effect
	for _, id := range changes(v).list() {
		all.adds, all.removes = all.adds|r.effects[id].adds, all.removes|r.effects[id].removes
	}
	return all.adds &^ all.removes
}

// aim picks the row that a call is to edit, and notes the call's effect before anyone can see it.
func (r *round) aim(c *call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.target = 0
	if rows := r.rowsOf(c.saw).list(); c.edit != noEdit && len(rows) > 0 {
		c.target = int(rows[c.id%len(rows)])
	}
	r.effects[c.id] = c.effect()
}

func (c *call) makeEdit(ctx context.Context, tx Editor) error {
	switch target := int64(c.target); {
	case target == 0:
		return nil
	case c.edit == byFilter:
		return tx.Delete(ctx, iceberg.EqualTo(iceberg.Reference("id"), target), nil)
	case c.edit == byKey:
		return tx.DeleteKeys(ctx, testkit.Reader(target))
	default:
		return tx.Upsert(ctx, testkit.Reader(int64(c.id), target), "id")
	}
}

package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	icebergformat "github.com/lakedial/lakedial/internal/format/iceberg"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/write/change"
)

// UpdateSchema starts a change of the schema, which its Commit stages. A stored name mapping follows it.
//
// A change that would leave the table unusable is refused, whatever allowIncompatibleChanges says: dropping a column that a partition spec,
// the sort order or the identifier needs, a clash of names, a type that is not a wider one, or a required column that a row lacks.
// The builder is iceberg-go's, so that refusal comes after its Commit: every later call returns it, and so does Transact.
func (tx *Tx) UpdateSchema(caseSensitive, allowIncompatibleChanges bool) *table.UpdateSchema {
	return table.NewUpdateSchema(tx.newEditor((*call).setSchema), caseSensitive, allowIncompatibleChanges)
}

// UpdateSpec starts a change of the partition spec, which its Commit stages. Files that the table has keep their spec.
// A transform that does not fit its column, or a name that clashes with a column's, is refused as in [Tx.UpdateSchema].
func (tx *Tx) UpdateSpec(caseSensitive bool) *table.UpdateSpec {
	return table.NewUpdateSpec(tx.newEditor((*call).setSpec), caseSensitive)
}

// editor is a transaction of iceberg-go's, on which one of its builders commits. It tells no one, so each call looks at the open ones.
type editor struct {
	*table.Transaction
	began table.Metadata
	stage func(c *call, began table.Metadata, updates []table.Update) error
}

// newEditor always returns one, since a builder has no error to give until its Commit. That fails if the Tx takes no more calls.
func (tx *Tx) newEditor(stage func(*call, table.Metadata, []table.Update) error) *table.Transaction {
	var e *editor
	err := tx.call(tx.ctx, "alter", func(c *call) error {
		e = &editor{c.view(metadata.Heads(c.meta), tx.base.FS).NewTransaction(), c.meta, stage}
		tx.editors = append(tx.editors, e)
		return nil
	})
	if err != nil {
		refusing := tx.base.NewTransaction()
		refusing.MarkCommitted()
		return refusing
	}
	return e.Transaction
}

// catchUp stages what builders have committed since the last call, and returns why the Tx takes no more calls, if it does not.
// A change that is refused here ends the Tx, since its Commit has said that it was staged.
func (tx *Tx) catchUp() error {
	for _, e := range slices.Clone(tx.editors) {
		if tx.refusal != nil {
			break
		}
		made, err := e.TableCommit()
		if err == nil && len(made.Updates) == 0 {
			continue
		}
		e.MarkCommitted()
		tx.editors = slices.DeleteFunc(tx.editors, func(other *editor) bool { return other == e })
		if err == nil {
			err = tx.run(tx.ctx, func(c *call) error { return e.stage(c, e.began, made.Updates) })
		}
		if err != nil {
			tx.refusal = tx.of.failedTo("alter", err)
		}
	}
	return tx.refusal
}

func (c *call) setSchema(began table.Metadata, updates []table.Update) error {
	if c.meta.CurrentSchema().ID != began.CurrentSchema().ID || c.meta.LastColumnID() != began.LastColumnID() {
		return invalid("the schema has changed since UpdateSchema was called; commit one builder before starting the next")
	}
	next := schemaAfter(began, updates)
	checked, err := c.table().SetSchema(c.tx.ctx, next, c.tx.of.branch)
	if err != nil {
		return err
	}
	if change.HasMapping(c.meta) {
		if err := c.remap(c.tx.ctx, next); err != nil {
			return err
		}
	}
	return c.apply(checked...)
}

// schemaAfter reads a builder's updates without applying them, which would refuse some in words that name no column.
func schemaAfter(began table.Metadata, updates []table.Update) *iceberg.Schema {
	next := began.CurrentSchema()
	for _, u := range updates {
		if add, ok := metadata.As(table.NewAddSchemaUpdate(nil), u); ok {
			next = add.Schema
		}
		set, ok := metadata.As(table.NewSetCurrentSchemaUpdate(0), u)
		for _, known := range began.Schemas() {
			if ok && known.ID == set.SchemaID {
				next = known
			}
		}
	}
	return next
}

// remap brings the name mapping up to a schema, or starts one.
func (c *call) remap(ctx context.Context, schema *iceberg.Schema) error {
	rewrite, updates, err := c.table().Remap(ctx, schema, c.tx.of.branch)
	if err != nil {
		return err
	}
	if err := c.stage(ctx, rewrite); err != nil {
		return err
	}
	return c.apply(updates...)
}

func (c *call) setSpec(began table.Metadata, updates []table.Update) error {
	if c.meta.DefaultPartitionSpec() != began.DefaultPartitionSpec() || len(c.meta.PartitionSpecs()) != len(began.PartitionSpecs()) {
		return invalid("the partition spec has changed since UpdateSpec was called; commit one builder before starting the next")
	}
	if err := c.apply(updates...); err != nil {
		return err
	}
	return change.CheckSpec(c.meta.PartitionSpec(), c.meta.CurrentSchema())
}

// ReplaceSortOrder sets the order that new files are written in. table.UnsortedSortOrder takes it away.
func (tx *Tx) ReplaceSortOrder(order table.SortOrder) error {
	return tx.call(tx.ctx, "alter", func(c *call) error {
		if err := change.CheckSortOrder(order, c.meta.CurrentSchema()); err != nil {
			return err
		}
		updates, err := c.workOut(metadata.Heads(c.meta), func(t *table.Transaction) error { return t.ReplaceSortOrder(order) })
		if err != nil {
			return err
		}
		return c.apply(updates...)
	})
}

// workOut returns the updates that one of iceberg-go's changes of metadata comes to.
func (c *call) workOut(meta table.Metadata, edit func(*table.Transaction) error) ([]table.Update, error) {
	t := c.view(meta, c.tx.base.FS).NewTransaction()
	if err := edit(t); err != nil {
		return nil, errs.Tag(iceberg.ErrInvalidArgument, err)
	}
	made, err := t.TableCommit()
	return made.Updates, err
}

// UpgradeFormatVersion raises the table's format version. No file is rewritten, and it cannot be lowered again.
func (tx *Tx) UpgradeFormatVersion(version int) error {
	return tx.call(tx.ctx, "upgrade", func(c *call) error { return c.apply(table.NewUpgradeFormatVersionUpdate(version)) })
}

// SetProperties sets properties of the table. It refuses a name mapping or a write.delete.mode that is malformed.
func (tx *Tx) SetProperties(props iceberg.Properties) error {
	return tx.call(tx.ctx, "set properties of", func(c *call) error {
		if _, err := change.CopiesOnWrite(props); err != nil {
			return err
		}
		if err := c.apply(table.NewSetPropertiesUpdate(maps.Clone(props))); err != nil {
			return err
		}
		if _, setsMapping := props[table.DefaultNameMappingKey]; !setsMapping {
			return nil
		}
		_, err := icebergformat.Newest(c.meta).Columns()
		return errs.Tag(iceberg.ErrInvalidArgument, err)
	})
}

// RemoveProperties removes properties of the table. One that is not set is passed over.
func (tx *Tx) RemoveProperties(keys []string) error {
	return tx.call(tx.ctx, "remove properties of", func(c *call) error {
		return c.apply(table.NewRemovePropertiesUpdate(slices.Clone(keys)))
	})
}

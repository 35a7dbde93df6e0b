package change

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// Every branch is read with the one current schema and the one name mapping. So a change of those must suit the rows of all branches,
// and a branch may not move to a snapshot from before such a change unless its rows suit it too.

// onOtherBranches runs a check on the head of each branch but one.
func (t Table) onOtherBranches(branch string, check func(Table) error) error {
	for name, ref := range t.Planning.Metadata.Refs() {
		if name == branch || ref.SnapshotRefType != table.BranchRef {
			continue
		}
		t.Snapshot = t.Planning.Metadata.SnapshotByID(ref.SnapshotID)
		if err := check(t); err != nil {
			return fmt.Errorf("on the branch %q: %w", name, err)
		}
	}
	return nil
}

// CheckHead refuses a snapshot as the head of a branch if the current schema would misread its rows.
func (t Table) CheckHead(ctx context.Context, head *table.Snapshot) error {
	schemas, current := t.Planning.Metadata.Schemas(), t.schema()
	at := slices.IndexFunc(schemas, func(s *iceberg.Schema) bool { return head.SchemaID != nil && s.ID == *head.SchemaID })
	if at < 0 || schemas[at].ID == current.ID {
		return nil
	}
	planning := *t.Planning
	planning.Metadata = underSchema{planning.Metadata, schemas[at]}
	t.Planning, t.Snapshot = &planning, head
	before, after := columnsOf(schemas[at]), columnsOf(current)
	if err := t.checkRequired(ctx, before, after); err != nil {
		return err
	}
	var reassigned []string
	for _, c := range after.all {
		old := before.byID[c.ID]
		if (old == nil || old.Name != c.Name) && hadName(schemas, c.Name, func(id int) bool { return id != c.ID }) {
			reassigned = append(reassigned, c.Name)
		}
	}
	if len(reassigned) == 0 || !HasMapping(planning.Metadata) {
		return nil
	}
	return t.checkNames(ctx, reassigned)
}

// underSchema is a table as if an earlier schema were still its current one.
type underSchema struct {
	table.Metadata
	schema *iceberg.Schema
}

func (u underSchema) CurrentSchema() *iceberg.Schema { return u.schema }

// hadName reports whether a field whose id passes a test has had a name.
func hadName(schemas []*iceberg.Schema, name string, is func(id int) bool) bool {
	return slices.ContainsFunc(schemas, func(s *iceberg.Schema) bool {
		return slices.ContainsFunc(columnsOf(s).all, func(c *column) bool { return c.Name == name && is(c.ID) })
	})
}

// checkNames refuses a snapshot with a file that goes by one of the names, which pass or have passed to other columns.
func (t Table) checkNames(ctx context.Context, names []string) error {
	tasks, err := t.goingByNames(ctx, names)
	if err != nil || len(tasks) == 0 {
		return err
	}
	return invalid("%s has no field ids, and one of the names %q would show its values in another column",
		tasks[0].File.FilePath(), names)
}

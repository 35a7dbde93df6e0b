package rest

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	icebergformat "github.com/lakedial/lakedial/internal/format/iceberg"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// planRequest also returns the schema whose names it uses. That is the snapshot's own, since the server's current one may have
// changed since the table was loaded, and a name would then prune by another column.
//
// It gives no number of rows as a hint: a server could count rows that the filter or a delete file then removes.
func planRequest(scan plan.Request) (icebergrest.PlanRequest, *iceberg.Schema) {
	body, schema := icebergrest.PlanRequest{SnapshotID: &scan.Snapshot.SnapshotID, CaseSensitive: new(true)}, scan.Schema
	if own, err := icebergformat.AtSnapshot(scan.Metadata, scan.Snapshot.SnapshotID); err == nil && scan.Snapshot.SchemaID != nil {
		body.UseSnapshotSchema, schema = true, own.Schema
	}
	wanted := scan.Schema
	if scan.Projection != nil {
		wanted = scan.Projection
	}
	for _, field := range wanted.Fields() {
		if name, ok := schema.FindColumnName(field.ID); ok {
			body.Select = append(body.Select, name)
		}
	}
	if scan.Filter != nil && !scan.Filter.IsTrue() {
		body.Filter = encodeFilter(scan.Filter, schema)
	}
	return body, schema
}

// encodeFilter returns nil for a filter that has no JSON form in the schema. The plan then prunes nothing, and the reader applies it.
func encodeFilter(filter *predicate.Expr, schema *iceberg.Schema) json.RawMessage {
	for leaf := range filter.Leaves() {
		if field, ok := schema.FindFieldByName(leaf.Name); !ok || field.ID != leaf.FieldID || !field.Type.Equals(leaf.Type) {
			return nil
		}
	}
	bound, err := iceberg.BindExpr(schema, filter.Unbound(), true) // which a timestamp needs, to be written
	if err != nil {
		return nil
	}
	text, _ := json.Marshal(bound)
	return text
}

// withoutResiduals leaves the whole filter to the reader, whose meaning of it is exact. A residual that tests any other column
// is more than what is left of the filter: the server means to hold rows back by it, and passing over that would show them.
func withoutResiduals(tasks []table.FileScanTask, scan plan.Request, schema *iceberg.Schema) ([]table.FileScanTask, error) {
	var filtered []int
	if scan.Filter != nil {
		filtered = scan.Filter.FieldIDs()
	}
	tasks = slices.DeleteFunc(tasks, func(t table.FileScanTask) bool { return t.Residual != nil && t.Residual.Op() == iceberg.OpFalse })
	var checked iceberg.BooleanExpression
	for i := range tasks {
		residual := tasks[i].Residual
		tasks[i].Residual = nil
		if residual == nil || checked != nil && residual.Equals(checked) {
			continue
		}
		bound, err := predicate.Bind(schema, residual, true)
		if err != nil {
			return nil, fmt.Errorf("the server's plan has a filter that cannot be used: %s", err.Error())
		}
		for leaf := range bound.Leaves() {
			if !slices.Contains(filtered, leaf.FieldID) {
				return nil, fmt.Errorf("the server's plan holds rows back by a filter of its own on %s, which is not supported", leaf.Name)
			}
		}
		checked = residual
	}
	return tasks, nil
}

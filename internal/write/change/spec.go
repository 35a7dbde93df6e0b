package change

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// CheckSpec refuses a partition spec that rows of the schema could not be written under, or that another engine would not load.
func CheckSpec(spec iceberg.PartitionSpec, schema *iceberg.Schema) error {
	found := columnsOf(schema)
	for _, field := range spec.Fields() {
		if err := found.checkPartitionField(field); err != nil {
			return err
		}
	}
	return nil
}

func (found columns) checkPartitionField(field iceberg.PartitionField) error {
	source := found.byID[field.SourceID()]
	if source == nil && isVoid(field) && field.SourceID() == 0 { // as iceberg-go marks a field whose column has gone
		return nil
	}
	if source == nil {
		return invalid("the partition field %s needs the column with the id %d", field.Name, field.SourceID())
	}
	if err := checkTransform(field.Transform, source); err != nil {
		return fmt.Errorf("the partition field %s: %w", field.Name, err)
	}
	_, isIdentity := field.Transform.(iceberg.IdentityTransform)
	for _, c := range found.all {
		if c.path == field.Name && (c != source || !isIdentity && !isVoid(field)) {
			return invalid("the partition field %s would have the name of a column, and not be that column's identity", field.Name)
		}
	}
	return nil
}

// CheckSortOrder refuses one that rows of the schema could not be sorted by.
func CheckSortOrder(order table.SortOrder, schema *iceberg.Schema) error {
	found := columnsOf(schema)
	for _, field := range order.Fields() {
		source := found.byID[field.SourceID()]
		if source == nil {
			return invalid("the table has no column with the id %d to sort by", field.SourceID())
		}
		if err := checkTransform(field.Transform, source); err != nil {
			return err
		}
	}
	return nil
}

func checkTransform(transform iceberg.Transform, source *column) error {
	if _, primitive := source.Type.(iceberg.PrimitiveType); !primitive || source.repeated {
		return invalid("the column %s is not a primitive, or is in a list or a map", source.path)
	}
	fits := transform != nil && transform.CanTransform(source.Type)
	switch transform := transform.(type) {
	case iceberg.BucketTransform:
		fits = fits && transform.NumBuckets > 0
	case iceberg.TruncateTransform:
		fits = fits && transform.Width > 0
	case iceberg.UnknownTransform:
		fits = false
	}
	if !fits {
		return invalid("the transform %s does not fit the %s column %s", transform, source.Type, source.path)
	}
	return nil
}

func isVoid(field iceberg.PartitionField) bool {
	_, void := field.Transform.(iceberg.VoidTransform)
	return void
}

// retireSpecs returns the update that removes the specs which a new schema breaks, or refuses the schema if one of them is in use.
// Java binds every spec of a table to the current schema, so even one that no file has would keep it from reading the table.
func (t Table) retireSpecs(ctx context.Context, before, after columns) ([]table.Update, error) {
	var retired []int
	for _, spec := range t.Planning.Metadata.PartitionSpecs() {
		flaw := newFlaw(spec, before, after)
		if flaw == nil {
			continue
		}
		if spec.ID() == t.Planning.Metadata.DefaultPartitionSpec() {
			return nil, flaw
		}
		used, err := t.usesSpec(ctx, spec.ID())
		if err != nil {
			return nil, err
		}
		if used {
			return nil, fmt.Errorf("%w; rewrite the files of the older spec %d, and expire their snapshots, first", flaw, spec.ID())
		}
		retired = append(retired, spec.ID())
	}
	if len(retired) == 0 {
		return nil, nil
	}
	return []table.Update{table.NewRemoveSpecUpdate(retired)}, nil
}

// newFlaw returns what is wrong with a spec under a new schema, and was not under the old one.
func newFlaw(spec iceberg.PartitionSpec, before, after columns) error {
	for _, field := range spec.Fields() {
		was, now := before.byID[field.SourceID()], after.byID[field.SourceID()]
		if was == nil || before.checkPartitionField(field) != nil && now != nil {
			continue
		}
		if now == nil {
			return invalid("the column %s cannot be dropped: the partition field %s needs it", was.path, field.Name)
		}
		if err := after.checkPartitionField(field); err != nil {
			return err
		}
		_, byTime := field.Transform.(iceberg.TimeTransform)
		if was.Type.Equals(iceberg.DateType{}) && !now.Type.Equals(was.Type) && !byTime && !isVoid(field) {
			return invalid("the column %s cannot become %s: the partition field %s would get other values", was.path, now.Type, field.Name)
		}
	}
	return nil
}

// usesSpec reports whether any snapshot has a manifest of a spec.
func (t Table) usesSpec(ctx context.Context, id int) (used bool, _ error) {
	var found sync.Once
	err := metadata.InParallel(ctx, t.FS, t.Planning.Metadata.Snapshots(), func(fs icebergio.IO, s table.Snapshot) error {
		list, err := s.Manifests(fs)
		if slices.ContainsFunc(list, func(m iceberg.ManifestFile) bool { return int(m.PartitionSpecID()) == id }) {
			found.Do(func() { used = true })
		}
		return err
	})
	return used, err
}

package datafile

import (
	"context"
	"errors"
	"io/fs"
	"reflect"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/read/column"
	"github.com/lakedial/lakedial/internal/read/parquet"
)

// Verify refuses iceberg-go's description of a Parquet file if the file has rows outside the bounds or the partition that it claims.
// That happens where milliseconds are taken for microseconds, and where null and "null" are taken for one partition.
// It reads the footer, and only of a file of which either may be true.
// A file that is not there, or that no scan could read, hides no row and passes.
func Verify(ctx context.Context, t Target, claimed iceberg.DataFile) error {
	claims := append(timeClaims(t, claimed), nullClaims(t, claimed)...)
	if len(claims) == 0 || claimed.FileFormat() != iceberg.ParquetFile {
		return nil
	}
	f, err := newForeign(ctx, t, claimed.FilePath())
	if err != nil {
		return err
	}
	footer, err := parquet.Describe(ctx, f.files, f.request)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, c := range claims {
		if stats := footer.Stats[c.source]; stats.Bounded && !c.holds(stats) {
			name, _ := f.schema.FindColumnName(c.source)
			return errs.Errorf(iceberg.ErrInvalidArgument,
				"%s has values of %s outside its bounds or its partition, which filters would miss",
				claimed.FilePath(), name)
		}
	}
	return nil
}

// claim is something that a description says of a column. It is held to statistics that show some value that is not null.
type claim struct {
	source int
	holds  func(column.Stats) bool
}

func timeClaims(t Target, f iceberg.DataFile) (claims []claim) {
	schema := t.Metadata.CurrentSchema()
	// bounded takes the sign that a value outside the bound has, when it is compared with it.
	bounded := func(bounds map[int][]byte, outside int) {
		for id, raw := range bounds {
			of, _ := schema.FindTypeByID(id)
			if bound, ok := predicate.Decode(of, raw); ok && hasUnit(of) {
				claims = append(claims, claim{id, func(s column.Stats) bool {
					return predicate.Integer.Compare(s.Lower, bound) != outside && predicate.Integer.Compare(s.Upper, bound) != outside
				}})
			}
		}
	}
	bounded(f.LowerBoundValues(), -1)
	bounded(f.UpperBoundValues(), 1)
	for _, field := range t.Metadata.PartitionSpecByID(int(f.SpecID())).Fields() {
		term, err := newTerm(field.SourceIDs, field.Transform, schema)
		value := reflect.ValueOf(f.Partition()[field.FieldID])
		if err == nil && hasUnit(term.sourceType) && value.CanInt() {
			claims = append(claims, claim{term.source, func(s column.Stats) bool {
				return term.apply(s.Lower).Int == value.Int() && term.apply(s.Upper).Int == value.Int()
			}})
		}
	}
	return claims
}

// nullClaims rests on this: every transform but void gives null for a null, and for nothing else.
func nullClaims(t Target, f iceberg.DataFile) (claims []claim) {
	for _, field := range t.Metadata.PartitionSpecByID(int(f.SpecID())).Fields() {
		term, err := newTerm(field.SourceIDs, field.Transform, t.Metadata.CurrentSchema())
		if value := f.Partition()[field.FieldID]; err == nil && term.apply != nil && (value == nil || value == "null") {
			claims = append(claims, claim{term.source, func(s column.Stats) bool { return value != nil && s.Nulls <= 0 }})
		}
	}
	return claims
}

func hasUnit(t iceberg.Type) bool {
	switch t.(type) {
	case iceberg.TimeType, iceberg.TimestampType, iceberg.TimestampTzType, iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return true
	}
	return false
}

package model

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/testing/handmade"
)

// SpellRows spells each row, and releases the reader. It also checks that each batch is valid Arrow, in iceberg-go's types for the fields.
func SpellRows(rows array.RecordReader, fields []iceberg.NestedField) (spelled []string, _ error) {
	defer rows.Release()
	want, err := table.SchemaToArrowSchema(iceberg.NewSchema(0, fields...), nil, false, false)
	if err != nil {
		return nil, err
	}
	if got := rows.Schema(); got.Fingerprint() != want.Fingerprint() || got.NumFields() != len(fields) {
		return nil, fmt.Errorf("the rows have %s, and should have %s", got, want)
	}
	for rows.Next() {
		if err := array.ValidateRecordFull(rows.RecordBatch()); err != nil {
			return nil, err
		}
		for _, row := range handmade.FromArrow(fields, rows.RecordBatch()) {
			spelled = append(spelled, Spell(row))
		}
	}
	return spelled, rows.Err()
}

// Compare fails unless got has the rows of want, which is sorted, or as many of them as a limit allows.
func Compare(got, want []string, limit int64) error {
	count, missing := len(want), slices.Clone(want)
	if limit > 0 {
		count = min(count, int(limit))
	}
	var extra []string
	for _, row := range got {
		if at, found := slices.BinarySearch(missing, row); found {
			missing = slices.Delete(missing, at, at+1)
		} else {
			extra = append(extra, row)
		}
	}
	if len(got) != count || len(extra) > 0 {
		return fmt.Errorf("wrong rows: %d, and not %d\nmissing: %v\nextra: %v", len(got), count, missing, extra)
	}
	return nil
}

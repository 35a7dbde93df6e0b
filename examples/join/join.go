package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/federation"
)

// side is a table, and which of its columns is the key.
type side struct {
	table   *table.Table
	columns []string
	key     int
}

func open(ctx context.Context, r *federation.Registry, name, key string) (s side, _ error) {
	c, id, err := r.Resolve(ctx, name)
	if err != nil {
		return s, err
	}
	if s.table, err = c.LoadTable(ctx, id); err != nil {
		return s, err
	}
	prefix := id[len(id)-1] + "."
	for _, field := range s.table.Schema().Fields() {
		s.columns = append(s.columns, prefix+field.Name)
	}
	if s.key = slices.Index(s.columns, prefix+key); s.key < 0 {
		return s, fmt.Errorf("%s has no column %q; it has %s", name, key, strings.Join(s.columns, ", "))
	}
	return s, nil
}

// keyType is the same for keys whose equal values have equal text.
func (s side) keyType() iceberg.Type {
	if t := s.table.Schema().Field(s.key).Type; !t.Equals(iceberg.PrimitiveTypes.Int32) {
		return t
	}
	return iceberg.PrimitiveTypes.Int64
}

// each passes on the rows that have a key, as text. A null is empty.
func (s side) each(ctx context.Context, visit func(row []string) error) error {
	_, batches, err := catalog.Scan(s.table).ToArrowRecords(ctx)
	if err != nil {
		return err
	}
	for batch, err := range batches {
		if err != nil {
			return err
		}
		for i := 0; i < int(batch.NumRows()) && err == nil; i++ {
			if batch.Column(s.key).IsNull(i) {
				continue
			}
			row := make([]string, batch.NumCols())
			for j, column := range batch.Columns() {
				if column.IsValid(i) {
					row[j] = strings.Clone(column.ValueStr(i)) // it outlives the batch
				}
			}
			err = visit(row)
		}
		batch.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

func join(ctx context.Context, left, right side, out io.Writer) error {
	if !left.keyType().Equals(right.keyType()) {
		return fmt.Errorf("%s (%s) cannot be compared with %s (%s)", left.columns[left.key], left.keyType(), right.columns[right.key],
			right.keyType())
	}
	byKey := map[string][][]string{}
	if err := right.each(ctx, func(row []string) error {
		byKey[row[right.key]] = append(byKey[row[right.key]], row)
		return nil
	}); err != nil {
		return err
	}
	w := csv.NewWriter(out)
	if err := w.Write(slices.Concat(left.columns, right.columns)); err != nil {
		return err
	}
	if err := left.each(ctx, func(row []string) error {
		for _, match := range byKey[row[left.key]] {
			if err := w.Write(slices.Concat(row, match)); err != nil {
				return err
			}
		}
		return nil
	}); err != nil {
		return err
	}
	w.Flush()
	return w.Error()
}

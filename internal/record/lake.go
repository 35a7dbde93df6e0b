package record

import (
	"context"
	"fmt"
	"maps"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/delta"
	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/hudi"
	"github.com/lakedial/lakedial/internal/props"
)

// lakeFormat reads a table from its own files. A record's columns and partitions are only a copy, and may be stale or absent.
type lakeFormat struct {
	describe   func(ctx context.Context, store *files.Store, location string) (*driver.Description, error)
	partitions func(ctx context.Context, store *files.Store, location string, filter iceberg.BooleanExpression) ([]driver.Partition, error)
}

var lakeFormats = map[driver.Format]lakeFormat{
	driver.Paimon: paimonFormat,
	driver.Delta:  {delta.Describe, delta.Partitions},
	driver.Hudi:   {hudi.Describe, hudi.Partitions},
}

// lakeLocation fails for a record that does not say where its files are.
func (t *Table) lakeLocation() (string, error) {
	if location := t.location(); location != "" {
		return location, nil
	}
	return "", fmt.Errorf("its record in the metastore has no location, so its %s files cannot be read", t.Format())
}

func (s *Store) describeLake(ctx context.Context, t *Table, format lakeFormat) (*driver.Description, error) {
	location, err := t.lakeLocation()
	if err != nil {
		return nil, err
	}
	d, err := format.describe(ctx, s.env.Files, location)
	if err != nil {
		return nil, err
	}
	if d.Format == driver.Hudi { // its files have no place for one
		d.Comment = t.Parameters["comment"]
	}
	own := d.Properties
	d.Hive, d.Properties = t.hiveInfo(), props.Hide(t.Parameters)
	maps.Copy(d.Properties, own)
	return d, nil
}

func (s *Store) lakePartitions(ctx context.Context, t *Table, format lakeFormat, filter iceberg.BooleanExpression) ([]driver.Partition, error) {
	location, err := t.lakeLocation()
	if err != nil {
		return nil, err
	}
	return format.partitions(ctx, s.env.Files, location, filter)
}

package metastore

import (
	"context"
	"fmt"
	"maps"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/delta"
	"github.com/lakedial/lakedial/internal/format/hudi"
)

// lakeFormat reads a table from its own files. A record's columns and partitions are only a copy, and may be stale or absent.
type lakeFormat struct {
	describe   func(ctx context.Context, store *fileio.FileSystem, location string) (*backend.Description, error)
	partitions func(ctx context.Context, store *fileio.FileSystem, location string, filter iceberg.BooleanExpression) ([]backend.Partition, error)
}

var lakeFormats = map[backend.Format]lakeFormat{
	backend.Paimon: paimonFormat,
	backend.Delta:  {delta.Describe, delta.Partitions},
	backend.Hudi:   {hudi.Describe, hudi.Partitions},
}

// lakeLocation fails for a record that does not say where its files are.
func (t *Table) lakeLocation() (string, error) {
	if location := t.location(); location != "" {
		return location, nil
	}
	return "", fmt.Errorf("its record in the metastore has no location, so its %s files cannot be read", t.Format())
}

func (s *Store) describeLake(ctx context.Context, t *Table, format lakeFormat) (*backend.Description, error) {
	location, err := t.lakeLocation()
	if err != nil {
		return nil, err
	}
	d, err := format.describe(ctx, s.env.Files, location)
	if err != nil {
		return nil, err
	}
	if d.Format == backend.Hudi { // its files have no place for one
		d.Comment = t.Parameters["comment"]
	}
	own := d.Properties
	d.Hive, d.Properties = t.hiveInfo(), config.Hide(t.Parameters)
	maps.Copy(d.Properties, own)
	return d, nil
}

func (s *Store) lakePartitions(ctx context.Context, t *Table, format lakeFormat, filter iceberg.BooleanExpression) ([]backend.Partition, error) {
	location, err := t.lakeLocation()
	if err != nil {
		return nil, err
	}
	return format.partitions(ctx, s.env.Files, location, filter)
}

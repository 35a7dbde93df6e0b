// Package hudi reads what a Hudi table's properties, timeline and folders say about the table. It reads no rows, and writes nothing.
package hudi

import (
	"cmp"
	"context"
	"strings"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format"
)

type table struct {
	store    *fileio.FileSystem
	location string
	tableConfig
	timeline
}

func open(ctx context.Context, store *fileio.FileSystem, location string) (t *table, err error) {
	t = &table{store: store, location: location}
	if t.tableConfig, err = readConfig(ctx, store, location); err == nil {
		t.timeline, err = readTimeline(ctx, store, t.timelineFolder)
	}
	return t, err
}

// Open is the format.Format of Hudi.
func Open(ctx context.Context, source format.Source) (format.Snapshot, error) {
	return open(ctx, source.Files, source.Location)
}

func (t *table) Describe(ctx context.Context) (d *lake.TableInfo, err error) {
	d = &lake.TableInfo{
		Entry: lake.Entry{Format: lake.FormatHudi}, Location: t.location, Properties: config.Hide(t.values), PrimaryKeys: t.list("hoodie.table.recordkey.fields"),
		Hudi: &lake.HudiInfo{
			Type: cmp.Or(t.get("hoodie.table.type"), "COPY_ON_WRITE"), TableVersion: t.version,
			OrderingKeys:   t.list("hoodie.table.ordering.fields", "hoodie.table.precombine.field"),
			BaseFileFormat: strings.ToLower(cmp.Or(t.get("hoodie.table.base.file.format", "hoodie.table.ro.file.format"), "parquet")),
		},
	}
	if len(t.completed) > 0 {
		d.Hudi.Instant, d.Hudi.Action = t.completed[0].requested, t.completed[0].action
	}
	for _, key := range t.partitionKeys() {
		d.PartitionKeys = append(d.PartitionKeys, key.name)
	}
	if d.Schema, d.RawTypes, err = t.schema(ctx); err != nil {
		return nil, err
	}
	return d, nil
}

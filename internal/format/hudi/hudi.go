// Package hudi reads what a Hudi table's properties, timeline and folders say about the table. It reads no rows, and writes nothing.
package hudi

import (
	"cmp"
	"context"
	"strings"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/fileio"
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

// Describe describes the table at location, as of its latest completed instant.
func Describe(ctx context.Context, store *fileio.FileSystem, location string) (*backend.Description, error) {
	t, err := open(ctx, store, location)
	if err != nil {
		return nil, err
	}
	return t.describe(ctx)
}

func (t *table) describe(ctx context.Context) (d *backend.Description, err error) {
	d = &backend.Description{
		Format: backend.Hudi, Location: t.location, Properties: config.Hide(t.values), PrimaryKeys: t.list("hoodie.table.recordkey.fields"),
		Hudi: &backend.HudiInfo{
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

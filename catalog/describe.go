package catalog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/ttlcache"
	"github.com/lakedial/lakedial/internal/base/cache"
)

// TableInfo describes an entry of any format.
type TableInfo struct {
	Entry
	Location string
	// Schema includes the columns that the table is partitioned by.
	Schema *iceberg.Schema
	// RawTypes has the table's own spelling of the type of each of the schema's columns, unless it is Iceberg's.
	// A type that Iceberg lacks, such as a union, is unknown in the schema.
	RawTypes []string
	// PartitionKeys are the names under which ListPartitions gives values. An Iceberg table's are the
	// fields of its current spec, such as ts_day for day(ts).
	PartitionKeys []string
	// PrimaryKeys are the columns that identify a row.
	PrimaryKeys []string
	Comment     string
	// Properties has its secrets hidden for a Paimon, Hudi or Delta table.
	Properties map[string]string
	// MetadataLocation is the current metadata file of an Iceberg table or view.
	MetadataLocation string
	// Version is the id of the current snapshot, a Delta table's version, or the id of a view's current version.
	// It is nil if there is none.
	Version *int64
	// ViewText is a view's query, in the first dialect that it has.
	ViewText string
	// FS reads the table's files, with the credentials that its catalog vends, if any. It is nil if there is no Location.
	FS table.FSysF `json:"-"`

	// Hive is set for an entry that is not Iceberg's, if a Hive-style metastore has its record and the catalog's type is not paimon.
	Hive *HiveInfo
	// Each of these is set for a table of that format.
	Paimon *PaimonInfo
	Delta  *DeltaInfo
	Hudi   *HudiInfo
}

func (c *client) DescribeTable(ctx context.Context, id Identifier) (info *TableInfo, _ error) {
	err := c.read(ctx, operation{"DescribeTable", "describe"}, id, func(ctx context.Context) error {
		key, err := c.existingKey(ctx, id, backend.IcebergTable)
		if err != nil {
			return err
		}
		store := c.files.ReadOnly()
		switch d, err := c.backend.Describe(ctx, key, func() (ttlcache.Description, error) { return c.describe(ctx, key) }); {
		case err != nil:
			return err
		case d.Table != nil:
			info, store = describeIceberg(d.Table), d.Table.Files.ReadOnly()
		case d.View != nil:
			info = describeView(d.View)
		default:
			info, store = describeForeign(d.Foreign, key), cmp.Or(d.Foreign.Access, store).ReadOnly()
		}
		if info.Location != "" {
			info.FS = store.IO
		}
		info.Identifier = slices.Clone(id)
		return info.renameColumns(c.names.Columns(key))
	})
	if err != nil {
		return nil, err
	}
	return info, nil
}

func (c *client) describe(ctx context.Context, key backend.Key) (d ttlcache.Description, err error) {
	if c.backend.KeepsDescriptions() { // an answer that is old already would be kept for longer than either cache allows
		ctx = cache.Asking(ctx)
	}
	if d.Table, err = c.backend.LoadTable(ctx, key); !errors.Is(err, ErrNoSuchTable) {
		return d, err
	}
	missing := err
	if c.foreign != nil {
		if d.Foreign, err = c.foreign.Describe(ctx, key); err != nil || d.Foreign != nil {
			return d, err
		}
	}
	if !c.Supports(FeatureViews) {
		return d, missing
	}
	if d.View, err = c.backend.LoadView(ctx, key); errors.Is(err, ErrNoSuchView) || errors.Is(err, errors.ErrUnsupported) {
		return d, missing
	}
	return d, err
}

// describeForeign shares nothing with d, which may be cached.
func describeForeign(d *backend.Description, key backend.Key) *TableInfo {
	info := &TableInfo{
		Entry: Entry{Format: publicFormat(d.Format)}, Location: d.Location, Comment: d.Comment, ViewText: d.ViewText,
		Schema: iceberg.NewSchema(d.Schema.ID, d.Schema.Fields()...), RawTypes: slices.Clone(d.RawTypes),
		PartitionKeys: slices.Clone(d.PartitionKeys), PrimaryKeys: slices.Clone(d.PrimaryKeys), Properties: maps.Clone(d.Properties),
		Hive: hiveInfo(d.Hive), Paimon: paimonInfo(d.Paimon, key), Delta: deltaInfo(d.Delta), Hudi: hudiInfo(d.Hudi),
	}
	if d.Version != nil {
		info.Version = new(*d.Version)
	}
	return info
}

func describeIceberg(t *backend.Table) *TableInfo {
	meta := t.Metadata
	info := &TableInfo{Entry: Entry{Format: FormatIceberg}, Location: meta.Location(), Schema: meta.CurrentSchema(),
		Comment: meta.Properties()["comment"], Properties: maps.Clone(meta.Properties()), MetadataLocation: t.Location}
	for _, field := range partitionFields(meta.PartitionSpec()) {
		info.PartitionKeys = append(info.PartitionKeys, field.Name)
	}
	for _, id := range info.Schema.IdentifierFieldIDs {
		if name, ok := info.Schema.FindColumnName(id); ok {
			info.PrimaryKeys = append(info.PrimaryKeys, name)
		}
	}
	if s := meta.CurrentSnapshot(); s != nil {
		info.Version = new(s.SnapshotID)
	}
	return info
}

func describeView(v *backend.View) *TableInfo {
	meta := v.Metadata
	info := &TableInfo{Entry: Entry{Format: FormatView}, Location: meta.Location(), Schema: meta.CurrentSchema(),
		Comment: meta.Properties()["comment"], Properties: maps.Clone(meta.Properties()), MetadataLocation: v.Location, Version: new(meta.CurrentVersionID())}
	if queries := meta.CurrentVersion().Representations; len(queries) > 0 {
		info.ViewText = queries[0].Sql
	}
	return info
}

// renameColumns gives the top-level columns their shown names.
func (info *TableInfo) renameColumns(shown func(string) (string, error)) error {
	fields, renamed := info.Schema.Fields(), map[string]string{}
	for i, field := range fields {
		name, err := shown(field.Name)
		if err != nil {
			return err
		}
		if name != field.Name {
			fields[i].Name, renamed[field.Name] = name, name
		}
	}
	if len(renamed) == 0 {
		return nil
	}
	info.Schema = iceberg.NewSchemaWithIdentifiers(info.Schema.ID, info.Schema.IdentifierFieldIDs, fields...)
	for _, keys := range [][]string{info.PartitionKeys, info.PrimaryKeys} {
		for i, key := range keys {
			if name, ok := renamed[key]; ok {
				keys[i] = name
			}
		}
	}
	return nil
}

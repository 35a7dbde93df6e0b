package catalog

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/backend"
)

// StorageFormat is how the files of a Hive table or partition are read.
type StorageFormat struct {
	// FileFormat is parquet, orc, avro, text, csv, json, sequence or rcfile. It is empty for other classes.
	FileFormat string
	// These are Java classes. For a new table, each that is empty follows from FileFormat.
	InputFormat, OutputFormat, SerDe string
	SerDeProperties                  map[string]string
}

// Buckets is how a Hive table spreads its rows over files. Count is 0 if it does not.
// Spark hashes otherwise than Hive: a table with [HiveInfo.SparkSchema] may be bucketed its way.
type Buckets struct {
	Count                int
	Columns, SortColumns []string
}

// ExternalTable defines a Hive table whose files the metastore does not own.
type ExternalTable struct {
	// Schema includes the columns that the table is partitioned by. Hive puts them last.
	Schema        *iceberg.Schema
	PartitionKeys []string
	// Location is by default a folder in the namespace's.
	Location   string
	Storage    StorageFormat
	Properties map[string]string
}

// File is a data file of a Hive table.
type File struct {
	Location string
	Bytes    int64
	Modified time.Time
}

// hiveKey translates the identifier of a Hive table that should exist.
func (c *client) hiveKey(ctx context.Context, id Identifier) (backend.Key, error) {
	if err := c.require(ctx, FeatureHiveTables); err != nil {
		return backend.Key{}, err
	}
	return c.existingKey(ctx, id, backend.HiveTable)
}

func (c *client) ListFiles(ctx context.Context, id Identifier, partition string) iter.Seq2[File, error] {
	return stream(ctx, c, operation{"ListFiles", "list files of"}, id, func(ctx context.Context, emit func(File) bool) error {
		key, err := c.hiveKey(ctx, id)
		if err != nil {
			return err
		}
		for file, err := range c.hive.Files(ctx, key, partition) {
			if err != nil || !emit(File(file)) {
				return err
			}
		}
		return nil
	})
}

func (c *client) CreateExternalTable(ctx context.Context, id Identifier, t ExternalTable) error {
	return c.write(ctx, operation{"CreateExternalTable", "create external table"}, id, func(ctx context.Context) error {
		if err := c.require(ctx, FeatureHiveTables); err != nil {
			return err
		}
		if t.Schema == nil {
			return fmt.Errorf("%w: the schema is nil", iceberg.ErrInvalidArgument)
		}
		key, err := c.newKey(ctx, id)
		if err != nil {
			return err
		}
		return c.hive.CreateExternal(ctx, key, backend.Description{Schema: t.Schema, PartitionKeys: t.PartitionKeys, Location: t.Location, Properties: t.Properties,
			Hive: &backend.HiveInfo{Storage: backend.StorageFormat(t.Storage)}})
	})
}

func (c *client) DropExternalTable(ctx context.Context, id Identifier) error {
	return c.changeEntry(ctx, operation{"DropExternalTable", "drop external table"}, id, backend.HiveTable, FeatureHiveTables, func(ctx context.Context, key backend.Key) error { return c.hive.DropExternal(ctx, key) })
}

func (c *client) AddPartitions(ctx context.Context, id Identifier, partitions ...Partition) error {
	given := make([]backend.Partition, len(partitions))
	for i, p := range partitions {
		given[i].Location = p.Location
		for _, v := range p.Values {
			given[i].Values = append(given[i].Values, backend.PartitionValue(v))
		}
	}
	return c.changeEntry(ctx, operation{"AddPartitions", "add partitions to"}, id, backend.HiveTable, FeatureHiveTables, func(ctx context.Context, key backend.Key) error { return c.hive.AddPartitions(ctx, key, given) })
}

func (c *client) DropPartition(ctx context.Context, id Identifier, name string) error {
	return c.changeEntry(ctx, operation{"DropPartition", "drop a partition of"}, id, backend.HiveTable, FeatureHiveTables, func(ctx context.Context, key backend.Key) error { return c.hive.DropPartition(ctx, key, name) })
}

func storageFormat(s backend.StorageFormat) StorageFormat {
	s.SerDeProperties = maps.Clone(s.SerDeProperties)
	return StorageFormat(s)
}

func hiveInfo(d *backend.HiveInfo) *HiveInfo {
	if d == nil {
		return nil
	}
	return &HiveInfo{Storage: storageFormat(d.Storage), Rows: d.Rows, Files: d.Files, Bytes: d.Bytes,
		Buckets: Buckets{d.Buckets.Count, slices.Clone(d.Buckets.Columns), slices.Clone(d.Buckets.SortColumns)},
		Owner:   d.Owner, External: d.External, Transactional: d.Transactional, SparkSchema: d.SparkSchema}
}

// HiveInfo is what a metastore's record says of an entry that is not Iceberg's.
type HiveInfo struct {
	Storage StorageFormat
	Buckets Buckets
	// Rows, Files and Bytes are the last statistics that an engine stored. Each is -1 if there is none.
	Rows, Files, Bytes      int64
	Owner                   string
	External, Transactional bool
	// SparkSchema is Spark's own schema in JSON, if Spark made the table.
	SparkSchema string
}

package backend

import (
	"context"
	"iter"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/fileio"
)

// The formats that only a Foreign backend holds.
const (
	HiveTable    Format = "hive"
	OtherView    Format = "view of another engine"
	OtherIceberg Format = "iceberg, which only the server's Iceberg REST endpoint loads"
	Paimon       Format = "paimon"
	Hudi         Format = "hudi"
	Delta        Format = "delta"
	Relational   Format = "relational"
)

// Public is the format as callers are told it.
func (f Format) Public() Format {
	switch f {
	case OtherView:
		return IcebergView
	case OtherIceberg:
		return IcebergTable
	}
	return f
}

// Foreign is a Store that holds tables which are not Iceberg's. The catalog package documents its verbs and types.
type Foreign interface {
	// Describe returns nil for an entry that is missing, or is Iceberg's.
	Describe(ctx context.Context, key Key) (*Description, error)
	Partitions(ctx context.Context, key Key, filter iceberg.BooleanExpression) iter.Seq2[Partition, error]
}

// HiveTables is a Foreign store that holds Hive's own tables.
type HiveTables interface {
	Files(ctx context.Context, key Key, partition string) iter.Seq2[File, error]
	CreateExternal(ctx context.Context, key Key, d Description) error
	DropExternal(ctx context.Context, key Key) error
	AddPartitions(ctx context.Context, key Key, partitions []Partition) error
	DropPartition(ctx context.Context, key Key, name string) error
}

// Description is a table that is not Iceberg's.
type Description struct {
	Format                      Format
	Location, Comment, ViewText string
	Schema                      *iceberg.Schema
	RawTypes                    []string
	PartitionKeys, PrimaryKeys  []string
	Properties                  map[string]string
	Version                     *int64
	// Access is nil unless the table's files are reached otherwise than through the catalog's storage.
	Access *fileio.FileSystem

	Hive   *HiveInfo
	Paimon *PaimonInfo
	Delta  *DeltaInfo
	Hudi   *HudiInfo
}

// HiveInfo is catalog.HiveInfo.
type HiveInfo struct {
	Storage                 StorageFormat
	Buckets                 Buckets
	Rows, Files, Bytes      int64
	Owner                   string
	External, Transactional bool
	SparkSchema             string
}

// StorageFormat is catalog.StorageFormat.
type StorageFormat struct {
	FileFormat                       string
	InputFormat, OutputFormat, SerDe string
	SerDeProperties                  map[string]string
}

// Buckets is catalog.Buckets.
type Buckets struct {
	Count                int
	Columns, SortColumns []string
}

// Partition is catalog.Partition.
type Partition struct {
	Name, Location     string
	Values             []PartitionValue
	Rows, Files, Bytes int64
	Storage            StorageFormat
}

// PartitionValue is catalog.PartitionValue.
type PartitionValue struct {
	Key, Value string
	Null       bool
}

// File is catalog.File.
type File struct {
	Location string
	Bytes    int64
	Modified time.Time
}

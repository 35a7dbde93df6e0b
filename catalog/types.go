package catalog

import (
	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/base/cache"
	"github.com/lakedial/lakedial/internal/core"
)

// These describe tables. Package lake defines them, and documents their fields.
type (
	// Format is the kind of an entry.
	Format = lake.Format
	// Entry is a table of any format, or a view.
	Entry = lake.Entry
	// TableInfo describes an entry of any format.
	TableInfo = lake.TableInfo
	// Partition is the files of a table that share their partition values.
	Partition = lake.Partition
	// PartitionValue is a partition's value for one key.
	PartitionValue = lake.PartitionValue
	// HiveInfo is what a metastore's record says of an entry that is not Iceberg's.
	HiveInfo = lake.HiveInfo
	// StorageFormat is how the files of a Hive table or partition are read.
	StorageFormat = lake.StorageFormat
	// Buckets is how a Hive table spreads its rows over files.
	Buckets = lake.Buckets
	// ExternalTable defines a Hive table whose files the metastore does not own.
	ExternalTable = lake.ExternalTable
	// File is a data file of a Hive table.
	File = lake.File
	// DeltaInfo is what a Delta table's log says beyond [TableInfo].
	DeltaInfo = lake.DeltaInfo
	// HudiInfo is what a Hudi table's properties and timeline say beyond [TableInfo].
	HudiInfo = lake.HudiInfo
	// PaimonInfo is what a Paimon table says of itself beyond [TableInfo].
	PaimonInfo = lake.PaimonInfo
	// PaimonSnapshot is one commit of a Paimon table.
	PaimonSnapshot = lake.PaimonSnapshot
	// Publication is where a Paimon table publishes Iceberg metadata.
	Publication = lake.Publication
)

// The formats. FormatRelational is a database's own table, and FormatView is Iceberg's view or another engine's.
const (
	FormatIceberg    = lake.FormatIceberg
	FormatHive       = lake.FormatHive
	FormatPaimon     = lake.FormatPaimon
	FormatHudi       = lake.FormatHudi
	FormatDelta      = lake.FormatDelta
	FormatRelational = lake.FormatRelational
	FormatView       = lake.FormatView
)

type (
	// Summary is what a block asks for: its Family and Backend, the Stores that it configures, its Unused keys, and its
	// Properties with secrets hidden.
	Summary = core.Summary
	// CommitEvent is what a hook of [WithCommitHook] is told: the table's Identifier, and Err, which is nil if the change applied.
	// Metadata and MetadataLocation are then its new state, unless the backend does not report that of a commit to several tables.
	CommitEvent = core.CommitEvent
	// CacheStats describes one of a catalog's caches, whose Name is table, view, manifest, schema, partition or file.
	// It counts the Hits and Misses since the catalog opened, and the Entries and the Bytes that they are reckoned to take.
	// MaxBytes is 0 for a cache that is off.
	CacheStats = cache.Stats
	// Feature is something that not every catalog can do.
	Feature = core.Feature
)

// The features. Those from FeatureWrite on are off in a read-only catalog.
const (
	FeatureNestedNamespaces    = core.FeatureNestedNamespaces
	FeatureNamespaceProperties = core.FeatureNamespaceProperties
	FeatureViews               = core.FeatureViews
	FeatureHiveTables          = core.FeatureHiveTables
	FeatureWrite               = core.FeatureWrite
	FeatureRename              = core.FeatureRename
	FeatureRegister            = core.FeatureRegister
	FeatureDrop                = core.FeatureDrop
	FeaturePurge               = core.FeaturePurge
	FeatureStagedCreate        = core.FeatureStagedCreate
	FeatureMultiTableCommit    = core.FeatureMultiTableCommit
)

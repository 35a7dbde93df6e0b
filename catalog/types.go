package catalog

import (
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/base/cache"
	"github.com/lakedial/lakedial/internal/base/errs"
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
	// CacheStats describes one of a catalog's caches, whose Name is table, view, manifest, schema, partition, file or key.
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

// These are iceberg-go's own values, so code that was written for its catalogs keeps working.
var (
	// ErrNoSuchTable means that there is no Iceberg table of that name.
	ErrNoSuchTable = ice.ErrNoSuchTable
	// ErrNoSuchView means that there is no Iceberg view of that name.
	ErrNoSuchView = ice.ErrNoSuchView
	// ErrNoSuchNamespace means that the namespace does not exist.
	ErrNoSuchNamespace = ice.ErrNoSuchNamespace
	// ErrTableAlreadyExists means that the name is taken.
	ErrTableAlreadyExists = ice.ErrTableAlreadyExists
	// ErrViewAlreadyExists means that the name is taken.
	ErrViewAlreadyExists = ice.ErrViewAlreadyExists
	// ErrNamespaceAlreadyExists means that the namespace exists.
	ErrNamespaceAlreadyExists = ice.ErrNamespaceAlreadyExists
	// ErrNamespaceNotEmpty means that the namespace still holds something.
	ErrNamespaceNotEmpty = ice.ErrNamespaceNotEmpty
	// ErrInvalidIdentifier means that a name is malformed, ambiguous, or not one that the backend can hold.
	ErrInvalidIdentifier = ice.ErrInvalidIdentifier
	// ErrCommitFailed means that another writer got in first. The change did not apply, and may be worked out again.
	ErrCommitFailed = table.ErrCommitFailed
)

// Match these with errors.Is. What a backend cannot do matches errors.ErrUnsupported, and errors.As reaches
// the error of the backend's own client.
var (
	// ErrCommitStateUnknown means that a change may have applied, or may yet. Nothing was deleted. Look at
	// the catalog before sending it again. It never matches ErrCommitFailed or ErrUnavailable.
	ErrCommitStateUnknown = errs.ErrCommitStateUnknown
	// ErrFilesLeft means that PurgeTable dropped the table, and could not delete all of its files.
	ErrFilesLeft = errs.ErrFilesLeft
	// ErrInvalidConfig means that a property or a statement is missing or malformed, or that an import is missing.
	ErrInvalidConfig = errs.ErrInvalidConfig
	// ErrUnauthenticated means that the backend or the storage did not accept the identity.
	ErrUnauthenticated = errs.ErrUnauthenticated
	// ErrPermissionDenied means that the identity may not do what was asked.
	ErrPermissionDenied = errs.ErrPermissionDenied
	// ErrUnavailable means that the backend or the storage could not be reached, or failed. Nothing changed.
	ErrUnavailable = errs.ErrUnavailable
	// ErrReadOnly means that the catalog or the table takes no changes.
	ErrReadOnly = errs.ErrReadOnly
	// ErrNoSuchPartition means that a Hive table has no partition of that name.
	ErrNoSuchPartition = errs.ErrNoSuchPartition
	// ErrClosed means that Close has been called.
	ErrClosed = errs.ErrClosed
)

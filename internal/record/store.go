package record

import (
	"context"
	"errors"
	"iter"
	"path"
	"path/filepath"

	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/paimon"
	"github.com/lakedial/lakedial/internal/props"
)

var (
	// Keys must be bound by a driver that uses this package.
	Keys = props.NewGroup("Hive-style metastores: records").Ignoring("get_schema_from_table", "hive.staging_dir", "hive.ignore_absent_partitions",
		"hive.enable_hms_events_incremental_sync", "hive.hms_events_batch_size_per_rpc")

	maxValueKey = Keys.Int(props.Key{Name: "iceberg.hive.table-property-max-size", Default: "32672",
		Help: "The longest schema, spec or summary to copy into an Iceberg table's record. 0 copies none."}, 0)
	keepStatsKey  = Keys.Bool(props.Key{Name: "iceberg.hive.keep.stats", Default: "false", Help: "Leave Hive's column statistics marked accurate after a commit."})
	hiveEngineKey = Keys.Bool(props.Key{Name: "iceberg.engine.hive.enabled", Default: "false",
		Help: "Name Iceberg's Hive classes in a record, so that Hive can read the table. The table property engine.hive.enabled takes precedence."})
	recursiveKey = Keys.Bool(props.Key{Name: "hive.recursive_directories", Default: "true", Help: "ListFiles also lists a partition's subfolders."})
	hudiSyncKey  = Keys.Bool(props.Key{Name: "hudi.use_hive_sync_partition", Aliases: []string{"use_hive_sync_partition"}, Default: "false",
		Help: "List a Hudi table's partitions from the metastore, where its writer syncs them, and not from its folders."})
)

// Config is what the properties say.
type Config struct {
	User                             string
	MaxValue                         int
	KeepStats, HiveEngine, Recursive bool
	HudiSync                         bool
}

// Configure reads Keys. user owns what is created.
func Configure(b *props.Block, user string) Config {
	return Config{user, maxValueKey.Get(b), keepStatsKey.Get(b), hiveEngineKey.Get(b), recursiveKey.Get(b), hudiSyncKey.Get(b)}
}

// Warehouse reads the block's. A path that only this process could resolve must not reach a shared catalog.
func Warehouse(b *props.Block) (string, error) {
	given := driver.WarehouseKey.Get(b)
	if l, err := files.Parse(given); err != nil || l.Scheme != "" || path.IsAbs(given) || filepath.IsAbs(given) {
		return given, nil //nolint:nilerr // the storage reports a malformed location
	}
	return "", props.Invalid("%s must be a location such as s3://bucket/path, or an absolute path; a table bucket's ARN is for iceberg.catalog.type=s3tables, and its Glue catalog's id for glue.id", driver.WarehouseKey.Name)
}

// Store is a driver.Store of tables of any format.
type Store struct {
	driver.Service
	metastore Metastore
	config    Config
	env       driver.Env
	// altering is held while a database is read and written back, which no metastore makes conditional.
	altering chan struct{}
}

var _ interface {
	driver.Store
	driver.Foreign
	driver.HiveStore
	driver.Publisher
} = (*Store)(nil)

// NewStore returns the store of a metastore.
func NewStore(m Metastore, config Config, env driver.Env) *Store {
	return &Store{m, m, config, env, make(chan struct{}, 1)}
}

// Limits is what the metastore can hold.
func (s *Store) Limits() Limits { return s.metastore.Limits() }

// record returns nil if there is none, as under a namespace of several levels.
func (s *Store) record(ctx context.Context, key driver.Key) (*Table, error) {
	if len(key.Namespace) != 1 {
		return nil, nil
	}
	return s.metastore.Table(ctx, key.Namespace[0], key.Name)
}

// List implements driver.Store.
func (s *Store) List(ctx context.Context, ns driver.Namespace) iter.Seq2[driver.Entry, error] {
	return s.list(ctx, ns, func(*Table) bool { return true })
}

func (s *Store) list(ctx context.Context, ns driver.Namespace, show func(*Table) bool) iter.Seq2[driver.Entry, error] {
	return func(yield func(driver.Entry, error) bool) {
		db, err := s.database(ctx, ns)
		if err != nil {
			yield(driver.Entry{}, err)
			return
		}
		for t, err := range s.metastore.Tables(ctx, db.Name) {
			if err != nil {
				yield(driver.Entry{}, err)
				return
			}
			// Paimon copies a table's options into its record, which saves reading the files of every one.
			entry := driver.Entry{Name: t.Name, Format: t.Format(), Pointer: t.Pointer(), MayPublish: t.Format() == driver.Paimon && paimon.Publishes(t.Parameters)}
			if show(t) && !yield(entry, nil) {
				return
			}
		}
	}
}

// Get implements driver.Store.
func (s *Store) Get(ctx context.Context, key driver.Key) (driver.Pointer, error) {
	t, err := s.record(ctx, key)
	return t.Pointer(), err
}

// change runs edit if the entry is still as base saw it.
func (s *Store) change(ctx context.Context, key driver.Key, base driver.Pointer, edit func(*Table) (*Table, error)) error {
	if len(key.Namespace) != 1 {
		return driver.Refused(ice.ErrNoSuchNamespace)
	}
	return s.metastore.Change(ctx, key.Namespace[0], key.Name, func(current *Table) (*Table, error) {
		if current.Pointer() != base {
			return nil, driver.ErrConflict
		}
		if current != nil && current.isPaimon() {
			return nil, driver.Refused(errPaimonRecord)
		}
		next, err := edit(current)
		return next, driver.Refused(err)
	})
}

// Swap implements driver.Store.
func (s *Store) Swap(ctx context.Context, key driver.Key, base driver.Pointer, next driver.Revision) error {
	return s.change(ctx, key, base, func(current *Table) (*Table, error) { return s.revised(key, current, next) })
}

// Rename implements driver.Store.
func (s *Store) Rename(ctx context.Context, from, to driver.Key, base driver.Pointer) error {
	return s.change(ctx, from, base, func(current *Table) (*Table, error) {
		if !current.IsView() && !current.isExternal() {
			return nil, fault.Errorf(errors.ErrUnsupported, "the metastore manages this table, and would move its folder away from under its metadata")
		}
		renamed := *current
		renamed.Database, renamed.Name = to.Namespace[0], to.Name
		return &renamed, nil
	})
}

// Drop implements driver.Store.
func (s *Store) Drop(ctx context.Context, key driver.Key, base driver.Pointer) error {
	return s.change(ctx, key, base, func(*Table) (*Table, error) { return nil, nil })
}

// settled reports the result of a change that the engine does not look into.
func settled(err error) error {
	if err == nil || errors.Is(err, driver.ErrRefused) || errors.Is(err, fault.ErrCommitStateUnknown) {
		return err
	}
	if errors.Is(err, driver.ErrConflict) {
		return fault.Mark(table.ErrCommitFailed, err)
	}
	return fault.Unknown(err)
}

package hms

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync/atomic"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/record"
)

// metastore is a record.Metastore.
type metastore struct {
	*pool
	env   driver.Env
	turns turns

	legacy        atomic.Bool // it lacks the calls that came with Hive 2.3
	checksPointer atomic.Pointer[bool]
}

func open(c config, env driver.Env) (*metastore, error) {
	p, err := newPool(c, env.HTTPClient)
	return &metastore{pool: p, env: env, turns: turns{taken: map[string]chan struct{}{}}}, err
}

// Connect implements driver.Service.
func (m *metastore) Connect(context.Context) error { return nil }

// Features implements driver.Service.
func (m *metastore) Features() driver.Features {
	return driver.Features{NamespaceProperties: true, Views: true, Rename: true, Register: true, Drop: true, Purge: true, StagedCreate: true}
}

// Ping implements driver.Service.
func (m *metastore) Ping(ctx context.Context) error {
	_, err := ask[[]string](ctx, m.pool, getDatabases, one[string]{m.qualified("default")})
	return err
}

// Close implements driver.Service.
func (m *metastore) Close() error {
	m.close()
	return nil
}

// Limits implements record.Metastore.
func (m *metastore) Limits() record.Limits {
	if m.legacy.Load() {
		return record.Limits{Value: 4000, PlainColumnNames: true}
	}
	return record.Limits{Value: 32672, ZonedTimestamps: m.zoned || m.catalog != ""}
}

// qualified is a database's name for a call that has no field for the catalog.
func (m *metastore) qualified(database string) string {
	if m.catalog == "" {
		return database
	}
	return "@" + m.catalog + "#" + database
}

// leadsElsewhere reports whether the server would read a name as another, whose lock we would not hold: it trims
// spaces, and from Hive 3 on takes "@" as a way into another catalog.
func leadsElsewhere(name string) bool {
	return strings.HasPrefix(name, "@") || strings.Trim(name, " ") != name
}

// Databases implements record.Metastore.
func (m *metastore) Databases(ctx context.Context) ([]string, error) {
	return ask[[]string](ctx, m.pool, getDatabases, one[string]{m.qualified("*")})
}

// Database implements record.Metastore.
func (m *metastore) Database(ctx context.Context, name string) (*record.Database, error) {
	if leadsElsewhere(name) {
		return nil, ice.ErrNoSuchNamespace
	}
	db, err := ask[record.Database](ctx, m.pool, getDatabase, one[string]{m.qualified(name)})
	if threw(err, noSuchObject) {
		return nil, fmt.Errorf("%w: %s", ice.ErrNoSuchNamespace, name)
	}
	return &db, err
}

// CreateDatabase implements record.Metastore.
func (m *metastore) CreateDatabase(ctx context.Context, db *record.Database) error {
	db.Catalog = m.catalog
	_, err := tell[void](ctx, m.pool, createDatabase, one[*record.Database]{db})
	return definite(advise(markIf(err, alreadyExists, ice.ErrNamespaceAlreadyExists)))
}

// AlterDatabase implements record.Metastore.
func (m *metastore) AlterDatabase(ctx context.Context, db *record.Database) error {
	_, err := tell[void](ctx, m.pool, alterDatabase, two[string, *record.Database]{m.qualified(db.Name), db})
	return definite(markIf(err, noSuchObject, ice.ErrNoSuchNamespace))
}

// DropDatabase implements record.Metastore.
func (m *metastore) DropDatabase(ctx context.Context, name string) error {
	_, err := tell[void](ctx, m.pool, dropDatabase, dropDatabaseArgs{Name: m.qualified(name)})
	return definite(markIf(markIf(err, noSuchObject, ice.ErrNoSuchNamespace), invalidOperation, ice.ErrNamespaceNotEmpty))
}

func markIf(err error, kind exception, meaning error) error {
	if threw(err, kind) {
		return fault.Mark(meaning, err)
	}
	return err
}

// advise adds what to change to the answers that do not say.
func advise(err error) error {
	switch a, ok := errors.AsType[*answer](err); {
	case !ok:
	case strings.Contains(a.message, "types incompatible with the existing columns"):
		return fmt.Errorf("%w; it compares columns by position, which does not suit Iceberg: set hive.metastore.disallow.incompatible.col.type.changes=false on the server", err)
	case strings.Contains(a.message, "Incomplete HDFS URI"):
		return fmt.Errorf("%w; its own default file system is another, so name the cluster in the location or in fs.defaultFS", err)
	case strings.Contains(a.message, "No FileSystem for scheme"):
		return fmt.Errorf("%w; it creates the folder itself, so it needs a connector and credentials for that storage", err)
	}
	return err
}

// withFallback makes the newer call, and the older one if the server does not know that.
func withFallback[T any](m *metastore, newer, older func() (T, error)) (T, error) {
	legacy := m.legacy.Load()
	if legacy { // the server may have been upgraded since
		newer, older = older, newer
	}
	value, err := newer()
	if threw(err, unknownMethod) {
		m.legacy.Store(!legacy)
		return older()
	}
	return value, err
}

// Table implements record.Metastore.
func (m *metastore) Table(ctx context.Context, database, name string) (*record.Table, error) {
	t, err := m.table(ctx, database, name)
	if err != nil {
		return nil, err
	}
	return m.whole(ctx, database, t)
}

// whole reads a partial record again. During an alter, Hive 1.2 on Derby can answer with only some of the
// parameters, and an Iceberg table would then pass for a Hive table.
func (m *metastore) whole(ctx context.Context, database string, t *record.Table) (_ *record.Table, err error) {
	const rereads = 3
	for n := 0; n < rereads && err == nil && t.Partial(); n++ {
		t, err = m.table(ctx, database, t.Name)
	}
	return t, err
}

func (m *metastore) table(ctx context.Context, database, name string) (*record.Table, error) {
	if leadsElsewhere(database) || leadsElsewhere(name) {
		return nil, nil
	}
	t, err := withFallback(m, func() (*record.Table, error) {
		got, err := ask[one[*record.Table]](ctx, m.pool, getTableReq, one[tableRequest[string]]{tableRequest[string]{database, name, canSeeInsertOnly, m.catalog}})
		return got.Value, err
	}, func() (*record.Table, error) {
		return ask[*record.Table](ctx, m.pool, getTable, two[string, string]{m.qualified(database), name})
	})
	switch {
	case threw(err, noSuchObject):
		return nil, nil
	case err != nil:
		return nil, err
	case t == nil:
		return nil, errors.New("the metastore's reply holds no table")
	}
	return t, nil
}

const tableBatch = 100

// Tables implements record.Metastore.
func (m *metastore) Tables(ctx context.Context, database string) iter.Seq2[*record.Table, error] {
	return func(yield func(*record.Table, error) bool) {
		names, err := ask[[]string](ctx, m.pool, getAllTables, one[string]{m.qualified(database)})
		slices.Sort(names)
		inBatches(names, err, tableBatch, yield, func(batch []string) ([]*record.Table, error) {
			tables, err := m.tables(ctx, database, batch)
			for i := 0; i < len(tables) && err == nil; i++ {
				tables[i], err = m.whole(ctx, database, tables[i])
			}
			tables = slices.DeleteFunc(tables, func(t *record.Table) bool { return t == nil })
			slices.SortFunc(tables, func(a, b *record.Table) int { return strings.Compare(a.Name, b.Name) })
			return tables, err
		})
	}
}

// inBatches yields what fetch returns for each batch of names, or else the error of listing them.
func inBatches[T any](names []string, err error, size int, yield func(*T, error) bool, fetch func([]string) ([]*T, error)) {
	for ; len(names) > 0 && err == nil; names = names[min(size, len(names)):] {
		var items []*T
		items, err = fetch(names[:min(size, len(names))])
		for _, item := range items {
			if err != nil {
				break
			}
			if !yield(item, nil) {
				return
			}
		}
	}
	if err != nil {
		yield(nil, err)
	}
}

func (m *metastore) tables(ctx context.Context, database string, names []string) ([]*record.Table, error) {
	tables, err := withFallback(m, func() ([]*record.Table, error) {
		got, err := ask[one[[]*record.Table]](ctx, m.pool, getTablesReq, one[tableRequest[[]string]]{tableRequest[[]string]{database, names, canSeeInsertOnly, m.catalog}})
		return got.Value, err
	}, func() ([]*record.Table, error) {
		return ask[[]*record.Table](ctx, m.pool, getTables, two[string, []string]{m.qualified(database), names})
	})
	if !isAnswer(err) {
		return tables, err
	}
	// One table that has just gone, or that we may not see, fails the whole batch.
	for _, name := range names {
		if t, err := m.Table(ctx, database, name); t != nil {
			tables = append(tables, t)
		} else if err != nil && !errors.Is(err, fault.ErrPermissionDenied) {
			return nil, err
		}
	}
	return tables, nil
}

// SerDeColumns implements record.Metastore. A server that cannot run the SerDe leaves us the record's own.
func (m *metastore) SerDeColumns(ctx context.Context, t *record.Table) ([]record.Column, error) {
	columns, err := ask[[]record.Column](ctx, m.pool, getFields, two[string, string]{m.qualified(t.Database), t.Name})
	if isAnswer(err) && t.Storage != nil && len(t.Storage.Columns) > 0 {
		return t.Storage.Columns, nil
	}
	return columns, err
}

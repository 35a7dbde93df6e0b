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

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// metastoreClient is a metastore.Metastore.
type metastoreClient struct {
	*pool
	env   backend.Env
	turns turns

	legacy        atomic.Bool // it lacks the calls that came with Hive 2.3
	checksPointer atomic.Pointer[bool]
}

func open(c driverConfig, env backend.Env) (*metastoreClient, error) {
	p, err := newPool(c, env.HTTPClient)
	return &metastoreClient{pool: p, env: env, turns: turns{taken: map[string]chan struct{}{}}}, err
}

// Connect implements backend.Service.
func (m *metastoreClient) Connect(context.Context) error { return nil }

// Features implements backend.Service.
func (m *metastoreClient) Features() backend.Features {
	return backend.Features{NamespaceProperties: true, Views: true, Rename: true, Register: true, Drop: true, Purge: true, StagedCreate: true}
}

// Ping implements backend.Service.
func (m *metastoreClient) Ping(ctx context.Context) error {
	_, err := ask[[]string](ctx, m.pool, getDatabases, one[string]{m.qualified("default")})
	return err
}

// Close implements backend.Service.
func (m *metastoreClient) Close() error {
	m.close()
	return nil
}

// Limits implements metastore.Metastore.
func (m *metastoreClient) Limits() metastore.Limits {
	if m.legacy.Load() {
		return metastore.Limits{Value: 4000, PlainColumnNames: true}
	}
	return metastore.Limits{Value: 32672, ZonedTimestamps: m.zoned || m.catalog != ""}
}

// qualified is a database's name for a call that has no field for the catalog.
func (m *metastoreClient) qualified(database string) string {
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

// Databases implements metastore.Metastore.
func (m *metastoreClient) Databases(ctx context.Context) ([]string, error) {
	return ask[[]string](ctx, m.pool, getDatabases, one[string]{m.qualified("*")})
}

// Database implements metastore.Metastore.
func (m *metastoreClient) Database(ctx context.Context, name string) (*metastore.Database, error) {
	if leadsElsewhere(name) {
		return nil, ice.ErrNoSuchNamespace
	}
	db, err := ask[metastore.Database](ctx, m.pool, getDatabase, one[string]{m.qualified(name)})
	if threw(err, noSuchObject) {
		return nil, fmt.Errorf("%w: %s", ice.ErrNoSuchNamespace, name)
	}
	return &db, err
}

// CreateDatabase implements metastore.Metastore.
func (m *metastoreClient) CreateDatabase(ctx context.Context, db *metastore.Database) error {
	db.Catalog = m.catalog
	_, err := tell[void](ctx, m.pool, createDatabase, one[*metastore.Database]{db})
	return definite(advise(markIf(err, alreadyExists, ice.ErrNamespaceAlreadyExists)))
}

// AlterDatabase implements metastore.Metastore.
func (m *metastoreClient) AlterDatabase(ctx context.Context, db *metastore.Database) error {
	_, err := tell[void](ctx, m.pool, alterDatabase, two[string, *metastore.Database]{m.qualified(db.Name), db})
	return definite(markIf(err, noSuchObject, ice.ErrNoSuchNamespace))
}

// DropDatabase implements metastore.Metastore.
func (m *metastoreClient) DropDatabase(ctx context.Context, name string) error {
	_, err := tell[void](ctx, m.pool, dropDatabase, dropDatabaseArgs{Name: m.qualified(name)})
	return definite(markIf(markIf(err, noSuchObject, ice.ErrNoSuchNamespace), invalidOperation, ice.ErrNamespaceNotEmpty))
}

func markIf(err error, kind exception, meaning error) error {
	if threw(err, kind) {
		return errs.Tag(meaning, err)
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
func withFallback[T any](m *metastoreClient, newer, older func() (T, error)) (T, error) {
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

// Table implements metastore.Metastore.
func (m *metastoreClient) Table(ctx context.Context, database, name string) (*metastore.Table, error) {
	t, err := m.table(ctx, database, name)
	if err != nil {
		return nil, err
	}
	return m.whole(ctx, database, t)
}

// whole reads a partial record again. During an alter, Hive 1.2 on Derby can answer with only some of the
// parameters, and an Iceberg table would then pass for a Hive table.
func (m *metastoreClient) whole(ctx context.Context, database string, t *metastore.Table) (_ *metastore.Table, err error) {
	const rereads = 3
	for n := 0; n < rereads && err == nil && t.Partial(); n++ {
		t, err = m.table(ctx, database, t.Name)
	}
	return t, err
}

func (m *metastoreClient) table(ctx context.Context, database, name string) (*metastore.Table, error) {
	if leadsElsewhere(database) || leadsElsewhere(name) {
		return nil, nil
	}
	t, err := withFallback(m, func() (*metastore.Table, error) {
		got, err := ask[one[*metastore.Table]](ctx, m.pool, getTableReq, one[tableRequest[string]]{tableRequest[string]{database, name, canSeeInsertOnly, m.catalog}})
		return got.Value, err
	}, func() (*metastore.Table, error) {
		return ask[*metastore.Table](ctx, m.pool, getTable, two[string, string]{m.qualified(database), name})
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

// Tables implements metastore.Metastore.
func (m *metastoreClient) Tables(ctx context.Context, database string) iter.Seq2[*metastore.Table, error] {
	return func(yield func(*metastore.Table, error) bool) {
		names, err := ask[[]string](ctx, m.pool, getAllTables, one[string]{m.qualified(database)})
		slices.Sort(names)
		inBatches(names, err, tableBatch, yield, func(batch []string) ([]*metastore.Table, error) {
			tables, err := m.tables(ctx, database, batch)
			for i := 0; i < len(tables) && err == nil; i++ {
				tables[i], err = m.whole(ctx, database, tables[i])
			}
			tables = slices.DeleteFunc(tables, func(t *metastore.Table) bool { return t == nil })
			slices.SortFunc(tables, func(a, b *metastore.Table) int { return strings.Compare(a.Name, b.Name) })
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

func (m *metastoreClient) tables(ctx context.Context, database string, names []string) ([]*metastore.Table, error) {
	tables, err := withFallback(m, func() ([]*metastore.Table, error) {
		got, err := ask[one[[]*metastore.Table]](ctx, m.pool, getTablesReq, one[tableRequest[[]string]]{tableRequest[[]string]{database, names, canSeeInsertOnly, m.catalog}})
		return got.Value, err
	}, func() ([]*metastore.Table, error) {
		return ask[[]*metastore.Table](ctx, m.pool, getTables, two[string, []string]{m.qualified(database), names})
	})
	if !isAnswer(err) {
		return tables, err
	}
	// One table that has just gone, or that we may not see, fails the whole batch.
	for _, name := range names {
		if t, err := m.Table(ctx, database, name); t != nil {
			tables = append(tables, t)
		} else if err != nil && !errors.Is(err, errs.ErrPermissionDenied) {
			return nil, err
		}
	}
	return tables, nil
}

// SerDeColumns implements metastore.Metastore. A server that cannot run the SerDe leaves us the record's own.
func (m *metastoreClient) SerDeColumns(ctx context.Context, t *metastore.Table) ([]metastore.Column, error) {
	columns, err := ask[[]metastore.Column](ctx, m.pool, getFields, two[string, string]{m.qualified(t.Database), t.Name})
	if isAnswer(err) && t.Storage != nil && len(t.Storage.Columns) > 0 {
		return t.Storage.Columns, nil
	}
	return columns, err
}

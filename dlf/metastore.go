package dlf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
)

// metastoreClient is a metastore.Metastore.
type metastoreClient struct {
	*client
	env backend.Env
}

// everything is the pattern that matches any name.
const everything = ".*"

// Connect implements backend.Service.
func (m *metastoreClient) Connect(context.Context) error { return nil }

// Features implements backend.Service.
func (m *metastoreClient) Features() backend.Features {
	return backend.Features{NamespaceProperties: true, Views: true, Rename: true, Register: true, Drop: true, Purge: true, StagedCreate: true}
}

// Ping implements backend.Service. It asks about the catalog itself only if that seems empty, since few policies allow GetCatalog.
func (m *metastoreClient) Ping(ctx context.Context) error {
	got, err := m.ask(ctx, m.inQuery(listDatabases, "NamePattern", everything).page(1, ""))
	if err == nil && len(got.Databases) == 0 && m.catalog != m.account {
		if _, err = m.ask(ctx, m.inQuery(getCatalog)); errors.Is(err, errs.ErrPermissionDenied) {
			return nil
		}
	}
	return m.explainMissingCatalog(err)
}

func (m *metastoreClient) explainMissingCatalog(err error) error {
	if !errors.Is(err, errMissing) {
		return err
	}
	return config.Invalid("the catalog %q does not exist at %s, and each region has its own; check %s, %s and %s: %w",
		m.catalog, m.endpoint, catalogKey.Name, fileio.DLFRegionKey.Name, fileio.DLFEndpointKey.Name, err)
}

// Limits implements metastore.Metastore. DLF publishes none, so they are the narrowest of any Hive Metastore's.
func (m *metastoreClient) Limits() metastore.Limits { return metastore.Limits{Value: 4000} }

// Databases implements metastore.Metastore.
func (m *metastoreClient) Databases(ctx context.Context) (names []string, _ error) {
	for page, err := range m.pages(ctx, m.inQuery(listDatabases, "NamePattern", everything)) {
		if err != nil {
			return nil, m.explainMissingCatalog(err)
		}
		for _, db := range page.Databases {
			names = append(names, db.Name)
		}
	}
	return names, nil
}

// Database implements metastore.Metastore.
func (m *metastoreClient) Database(ctx context.Context, name string) (*metastore.Database, error) {
	switch got, err := m.ask(ctx, m.inQuery(getDatabase, "Name", name)); {
	case isAbsent(err, name):
		return nil, fmt.Errorf("%w: %s", ice.ErrNoSuchNamespace, name)
	case err != nil:
		return nil, err
	case got.Database == nil:
		return nil, errors.New("DLF's reply holds no database")
	default:
		return got.Database.record(), nil
	}
}

// CreateDatabase implements metastore.Metastore.
func (m *metastoreClient) CreateDatabase(ctx context.Context, db *metastore.Database) error {
	_, err := m.tell(ctx, m.inBody(createDatabase, "", "", input{DatabaseInput: databaseOf(db)}))
	return m.explainMissingCatalog(blameNames(markIf(err, errExists, ice.ErrNamespaceAlreadyExists), db.Name))
}

// AlterDatabase implements metastore.Metastore.
func (m *metastoreClient) AlterDatabase(ctx context.Context, db *metastore.Database) error {
	_, err := m.tell(ctx, m.inBody(updateDatabase, "", "", input{Name: db.Name, DatabaseInput: databaseOf(db)}))
	return markIf(err, errMissing, ice.ErrNoSuchNamespace)
}

// DropDatabase implements metastore.Metastore.
func (m *metastoreClient) DropDatabase(ctx context.Context, name string) error {
	_, err := m.tell(ctx, m.inQuery(deleteDatabase, "Name", name, "Cascade", "false", "Async", "false"))
	if hasCode(err, "InvalidOperation") {
		return errs.Tag(ice.ErrNamespaceNotEmpty, err)
	}
	return markIf(err, errMissing, ice.ErrNoSuchNamespace)
}

// Tables implements metastore.Metastore.
func (m *metastoreClient) Tables(ctx context.Context, database string) iter.Seq2[*metastore.Table, error] {
	return func(yield func(*metastore.Table, error) bool) {
		for page, err := range m.pages(ctx, m.inQuery(listTables, "DatabaseName", database, "TableNamePattern", everything)) {
			if err != nil {
				yield(nil, markIf(err, errMissing, ice.ErrNoSuchNamespace))
				return
			}
			for _, t := range page.Tables {
				if !yield(t.record(), nil) {
					return
				}
			}
		}
	}
}

// Table implements metastore.Metastore.
func (m *metastoreClient) Table(ctx context.Context, database, name string) (*metastore.Table, error) {
	return m.tableUnder(ctx, 0, database, name)
}

// tableUnder also sees what has been written under a lock, and is held back until its release.
func (m *metastoreClient) tableUnder(ctx context.Context, lock int64, database, name string) (*metastore.Table, error) {
	r := m.inQuery(getTable, "DatabaseName", database, "TableName", name)
	r.lock = lock
	switch got, err := m.ask(ctx, r); {
	case isAbsent(err, database, name):
		return nil, nil
	case err != nil:
		return nil, err
	case got.Table == nil:
		return nil, errors.New("DLF's reply holds no table")
	default:
		return got.Table.record(), nil
	}
}

// SerDeColumns implements metastore.Metastore. DLF runs no SerDe, so the record's own columns are all that it has.
func (m *metastoreClient) SerDeColumns(_ context.Context, t *metastore.Table) ([]metastore.Column, error) {
	return cmp.Or(t.Storage, &metastore.Storage{}).Columns, nil
}

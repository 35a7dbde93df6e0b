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
	"github.com/lakedial/lakedial/internal/base/httpx"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

// everything is the pattern that matches any name.
const everything = ".*"

// Connect implements backend.Service.
func (c *client) Connect(context.Context) error { return nil }

// Features implements backend.Service.
func (c *client) Features() backend.Features {
	return backend.Features{NamespaceProperties: true, Views: true, Rename: true, Register: true, Drop: true, Purge: true, StagedCreate: true}
}

// Ping implements backend.Service. It asks about the catalog itself only if that seems empty, since few policies allow GetCatalog.
func (c *client) Ping(ctx context.Context) error {
	got, err := c.ask(ctx, c.inQuery(listDatabases, "NamePattern", everything).page(1, ""))
	if err == nil && len(got.Databases) == 0 && c.catalog != c.account {
		if _, err = c.ask(ctx, c.inQuery(getCatalog)); errors.Is(err, errs.ErrPermissionDenied) {
			return nil
		}
	}
	return c.explainMissingCatalog(err)
}

func (c *client) explainMissingCatalog(err error) error {
	if !errors.Is(err, errMissing) {
		return err
	}
	return config.Invalid("the catalog %q does not exist at %s, and each region has its own; check %s, %s and %s: %w",
		c.catalog, c.endpoint, catalogKey.Name, settings.DLFRegionKey.Name, settings.DLFEndpointKey.Name, err)
}

// Limits implements metastore.Metastore. DLF publishes none, so they are the narrowest of any Hive Metastore's.
func (c *client) Limits() metastore.Limits { return metastore.Limits{Value: 4000} }

// Databases implements metastore.Metastore.
func (c *client) Databases(ctx context.Context) ([]string, error) {
	pick := func(page *reply) []string { return each(page.Databases, func(db database) string { return db.Name }) }
	names, err := httpx.Collect(list(ctx, c, c.inQuery(listDatabases, "NamePattern", everything), httpx.Itself, pick))
	return names, c.explainMissingCatalog(err)
}

// Database implements metastore.Metastore.
func (c *client) Database(ctx context.Context, name string) (*metastore.Database, error) {
	switch got, err := c.ask(ctx, c.inQuery(getDatabase, "Name", name)); {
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
func (c *client) CreateDatabase(ctx context.Context, db *metastore.Database) error {
	_, err := c.tell(ctx, c.inBody(createDatabase, "", "", input{DatabaseInput: databaseOf(db)}))
	return c.explainMissingCatalog(blameNames(markIf(err, errExists, ice.ErrNamespaceAlreadyExists), db.Name))
}

// AlterDatabase implements metastore.Metastore.
func (c *client) AlterDatabase(ctx context.Context, db *metastore.Database) error {
	_, err := c.tell(ctx, c.inBody(updateDatabase, "", "", input{Name: db.Name, DatabaseInput: databaseOf(db)}))
	return markIf(err, errMissing, ice.ErrNoSuchNamespace)
}

// DropDatabase implements metastore.Metastore.
func (c *client) DropDatabase(ctx context.Context, name string) error {
	_, err := c.tell(ctx, c.inQuery(deleteDatabase, "Name", name, "Cascade", "false", "Async", "false"))
	if hasCode(err, "InvalidOperation") {
		return errs.Tag(ice.ErrNamespaceNotEmpty, err)
	}
	return markIf(err, errMissing, ice.ErrNoSuchNamespace)
}

// Tables implements metastore.Metastore.
func (c *client) Tables(ctx context.Context, database string) iter.Seq2[*metastore.Table, error] {
	return func(yield func(*metastore.Table, error) bool) {
		r := c.inQuery(listTables, "DatabaseName", database, "TableNamePattern", everything)
		pick := func(page *reply) []*metastore.Table {
			return each(page.Tables, func(t table) *metastore.Table { return t.record() })
		}
		for t, err := range list(ctx, c, r, func(t *metastore.Table) string { return t.Name }, pick) {
			if !yield(t, markIf(err, errMissing, ice.ErrNoSuchNamespace)) {
				return
			}
		}
	}
}

// Table implements metastore.Metastore.
func (c *client) Table(ctx context.Context, database, name string) (*metastore.Table, error) {
	return c.tableUnder(ctx, 0, database, name)
}

// tableUnder also sees what has been written under a lock, and is held back until its release.
func (c *client) tableUnder(ctx context.Context, lock int64, database, name string) (*metastore.Table, error) {
	r := c.inQuery(getTable, "DatabaseName", database, "TableName", name)
	r.lock = lock
	switch got, err := c.ask(ctx, r); {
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
func (c *client) SerDeColumns(_ context.Context, t *metastore.Table) ([]metastore.Column, error) {
	return cmp.Or(t.Storage, &metastore.Storage{}).Columns, nil
}

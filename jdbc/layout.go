package jdbc

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/sqldb"
)

// The sizes of Java's columns, in characters. Three names together are as much as MySQL can index.
const (
	nameLimit  = 255
	valueLimit = 1000
)

const (
	typeColumn = "iceberg_type"

	createEntries = `CREATE TABLE IF NOT EXISTS iceberg_tables (
		catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
		metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), %s
		PRIMARY KEY (catalog_name, table_namespace, table_name))`
	createProperties = `CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
		catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000),
		PRIMARY KEY (catalog_name, namespace, property_key))`
	typeDefinition = typeColumn + " VARCHAR(5)"
)

// fits refuses what a database would cut short or refuse, so that every product holds the same.
func fits(what, value string, limit int) error {
	switch n := utf8.RuneCountInString(value); {
	case n > limit:
		return fmt.Errorf("%w: %s has %d characters, and a JDBC catalog holds %d", iceberg.ErrInvalidArgument, what, n, limit)
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		return fmt.Errorf("%w: %s is not UTF-8 text", iceberg.ErrInvalidArgument, what)
	}
	return nil
}

// Connect implements backend.Service. It finds the layout, and creates or upgrades it if asked to.
func (s *store) Connect(ctx context.Context) error {
	if s.connected.Load() {
		return nil
	}
	select {
	case s.connecting <- struct{}{}:
		defer func() { <-s.connecting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.connected.Load() {
		return nil
	}
	if err := s.pool.Read(ctx, s.prepareLayout); err != nil {
		return err
	}
	s.connected.Store(true)
	return nil
}

func (s *store) prepareLayout(ctx context.Context, db sqldb.Session) error {
	optional := typeDefinition + ","
	if s.layout == "V0" {
		optional = ""
	}
	columns, err := s.ensureTable(ctx, db, "iceberg_tables", fmt.Sprintf(createEntries, optional))
	if err == nil && s.layout == "V1" && !s.env.ReadOnly && !slices.Contains(columns, typeColumn) {
		columns, err = alter(ctx, db, "iceberg_tables", "ALTER TABLE iceberg_tables ADD COLUMN "+typeDefinition, typeColumn)
	}
	if err != nil {
		return err
	}
	s.hasTypes.Store(slices.Contains(columns, typeColumn))
	if _, err := s.ensureTable(ctx, db, "iceberg_namespace_properties", createProperties); err != nil {
		return err
	}
	return s.warnOfOtherCatalogs(ctx, db)
}

// ensureTable returns a table's columns. It looks before it creates, since most users may not create.
func (s *store) ensureTable(ctx context.Context, db sqldb.Session, table, create string) ([]string, error) {
	columns, err := db.Columns(ctx, table)
	if err == nil || s.pool.Diagnose(err) != sqldb.MissingTable || !s.create || s.env.ReadOnly {
		return columns, err
	}
	return alter(ctx, db, table, create+s.pool.TableOptions, "catalog_name")
}

// alter forgives a statement that fails because another process has just made the same change.
func alter(ctx context.Context, db sqldb.Session, table, statement, wantedColumn string) ([]string, error) {
	failure := db.Exec(ctx, statement)
	columns, err := db.Columns(ctx, table)
	if slices.Contains(columns, wantedColumn) {
		return columns, nil
	}
	return columns, cmp.Or(failure, err)
}

// warnOfOtherCatalogs explains the commonest reason for a catalog that looks empty.
func (s *store) warnOfOtherCatalogs(ctx context.Context, db sqldb.Session) error {
	names, err := sqldb.Query[string](ctx, db, "SELECT catalog_name FROM iceberg_tables UNION SELECT catalog_name FROM iceberg_namespace_properties")
	if len(names) > 0 && !slices.Contains(names, s.catalogName) {
		s.env.Logger.WarnContext(ctx, "the database holds only catalogs of other names; to see one, set "+catalogNameKey.Name, "name", s.catalogName, "others", names)
	}
	return err
}

// Package relational shows a SQL database's own schemas, tables and views as a catalog. It sends only SELECTs, and
// reads no table's rows.
package relational

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/sqldb"
)

// NewReader returns a catalog that owns the pool. With onlyCurrent, it has just the schema that a connection starts in.
func NewReader(pool *sqldb.Pool, onlyCurrent bool) backend.Reader {
	return &reader{pool, onlyCurrent}
}

type reader struct {
	pool        *sqldb.Pool
	onlyCurrent bool
}

func (*reader) Connect(context.Context) error { return nil }

func (*reader) Features() backend.Features { return backend.Features{ReadOnly: true} }

func (s *reader) Ping(ctx context.Context) error {
	_, err := s.schemas(ctx)
	return err
}

func (s *reader) Close() error { return s.pool.Close() }

func (s *reader) schemas(ctx context.Context) ([]sqldb.SchemaRow, error) {
	rows, err := sqldb.Select[sqldb.SchemaRow](ctx, s.pool, s.pool.Catalog.Schemas)
	return slices.DeleteFunc(rows, func(r sqldb.SchemaRow) bool { return s.onlyCurrent && !r.Current }), err
}

// ListNamespaces leaves out the server's own schemas, which can still be asked for by name.
func (s *reader) ListNamespaces(ctx context.Context, parent backend.Namespace) (names []string, _ error) {
	if len(parent) > 0 {
		_, err := s.LoadNamespace(ctx, parent)
		return nil, err
	}
	rows, err := s.schemas(ctx)
	for _, row := range rows {
		if !row.System || row.Current {
			names = append(names, row.Name)
		}
	}
	slices.Sort(names)
	return names, err
}

func (s *reader) LoadNamespace(ctx context.Context, ns backend.Namespace) (iceberg.Properties, error) {
	rows, err := s.schemas(ctx)
	i := slices.IndexFunc(rows, func(r sqldb.SchemaRow) bool { return len(ns) == 1 && r.Name == ns[0] })
	switch {
	case i < 0:
		return nil, cmp.Or(err, ice.ErrNoSuchNamespace)
	case rows[i].Comment == "":
		return iceberg.Properties{}, nil
	}
	return iceberg.Properties{"comment": rows[i].Comment}, nil
}

func (s *reader) List(ctx context.Context, ns backend.Namespace) iter.Seq2[backend.Entry, error] {
	return backend.Each(func() (entries []backend.Entry, _ error) {
		if _, err := s.LoadNamespace(ctx, ns); err != nil {
			return nil, err
		}
		rows, err := sqldb.Select[sqldb.TableRow](ctx, s.pool, s.pool.Catalog.Tables, ns[0])
		for _, row := range rows {
			if row.Schema == ns[0] {
				entries = append(entries, backend.Entry{Name: row.Table, Format: formatOf(row)})
			}
		}
		slices.SortFunc(entries, func(a, b backend.Entry) int { return cmp.Compare(a.Name, b.Name) })
		return entries, err
	})
}

func formatOf(t sqldb.TableRow) backend.Format {
	if t.View {
		return backend.OtherView
	}
	return lake.FormatRelational
}

// withTable calls use unless there is no such table.
func (s *reader) withTable(ctx context.Context, key backend.Key, use func(context.Context, sqldb.Session, sqldb.TableRow) error) error {
	if len(key.Namespace) != 1 || s.pool.Catalog.CannotName != nil && slices.ContainsFunc(key.Levels(), s.pool.Catalog.CannotName) {
		return nil
	}
	if s.onlyCurrent {
		if rows, err := s.schemas(ctx); !slices.ContainsFunc(rows, func(r sqldb.SchemaRow) bool { return r.Name == key.Namespace[0] }) {
			return err
		}
	}
	return s.pool.Read(ctx, func(ctx context.Context, db sqldb.Session) error {
		rows, err := sqldb.RowsOf[sqldb.TableRow](ctx, db, s.pool.Catalog.Table, sqldb.Owner{Schema: key.Namespace[0], Table: key.Name})
		if err != nil || len(rows) == 0 {
			return err
		}
		return use(ctx, db, rows[0])
	})
}

func (s *reader) Resolve(ctx context.Context, key backend.Key) (r backend.Resolved, _ error) {
	err := s.withTable(ctx, key, func(_ context.Context, _ sqldb.Session, t sqldb.TableRow) error {
		r.Format, r.Record = formatOf(t), record{s, key}
		return nil
	})
	return r, err
}

// record is a table as the database describes it.
type record struct {
	*reader
	key backend.Key
}

// Partitions gives none: a database's partitions are not folders that an engine could choose among.
func (record) Partitions(context.Context, backend.FromFiles, iceberg.BooleanExpression) iter.Seq2[lake.Partition, error] {
	return func(func(lake.Partition, error) bool) {}
}

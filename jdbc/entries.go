package jdbc

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/sqldb"
)

const (
	// Selecting every column reads both layouts, and goes on doing so if another client upgrades this one.
	selectEntries = "SELECT * FROM iceberg_tables WHERE catalog_name = ? AND table_namespace = ?"
	ifUnmoved     = " WHERE catalog_name = ? AND table_namespace = ? AND table_name = ? AND COALESCE(metadata_location, '') = ?"
)

type entryRow struct {
	Namespace string         `db:"table_namespace"`
	Name      string         `db:"table_name"`
	Location  sql.NullString `db:"metadata_location"`
	Type      sql.NullString `db:"iceberg_type"`
	Mirrored  sql.NullString `db:"mirrored"`
}

func (r entryRow) format() backend.Format {
	if kind := strings.ToLower(r.Type.String); kind != "" && kind != "table" {
		return backend.Format(kind)
	}
	return backend.IcebergTable
}

func (r entryRow) pointer() backend.Pointer {
	return backend.Pointer{Format: r.format(), Location: r.Location.String, Label: r.Mirrored.String}
}

// List implements backend.PointerStore.
func (s *store) List(ctx context.Context, ns backend.Namespace) iter.Seq2[backend.Entry, error] {
	return backend.Each(func() (entries []backend.Entry, _ error) { // all at once, so that the caller's loop holds no connection
		var rows []entryRow
		err := s.inNamespace(ctx, ns, s.pool.Read, func(ctx context.Context, db sqldb.Session, name string) (err error) {
			if rows, err = s.selectEntries(ctx, db, name); err == nil && len(rows) == 0 {
				_, err = s.descendants(ctx, db, name)
			}
			return err
		})
		for _, row := range rows {
			entries = append(entries, backend.Entry{Name: row.Name, Format: row.format(), Pointer: row.pointer()})
		}
		slices.SortFunc(entries, func(a, b backend.Entry) int { return cmp.Compare(a.Name, b.Name) })
		return entries, err
	})
}

func (s *store) selectEntries(ctx context.Context, db sqldb.Session, namespace string) ([]entryRow, error) {
	rows, err := sqldb.Query[entryRow](ctx, db, selectEntries, s.catalogName, namespace)
	return slices.DeleteFunc(rows, func(r entryRow) bool { return r.Namespace != namespace }), err
}

// Get implements backend.PointerStore.
func (s *store) Get(ctx context.Context, key backend.Key) (backend.Pointer, error) {
	return pointerOf(s.findRow(ctx, key))
}

func pointerOf(row *entryRow, exact bool, err error) (backend.Pointer, error) {
	if !exact {
		return backend.Pointer{}, err
	}
	return row.pointer(), nil
}

// findRow returns the row that the database takes for key, and whether it has exactly that key.
func (s *store) findRow(ctx context.Context, key backend.Key) (row *entryRow, exact bool, _ error) {
	return s.find(ctx, key, selectEntries+" AND table_name = ?", s.catalogName, joined(key.Namespace), key.Name)
}

func (s *store) find(ctx context.Context, key backend.Key, query string, args ...any) (row *entryRow, exact bool, _ error) {
	err := s.inNamespace(ctx, key.Namespace, s.pool.Read, func(ctx context.Context, db sqldb.Session, name string) error {
		if s.pool.InProcess { // one row comes at once, and watching ctx meanwhile would take two goroutines
			ctx = context.WithoutCancel(ctx)
		}
		rows, err := sqldb.Query[entryRow](ctx, db, query, args...)
		if err == nil && len(rows) > 0 {
			row, exact = &rows[0], rows[0].Namespace == name && rows[0].Name == key.Name
		}
		return err
	})
	return row, exact, err
}

// Swap implements backend.PointerStore.
func (s *store) Swap(ctx context.Context, key backend.Key, base backend.Pointer, next backend.Revision) error {
	moves := []backend.Move{{Key: key, Base: base, Next: next}}
	if changesMark(moves[0]) {
		return s.SwapAll(ctx, moves)
	}
	return s.swap(ctx, s.pool.Send, moves)
}

// SwapAll implements backend.AtomicStore.
func (s *store) SwapAll(ctx context.Context, moves []backend.Move) error {
	// Rivals take their row locks in one order, and so cannot deadlock.
	byKey := func(a, b backend.Move) int { return slices.Compare(a.Key.Levels(), b.Key.Levels()) }
	return s.swap(ctx, s.pool.Transact, slices.SortedFunc(slices.Values(moves), byKey))
}

func (s *store) swap(ctx context.Context, via runner, moves []backend.Move) error {
	for _, m := range moves {
		err := errors.Join(checkKey(m.Key), fits("the metadata file's location", m.Next.Location, valueLimit),
			fits("the mirror's mark", m.Next.Label, valueLimit))
		if err != nil {
			return errs.Refused(err)
		}
	}
	var current backend.Move
	err := via(ctx, func(ctx context.Context, db sqldb.Session) error {
		for _, current = range moves {
			if err := s.move(ctx, db, current); err != nil {
				return err
			}
			if !changesMark(current) {
				continue
			}
			if err := s.setMark(ctx, db, current.Key, current.Next.Label); err != nil {
				return err
			}
		}
		return nil
	})
	return s.explainDuplicate(ctx, err, current.Key, current.Next.Format)
}

func (s *store) move(ctx context.Context, db sqldb.Session, m backend.Move) error {
	const insert = "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location"
	namespace, name := joined(m.Key.Namespace), m.Key.Name
	switch {
	case m.Base.Location == m.Next.Location:
		return db.ChangeOne(ctx, "UPDATE iceberg_tables SET metadata_location = metadata_location"+ifUnmoved,
			s.catalogName, namespace, name, m.Base.Location)
	case m.Base.Exists():
		return db.ChangeOne(ctx, "UPDATE iceberg_tables SET metadata_location = ?, previous_metadata_location = ?"+ifUnmoved,
			m.Next.Location, m.Base.Location, s.catalogName, namespace, name, m.Base.Location)
	case s.hasTypes.Load():
		kind := map[backend.Format]string{backend.IcebergTable: "TABLE", backend.IcebergView: "VIEW"}[m.Next.Format]
		return db.ChangeOne(ctx, insert+", iceberg_type) VALUES (?, ?, ?, ?, ?)", s.catalogName, namespace, name, m.Next.Location, kind)
	}
	return db.ChangeOne(ctx, insert+") VALUES (?, ?, ?, ?)", s.catalogName, namespace, name, m.Next.Location)
}

// Rename implements backend.PointerStore.
func (s *store) Rename(ctx context.Context, from, to backend.Key, base backend.Pointer) error {
	if err := checkKey(to); err != nil {
		return errs.Refused(err)
	}
	err := s.pool.Send(ctx, func(ctx context.Context, db sqldb.Session) error {
		return db.ChangeOne(ctx, "UPDATE iceberg_tables SET table_namespace = ?, table_name = ?"+ifUnmoved,
			joined(to.Namespace), to.Name, s.catalogName, joined(from.Namespace), from.Name, base.Location)
	})
	return s.explainDuplicate(ctx, err, to, base.Format)
}

// Drop implements backend.PointerStore.
func (s *store) Drop(ctx context.Context, key backend.Key, base backend.Pointer) error {
	via := s.pool.Send
	if base.Label != "" {
		via = s.pool.Transact
	}
	return via(ctx, func(ctx context.Context, db sqldb.Session) error {
		err := db.ChangeOne(ctx, "DELETE FROM iceberg_tables"+ifUnmoved, s.catalogName, joined(key.Namespace), key.Name, base.Location)
		if err != nil || base.Label == "" {
			return err
		}
		return s.setMark(ctx, db, key, "")
	})
}

// explainDuplicate turns a duplicate key into a conflict, or into a refusal if only the collation makes it one.
func (s *store) explainDuplicate(ctx context.Context, err error, key backend.Key, format backend.Format) error {
	if !errors.Is(err, errs.ErrRefused) || s.pool.Diagnose(err) != sqldb.DuplicateKey {
		return err
	}
	if row, exact, _ := s.findRow(ctx, key); row != nil && !exact {
		return errs.Refused(errs.Errorf(backend.ErrExists(format), "%s does not tell this name from %s.%s, which exists; choose another",
			s.pool, row.Namespace, row.Name))
	}
	return errs.ErrConflict
}

// A row has no room for a mirror's mark, so that is a property of its namespace, written in the row's transaction.

var _ backend.LabelStore = (*store)(nil)

const selectMarked = "SELECT iceberg_tables.*, (SELECT property_value FROM iceberg_namespace_properties" + whereProperty + ") AS mirrored" +
	" FROM iceberg_tables WHERE catalog_name = ? AND table_namespace = ? AND table_name = ?"

// GetLabelled implements backend.LabelStore.
func (s *store) GetLabelled(ctx context.Context, key backend.Key) (backend.Pointer, error) {
	namespace := joined(key.Namespace)
	return pointerOf(s.find(ctx, key, selectMarked, s.catalogName, namespace, mirroring.Key(key.Name), s.catalogName, namespace, key.Name))
}

// changesMark also holds for a table that is registered anew, which a mark that another engine's drop has left might cover.
func changesMark(m backend.Move) bool {
	return m.Next.Label != m.Base.Label || !m.Base.Exists() && m.Next.Content == nil
}

func (s *store) setMark(ctx context.Context, db sqldb.Session, key backend.Key, mark string) error {
	namespace, property := joined(key.Namespace), mirroring.Key(key.Name)
	if err := db.Exec(ctx, deleteProperty, s.catalogName, namespace, property); err != nil || mark == "" {
		return err
	}
	return db.Exec(ctx, insertProperty, s.catalogName, namespace, property, mark)
}

package jdbc

import (
	"context"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/sqldb"
)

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

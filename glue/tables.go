package glue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
)

const maxTableName = 255

// visible returns the record of an entry, or nil if it is not a table.
func (m *metastoreClient) visible(e *entry) *metastore.Table {
	if e == nil || e.stage() != live || m.tableBucket && e.location() == "" {
		return nil
	}
	t := e.record()
	if m.tableBucket {
		t.Parameters[metastore.TypeParameter] = metastore.IcebergType
	}
	return t
}

// Table implements metastore.Metastore.
func (m *metastoreClient) Table(ctx context.Context, database, name string) (*metastore.Table, error) {
	e, err := m.get(ctx, addressOf(database, name))
	if err == nil {
		e, err = m.resolve(ctx, e)
	}
	if err == nil && e != nil && strings.EqualFold(e.Parameters[metastore.TypeParameter], "ICEBERG_RENAMING") {
		return nil, errs.Errorf(errs.ErrUnavailable, "iceberg-go is renaming this table, or was cut off while it did; if no other name has its %s, set its parameter %s back to %s",
			metastore.LocationParameter, metastore.TypeParameter, metastore.IcebergType)
	}
	return m.visible(e), err
}

// Tables implements metastore.Metastore.
func (m *metastoreClient) Tables(ctx context.Context, database string) iter.Seq2[*metastore.Table, error] {
	return func(yield func(*metastore.Table, error) bool) {
		for e, err := range m.entries(ctx, database) {
			if err == nil && m.tableBucket && e.location() == "" { // a federated listing need not have every parameter
				e, err = m.get(ctx, e.address)
			}
			if err == nil {
				// Only a reservation is looked up in another database, which must not close this one to a reader.
				if e, err = m.resolve(ctx, e); errors.Is(err, errs.ErrPermissionDenied) {
					continue
				}
			}
			if t := m.visible(e); (t != nil || err != nil) && !yield(t, err) || err != nil {
				return
			}
		}
	}
}

// SerDeColumns implements metastore.Metastore. Glue runs no SerDe.
func (m *metastoreClient) SerDeColumns(_ context.Context, t *metastore.Table) ([]metastore.Column, error) {
	return cmp.Or(t.Storage, &metastore.Storage{}).Columns, nil
}

// Change implements metastore.Metastore.
func (m *metastoreClient) Change(ctx context.Context, database, name string, edit func(*metastore.Table) (*metastore.Table, error)) error {
	a := addressOf(database, name)
	e, err := m.get(ctx, a)
	if err == nil && e != nil && e.stage() == arriving {
		e, err = m.claim(ctx, a)
	}
	if err != nil {
		return backend.Refused(err)
	}
	current := m.visible(e)
	next, err := edit(current)
	switch {
	case err != nil:
		return err
	case current == nil && !m.tableBucket:
		return m.createTable(ctx, a, next)
	case next == nil:
		return m.drop(ctx, e)
	case addressOf(next.Database, next.Name) != a:
		return m.rename(ctx, e, addressOf(next.Database, next.Name))
	case current == nil && !holds(e, next.Revision):
		return backend.ErrConflict
	}
	in := e.input()
	in.Parameters, in.TableType = next.Parameters, &next.Type
	m.mirror(in, next.Revision)
	return m.confirm(ctx, a, e.location(), next.Revision.Location, m.update(ctx, e, in))
}

func (m *metastoreClient) createTable(ctx context.Context, a address, t *metastore.Table) error {
	if err := m.checkNew(ctx, a); err != nil {
		return err
	}
	if t.Revision == nil {
		return m.occupy(ctx, a, hiveInput(t))
	}
	in := &types.TableInput{TableType: &t.Type, Parameters: t.Parameters}
	m.mirror(in, t.Revision)
	return m.confirm(ctx, a, "", t.Revision.Location, m.occupy(ctx, a, in))
}

// checkNew is for a name that is about to get an entry.
func (m *metastoreClient) checkNew(ctx context.Context, a address) error {
	if err := m.checkName(a.name, maxTableName); err != nil {
		return err
	}
	return m.checkBacking(ctx, a.database)
}

// confirm looks before it believes a conflict: a proxy that sends a request twice makes it collide with itself.
func (m *metastoreClient) confirm(ctx context.Context, a address, base, next string, err error) error {
	if !errors.Is(err, backend.ErrConflict) {
		return err
	}
	ctx, cancel := retry.InFlight(ctx)
	defer cancel()
	now, lookErr := m.get(ctx, a)
	switch {
	case lookErr != nil:
		return lookErr
	case now.heldLocation() == next:
		return nil
	case now.heldLocation() == base, now == nil && base == "":
		return backend.ErrConflict
	case now == nil: // it may have been renamed, with our commit in it
		return fmt.Errorf("the table has left its name since: %s", err.Error())
	case now.Parameters[metastore.PreviousParameter] == next:
		return nil
	case base == "", now.Parameters[metastore.PreviousParameter] == base:
		return backend.ErrConflict
	}
	return fmt.Errorf("the table has moved on twice since: %s", err.Error()) // the engine finds out from its history
}

// drop takes an Iceberg table out of use under a condition first, so that no commit or rename comes between.
func (m *metastoreClient) drop(ctx context.Context, e *entry) error {
	if err := m.checkOwn(ctx, e); err != nil {
		return err
	}
	if e.record().Format() != backend.IcebergTable {
		return m.remove(ctx, e.address, e)
	}
	return m.retire(ctx, e)
}

// checkOwn refuses to take away the name of a table that lives elsewhere.
func (m *metastoreClient) checkOwn(ctx context.Context, e *entry) error {
	switch {
	case e.TargetTable != nil:
		return backend.Refused(errs.Errorf(errors.ErrUnsupported, "this is a resource link; drop or rename the table in its own catalog, or delete the link in Glue"))
	case e.inTableBucket():
		return errTableBucket
	}
	return m.checkBacking(ctx, e.database)
}

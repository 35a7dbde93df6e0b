package hms

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/base/retry"
)

// revision is a record before and after a change. Either may be nil.
type revision struct{ current, next *metastore.Table }

func (m *metastoreClient) prepare(ctx context.Context, database, name string, edit func(*metastore.Table) (*metastore.Table, error)) (r revision, err error) {
	if r.current, err = m.Table(ctx, database, name); err != nil {
		return r, backend.Refused(err)
	}
	r.next, err = edit(r.current)
	return r, err
}

// Change implements metastore.Metastore.
func (m *metastoreClient) Change(ctx context.Context, database, name string, edit func(*metastore.Table) (*metastore.Table, error)) error {
	r, err := m.prepare(ctx, database, name, edit)
	if err != nil {
		return err
	}
	if m.mayGoWithoutLock(ctx, r) {
		return m.store(ctx, r)
	}
	l := m.newLock(database, name)
	end, err := l.takeTurn(ctx)
	if err != nil {
		return backend.Refused(err)
	}
	defer end()
	if time.Since(l.began) > time.Millisecond { // a writer that has been overtaken need not trouble the server for a lock
		if _, err := m.prepare(ctx, database, name, edit); err != nil {
			return err
		}
	}
	if err := l.hold(ctx); err != nil {
		return backend.Refused(err)
	}
	defer l.release(ctx)
	if r, err = m.prepare(ctx, database, name, edit); err != nil {
		return err
	}
	return l.storeLocked(ctx, r)
}

// mayGoWithoutLock is true if that is asked for, and the server has shown that it checks an alter's expected pointer.
func (m *metastoreClient) mayGoWithoutLock(ctx context.Context, r revision) bool {
	t := cmp.Or(r.current, r.next)
	locks, err := strconv.ParseBool(t.Parameters["engine.hive.lock-enabled"])
	if err != nil {
		locks = m.locks
	}
	switch {
	case locks:
		return false
	case r.current == nil: // a name is unique by itself
		return true
	case m.checksPointer.Load() == nil && t.Format() == backend.IcebergTable:
		m.probe(ctx, t)
	}
	checks := m.checksPointer.Load()
	return checks != nil && *checks
}

// probe sends an alter that every server refuses, since it adds a partition key. One that checks the expected
// pointer refuses it for that first. Many versions ignore the pointer without a word.
func (m *metastoreClient) probe(ctx context.Context, t *metastore.Table) {
	impossible := *t
	impossible.PartitionKeys = append(slices.Clone(t.PartitionKeys), metastore.Column{Name: "lakedial_probe", Type: "string"})
	err := m.alter(ctx, t, &impossible, "lakedial-probe")
	if modified := wasModified(err); modified || threw(err, invalidOperation) {
		if m.checksPointer.Store(&modified); !modified {
			m.env.Logger.WarnContext(ctx, "this metastore cannot check a table's pointer (HIVE-26882), so commits take a lock after all")
		}
	}
}

func wasModified(err error) bool {
	return isAnswer(err) && strings.Contains(err.Error(), "The table has been modified")
}

// alter always sends the expected pointer: a server that checks it then also guards against a lock that has lapsed.
func (m *metastoreClient) alter(ctx context.Context, current, next *metastore.Table, expected string) error {
	environment := map[string]string{"DO_NOT_UPDATE_STATS": "true", "expected_parameter_key": metastore.LocationParameter, "expected_parameter_value": expected}
	_, err := tell[void](ctx, m.pool, alterTable, alterArgs{m.qualified(current.Database), current.Name, next, one[map[string]string]{environment}})
	return err
}

// store sends a change once.
func (m *metastoreClient) store(ctx context.Context, r revision) (err error) {
	switch {
	case r.next == nil:
		const deleteData = false
		if _, err = tell[void](ctx, m.pool, dropTable, ofTable[bool]{m.qualified(r.current.Database), r.current.Name, deleteData}); threw(err, noSuchObject) {
			return backend.ErrConflict
		}
		return definite(err)
	case r.current == nil:
		r.next.Catalog = m.catalog
		_, err = tell[void](ctx, m.pool, createTable, one[*metastore.Table]{r.next})
	default:
		err = m.alter(ctx, r.current, r.next, r.current.Pointer().Location)
	}
	if !isAnswer(err) {
		return err
	}
	return m.judge(ctx, r, err)
}

// judge looks at the record before it believes an exception. The server retries inside a call, and can be
// refused because of its own first try.
func (m *metastoreClient) judge(ctx context.Context, r revision, thrown error) error {
	ctx, cancel := retry.InFlight(ctx)
	defer cancel()
	now, err := m.Table(ctx, r.next.Database, r.next.Name)
	renames := r.renames()
	switch ours := now.Pointer() == r.next.Pointer() && now.Pointer().Location != ""; {
	case err != nil:
		return thrown
	case ours && !renames:
		return nil
	case threw(thrown, alreadyExists), renames && (now != nil && !ours || wasModified(thrown)):
		return backend.ErrConflict
	case r.current == nil && now != nil, renames && ours, !renames && now != nil && now.Pointer() != r.current.Pointer():
		return thrown // the engine finds out from the table's history
	case wasModified(thrown), !renames && r.current != nil && now == nil:
		return backend.ErrConflict
	}
	return definite(advise(markIf(thrown, noSuchObject, ice.ErrNoSuchNamespace)))
}

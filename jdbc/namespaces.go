package jdbc

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/sqldb"
)

// marker is the property that keeps a namespace in being when it has no other. A namespace also exists,
// without it, while anything inside it does.
const marker = "exists"

const (
	whereProperty  = " WHERE catalog_name = ? AND namespace = ? AND property_key = ?"
	insertProperty = "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value) VALUES (?, ?, ?, ?)"
	updateProperty = "UPDATE iceberg_namespace_properties SET property_value = ?" + whereProperty
	deleteProperty = "DELETE FROM iceberg_namespace_properties" + whereProperty
)

func joined(ns backend.Namespace) string { return strings.Join(ns, ".") }

func checkLevels(ns backend.Namespace) error {
	if slices.ContainsFunc(ns, func(level string) bool { return strings.Contains(level, ".") }) {
		return fmt.Errorf("%w: a JDBC catalog joins a namespace's levels with dots, so no level can hold one; "+
			"give each level as its own element", ice.ErrInvalidIdentifier)
	}
	return nil
}

func checkKey(key backend.Key) error {
	return errs.Tag(ice.ErrInvalidIdentifier,
		errors.Join(checkLevels(key.Namespace), fits("the namespace", joined(key.Namespace), nameLimit),
			fits("the name", key.Name, nameLimit)))
}

// runner is the pool's Read, Send or Transact.
type runner func(context.Context, func(context.Context, sqldb.Session) error) error

// inNamespace runs statements with a namespace's name as it is stored.
func (s *store) inNamespace(ctx context.Context, ns backend.Namespace, via runner,
	run func(ctx context.Context, db sqldb.Session, name string) error) error {
	if err := checkLevels(ns); err != nil {
		return err
	}
	if err := s.Connect(ctx); err != nil {
		return err
	}
	return via(ctx, func(ctx context.Context, db sqldb.Session) error { return run(ctx, db, joined(ns)) })
}

// transactRetrying is the runner for a change to a namespace. It starts again if a rival changes the same rows.
func (s *store) transactRetrying(ctx context.Context, run func(context.Context, sqldb.Session) error) (err error) {
	for range 5 {
		err = s.pool.Transact(ctx, run)
		if err != nil && !errors.Is(err, errs.ErrRefused) {
			return errs.Unknown(err)
		}
		if !errors.Is(err, errs.ErrConflict) && s.pool.Diagnose(err) != sqldb.DuplicateKey {
			return err
		}
	}
	return fmt.Errorf("rivals kept changing the namespace, or the database does not tell its name or a key "+
		"from one that differs in case: %w", err)
}

// descendants returns the paths, below name, of the namespaces that have rows. It fails if name does not exist.
func (s *store) descendants(ctx context.Context, db sqldb.Session, name string) (paths []string, _ error) {
	branch := func(table, column string) string {
		return fmt.Sprintf(
			"SELECT %[2]s AS name, %[3]s AS exact FROM %[1]s WHERE catalog_name = ? AND (%[2]s = ? OR %[2]s LIKE ? ESCAPE '!')",
			table, column, s.pool.Exact(column))
	}
	prefix := ""
	if name != "" {
		prefix = name + "."
	}
	pattern := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(prefix) + "%"
	query := branch("iceberg_tables", "table_namespace") + " UNION " + branch("iceberg_namespace_properties", "namespace")
	rows, err := sqldb.Query[struct{ Name string }](ctx, db, query, s.catalogName, name, pattern, s.catalogName, name, pattern)
	exists := name == ""
	for _, row := range rows {
		if path, inside := strings.CutPrefix(row.Name, prefix); inside && path != "" {
			paths = append(paths, path)
		}
		exists = exists || row.Name == name || len(paths) > 0
	}
	if err == nil && !exists {
		return nil, sqldb.Refuse(fmt.Errorf("%w: %s", ice.ErrNoSuchNamespace, name))
	}
	return paths, err
}

// properties returns a namespace's rows, with the marker. It fails if the namespace does not exist.
func (s *store) properties(ctx context.Context, db sqldb.Session, name string) (iceberg.Properties, error) {
	type row struct {
		Namespace string
		Key       sql.NullString `db:"property_key"`
		Value     sql.NullString `db:"property_value"`
	}
	rows, err := sqldb.Query[row](ctx, db,
		"SELECT * FROM iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ?", s.catalogName, name)
	found := iceberg.Properties{}
	for _, r := range rows {
		if r.Namespace == name {
			found[r.Key.String] = r.Value.String
		}
	}
	if err == nil && len(found) == 0 {
		_, err = s.descendants(ctx, db, name)
	}
	return found, err
}

// ListNamespaces implements driver.Namespaces.
func (s *store) ListNamespaces(ctx context.Context, parent backend.Namespace) (children []string, _ error) {
	err := s.inNamespace(ctx, parent, s.pool.Read, func(ctx context.Context, db sqldb.Session, name string) error {
		paths, err := s.descendants(ctx, db, name)
		for _, path := range paths {
			if level, _, _ := strings.Cut(path, "."); level != "" {
				children = append(children, level)
			}
		}
		return err
	})
	slices.Sort(children)
	return slices.Compact(children), err
}

// LoadNamespace implements driver.Namespaces.
func (s *store) LoadNamespace(ctx context.Context, ns backend.Namespace) (found iceberg.Properties, _ error) {
	err := s.inNamespace(ctx, ns, s.pool.Read, func(ctx context.Context, db sqldb.Session, name string) (err error) {
		found, err = s.properties(ctx, db, name)
		return err
	})
	if err != nil {
		return nil, err
	}
	delete(found, marker)
	return found, nil
}

// NamespaceLocation implements backend.PointerStore.
func (s *store) NamespaceLocation(ctx context.Context, ns backend.Namespace) (string, error) {
	found, err := s.LoadNamespace(ctx, ns)
	if err != nil && (s.strict || !errors.Is(err, ice.ErrNoSuchNamespace)) {
		return "", err
	}
	return cmp.Or(found["location"], backend.DefaultLocation(s.env.Warehouse, ns)), nil
}

// CreateNamespace implements driver.Namespaces.
func (s *store) CreateNamespace(ctx context.Context, ns backend.Namespace, props iceberg.Properties) error {
	props = maps.Clone(props)
	if props[marker] == "true" { // as iceberg-go and PyIceberg report it
		delete(props, marker)
	}
	if err := errors.Join(checkKey(backend.Key{Namespace: ns}), checkProperties(nil, props)); err != nil {
		return err
	}
	err := s.inNamespace(ctx, ns, s.transactRetrying, func(ctx context.Context, db sqldb.Session, name string) error {
		if _, err := s.descendants(ctx, db, name); !errors.Is(err, ice.ErrNoSuchNamespace) {
			return cmp.Or(err, sqldb.Refuse(ice.ErrNamespaceAlreadyExists))
		}
		return s.setProperties(ctx, db, name, nil, props)
	})
	if s.pool.Diagnose(err) == sqldb.DuplicateKey {
		return errs.Tag(ice.ErrNamespaceAlreadyExists, err)
	}
	return err
}

// UpdateNamespace implements driver.Namespaces.
func (s *store) UpdateNamespace(ctx context.Context, ns backend.Namespace, removals []string,
	updates iceberg.Properties) (removed []string, _ error) {
	if err := checkProperties(removals, updates); err != nil {
		return nil, err
	}
	err := s.inNamespace(ctx, ns, s.transactRetrying, func(ctx context.Context, db sqldb.Session, name string) error {
		current, err := s.properties(ctx, db, name)
		if err != nil {
			return err
		}
		removed = slices.DeleteFunc(slices.Clone(removals), func(key string) bool { _, set := current[key]; return !set })
		if err := s.deleteProperties(ctx, db, name, removed); err != nil {
			return err
		}
		return s.setProperties(ctx, db, name, current, updates)
	})
	return removed, err
}

// DropNamespace implements driver.Namespaces.
func (s *store) DropNamespace(ctx context.Context, ns backend.Namespace) error {
	return s.inNamespace(ctx, ns, s.transactRetrying, func(ctx context.Context, db sqldb.Session, name string) error {
		children, err := s.descendants(ctx, db, name)
		if err != nil {
			return err
		}
		entries, err := s.selectEntries(ctx, db, name)
		if err != nil {
			return err
		}
		if len(children)+len(entries) > 0 {
			return sqldb.Refuse(fmt.Errorf("%w: it holds %d tables and views, and %d namespaces",
				ice.ErrNamespaceNotEmpty, len(entries), len(children)))
		}
		current, err := s.properties(ctx, db, name)
		if err != nil {
			return err
		}
		return s.deleteProperties(ctx, db, name, slices.Sorted(maps.Keys(current)))
	})
}

// setProperties also adds the marker, which PyIceberg leaves out, so that removing the last property drops no namespace.
func (s *store) setProperties(ctx context.Context, db sqldb.Session, name string, current, updates iceberg.Properties) error {
	set := func(key, value string) error {
		if _, exists := current[key]; exists {
			return db.ChangeOne(ctx, updateProperty, value, s.catalogName, name, key)
		}
		return db.ChangeOne(ctx, insertProperty, s.catalogName, name, key, value)
	}
	if _, exists := current[marker]; !exists {
		if err := set(marker, "true"); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(updates)) {
		if err := set(key, updates[key]); err != nil {
			return err
		}
	}
	return nil
}

// deleteProperties goes by whole keys: a looser condition could match a namespace that differs in case.
func (s *store) deleteProperties(ctx context.Context, db sqldb.Session, name string, keys []string) error {
	for _, key := range keys {
		if err := db.ChangeOne(ctx, deleteProperty, s.catalogName, name, key); err != nil {
			return err
		}
	}
	return nil
}

func checkProperties(removals []string, updates iceberg.Properties) error {
	if _, set := updates[marker]; set || slices.Contains(removals, marker) {
		return fmt.Errorf("%w: the property %q is the catalog's own", iceberg.ErrInvalidArgument, marker)
	}
	for key, value := range updates {
		if err := errors.Join(fits("a property's key", key, nameLimit), fits("the value of "+key, value, valueLimit)); err != nil {
			return err
		}
	}
	return nil
}

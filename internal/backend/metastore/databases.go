package metastore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
)

const (
	databaseOwner     = "hive.metastore.database.owner"
	databaseOwnerType = databaseOwner + "-type"
)

// OwnerTypes is in the order of their numbers, from 1.
var OwnerTypes = []string{"USER", "ROLE", "GROUP"}

// Properties returns the parameters, with the other fields among them.
func (db *Database) Properties() iceberg.Properties {
	found := iceberg.Properties{}
	maps.Copy(found, db.Parameters)
	fields := map[string]string{"comment": db.Comment, "location": db.Location, databaseOwner: db.Owner}
	if kind := db.OwnerType; kind != nil && *kind >= 1 && int(*kind) <= len(OwnerTypes) {
		fields[databaseOwnerType] = OwnerTypes[*kind-1]
	}
	maps.DeleteFunc(fields, func(_, value string) bool { return value == "" })
	maps.Copy(found, fields)
	return found
}

func (s *Store) setProperties(db *Database, given iceberg.Properties) error {
	location := given["location"]
	if location != db.Location && strings.HasPrefix(location, "/") { // the metastore has another default file system
		root, err := s.env.Files.Root(location)
		if err != nil {
			return err
		}
		location = withScheme(root)
	}
	db.Location, db.Comment, db.Owner, db.OwnerType = location, given["comment"], given[databaseOwner], nil
	db.Parameters = map[string]string{}
	for key, value := range given {
		if !slices.Contains([]string{"comment", "location", databaseOwner, databaseOwnerType}, key) {
			db.Parameters[key] = value
		}
	}
	if db.Owner == "" {
		return nil
	}
	kind := slices.Index(OwnerTypes, strings.ToUpper(given.Get(databaseOwnerType, OwnerTypes[0])))
	if kind < 0 {
		return fmt.Errorf("%w: %s accepts %s", iceberg.ErrInvalidArgument, databaseOwnerType, config.Choices(OwnerTypes))
	}
	db.OwnerType = new(int32(kind + 1)) //nolint:gosec // at most 3
	return nil
}

func (s *Store) database(ctx context.Context, ns backend.Namespace) (*Database, error) {
	if len(ns) != 1 {
		return nil, fmt.Errorf("%w: this catalog's namespaces have one level", ice.ErrNoSuchNamespace)
	}
	return s.metastore.Database(ctx, ns[0])
}

// ListNamespaces implements driver.Namespaces.
func (s *Store) ListNamespaces(ctx context.Context, parent backend.Namespace) ([]string, error) {
	if len(parent) == 0 {
		return s.metastore.Databases(ctx)
	}
	_, err := s.database(ctx, parent)
	return nil, err
}

// LoadNamespace implements driver.Namespaces.
func (s *Store) LoadNamespace(ctx context.Context, ns backend.Namespace) (iceberg.Properties, error) {
	db, err := s.database(ctx, ns)
	if err != nil {
		return nil, err
	}
	return db.Properties(), nil
}

// defaultLocation is empty if the block has no warehouse.
func (s *Store) defaultLocation(database string) string {
	if s.env.Warehouse == "" {
		return ""
	}
	return fileio.Join(s.env.Warehouse, fileio.Segment(strings.ToLower(database))+".db")
}

// NamespaceLocation implements backend.PointerStore.
func (s *Store) NamespaceLocation(ctx context.Context, ns backend.Namespace) (string, error) {
	db, err := s.database(ctx, ns)
	if err != nil {
		return "", err
	}
	if location := cmp.Or(db.Location, s.defaultLocation(db.Name)); location != "" {
		return location, nil
	}
	return "", config.Invalid("the namespace %s has no location; give it one, or set warehouse", ns)
}

// CreateNamespace implements driver.Namespaces.
func (s *Store) CreateNamespace(ctx context.Context, ns backend.Namespace, given iceberg.Properties) error {
	db, all := &Database{Name: ns[0]}, iceberg.Properties{"location": withScheme(s.defaultLocation(ns[0])), databaseOwner: s.config.User}
	maps.Copy(all, given)
	if err := s.setProperties(db, all); err != nil {
		return err
	}
	return settled(s.metastore.CreateDatabase(ctx, db))
}

// UpdateNamespace implements driver.Namespaces.
func (s *Store) UpdateNamespace(ctx context.Context, ns backend.Namespace, removals []string, updates iceberg.Properties,
) ([]string, error) {
	if err := s.altering.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.altering.Release(1)
	db, err := s.database(ctx, ns)
	if err != nil {
		return nil, err
	}
	wanted, location := db.Properties(), db.Location
	removed := slices.DeleteFunc(slices.Clone(removals), func(key string) bool { _, set := wanted[key]; return !set })
	for _, key := range removed {
		delete(wanted, key)
	}
	maps.Copy(wanted, updates)
	if err := s.setProperties(db, wanted); err != nil {
		return nil, err
	}
	if db.Location == "" && location != "" {
		return nil, fmt.Errorf("%w: a database's location cannot be removed", iceberg.ErrInvalidArgument)
	}
	if err := settled(s.metastore.AlterDatabase(ctx, db)); err != nil {
		return nil, err
	}
	// Older metastores accept a new location or comment, and keep the old one.
	now, err := s.database(ctx, ns)
	keptLocation := err == nil && db.Location != location && now.Location == location && !fileio.Same(db.Location, location)
	if keptLocation || err == nil && now.Comment != db.Comment {
		return nil, errs.Errorf(errors.ErrUnsupported,
			"this metastore cannot change a database's location or comment; any other properties were changed")
	}
	return removed, nil
}

// DropNamespace implements driver.Namespaces.
func (s *Store) DropNamespace(ctx context.Context, ns backend.Namespace) error {
	db, err := s.database(ctx, ns)
	if err != nil {
		return err
	}
	return settled(s.metastore.DropDatabase(ctx, db.Name))
}

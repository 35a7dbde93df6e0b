package glue

import (
	"context"
	"errors"
	"strings"

	ice "github.com/apache/iceberg-go/catalog"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
)

const tableBucketConnection = "aws:s3tables"

var errTableBucket = refusef(errors.ErrUnsupported,
	"this database is backed by S3 Tables, which places a table's files and deletes them with its entry; "+
		"open its catalog with %s=<account>:s3tablescatalog/<table bucket>, or with %s=true", catalogKey.Name, tableBucketKey.Name)

func (e *entry) inTableBucket() bool {
	return e.FederatedTable != nil && aws.ToString(e.FederatedTable.ConnectionType) == tableBucketConnection
}

func namesTableBucket(catalogID string) bool { return strings.Contains(catalogID, "s3tablescatalog/") }

// backed reports whether a database is a table bucket's, or is a resource link to one that is.
func backed(db *types.Database) bool {
	return db.FederatedDatabase != nil && aws.ToString(db.FederatedDatabase.ConnectionType) == tableBucketConnection ||
		db.TargetDatabase != nil && namesTableBucket(aws.ToString(db.TargetDatabase.CatalogId))
}

// checkBacking comes before an entry is made or deleted, since that means another thing in a table bucket than elsewhere.
func (m *metastoreClient) checkBacking(ctx context.Context, database string) error {
	db, err := m.database(ctx, database)
	if err != nil {
		return errs.Refused(err)
	}
	switch actual := backed(db) || namesTableBucket(aws.ToString(m.catalog)); {
	case actual == m.tableBucket:
		return nil
	case actual:
		return errTableBucket
	}
	return refusef(errs.ErrInvalidConfig, "the catalog's database %s is not backed by S3 Tables; leave out %s", database,
		tableBucketKey.Name)
}

// bucketStore is the backend.ServiceAssigned of a catalog that S3 Tables backs. It has no Hive tables.
type bucketStore struct {
	backend.PointerStore
	m *metastoreClient
}

// assigned is the location that the service gave the table.
func (e *entry) assigned() string {
	if e == nil || e.StorageDescriptor == nil {
		return ""
	}
	return aws.ToString(e.StorageDescriptor.Location)
}

// holds reports whether a first metadata file was written for this entry, and not for an earlier one of its name.
func holds(e *entry, first *backend.Revision) bool {
	return e.assigned() != "" && strings.HasPrefix(first.Location, fileio.Join(e.assigned(), ""))
}

func (s bucketStore) look(ctx context.Context, key backend.Key) (*entry, backend.Pointer, error) {
	if len(key.Namespace) != 1 {
		return nil, backend.Pointer{}, nil
	}
	e, err := s.m.get(ctx, addressOf(key.Namespace[0], key.Name))
	if e != nil && e.location() == "" {
		return e, backend.Pointer{Stamp: e.assigned()}, nil
	}
	return e, s.m.visible(e).Pointer(), err
}

// Get implements backend.PointerStore.
func (s bucketStore) Get(ctx context.Context, key backend.Key) (backend.Pointer, error) {
	_, pointer, err := s.look(ctx, key)
	return pointer, err
}

// Reserve implements backend.ServiceAssigned. It never says that it made the entry: the engine would then drop it
// after a failure, and that deletion could reach a rival's table.
func (s bucketStore) Reserve(ctx context.Context, key backend.Key) (backend.Reservation, error) {
	if len(key.Namespace) != 1 {
		return backend.Reservation{}, ice.ErrNoSuchNamespace
	}
	a := addressOf(key.Namespace[0], key.Name)
	if err := s.m.checkNew(ctx, a); err != nil {
		return backend.Reservation{}, err
	}
	err := s.m.create(ctx, a, &types.TableInput{Parameters: map[string]string{"format": metastore.IcebergType}})
	if err != nil && !errors.Is(err, errs.ErrConflict) {
		return backend.Reservation{}, err
	}
	switch e, base, err := s.look(ctx, key); {
	case err != nil:
		return backend.Reservation{}, err
	case e == nil:
		return backend.Reservation{}, errs.ErrConflict
	case e.assigned() == "" && !base.Exists():
		return backend.Reservation{}, errs.Errorf(errs.ErrInvalidConfig, "the catalog gave the new entry no location, "+
			"so it is not backed by S3 Tables; see %s", tableBucketKey.Name)
	default:
		return backend.Reservation{Base: base, Location: e.assigned()}, nil
	}
}

// Swap implements backend.PointerStore.
func (s bucketStore) Swap(ctx context.Context, key backend.Key, base backend.Pointer, next backend.Revision) error {
	base.Stamp = "" // Change checks it against next
	return s.PointerStore.Swap(ctx, key, base, next)
}

// Drop implements backend.PointerStore.
func (s bucketStore) Drop(ctx context.Context, key backend.Key, base backend.Pointer) error {
	if err := s.m.checkBacking(ctx, key.Namespace[0]); err != nil {
		return err
	}
	switch e, now, err := s.look(ctx, key); {
	case err != nil:
		return errs.Refused(err)
	case e == nil || now != base:
		return errs.ErrConflict
	default:
		return s.m.remove(ctx, e.address, e)
	}
}

package s3tables

import (
	"context"
	"fmt"
	"strings"

	ice "github.com/apache/iceberg-go/catalog"
	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3tables"
	"github.com/aws/aws-sdk-go-v2/service/s3tables/types"

	"github.com/lakedial/lakedial/internal/auth/awsauth"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// Get puts the version token in the pointer's Stamp.
func (s *store) Get(ctx context.Context, key backend.Key) (backend.Pointer, error) {
	if checkKey(key) != nil {
		return backend.Pointer{}, nil //nolint:nilerr // no entry can have that name
	}
	entry, err := s.entry(ctx, key)
	return entry.Base, err
}

// entry returns the zero Reservation if there is none.
func (s *store) entry(ctx context.Context, key backend.Key) (backend.Reservation, error) {
	out, err := s.api.GetTableMetadataLocation(ctx, &sdk.GetTableMetadataLocationInput{TableBucketARN: &s.bucket, Namespace: &key.Namespace[0], Name: &key.Name})
	switch {
	case absent(err):
		return backend.Reservation{}, nil
	case err != nil:
		return backend.Reservation{}, s.classify(err)
	case aws.ToString(out.VersionToken) == "" || aws.ToString(out.WarehouseLocation) == "": // without a token, a drop would be unconditional
		return backend.Reservation{}, errs.Errorf(errs.ErrUnavailable, "the catalog at %s answered without a version token or a location; check %s", s.service.Address(), endpointKey.Name)
	}
	base := backend.Pointer{Location: aws.ToString(out.MetadataLocation), Stamp: *out.VersionToken}
	if base.Location != "" {
		base.Format = backend.IcebergTable
	}
	return backend.Reservation{Base: base, Location: strings.TrimRight(*out.WarehouseLocation, "/")}, nil
}

// Reserve lets the SDK repeat its request: an entry is not yet a table, and a second one is refused.
func (s *store) Reserve(ctx context.Context, key backend.Key) (backend.Reservation, error) {
	if err := checkKey(key); err != nil {
		return backend.Reservation{}, err
	}
	entry, err := s.entry(ctx, key)
	if err != nil || entry.Base.Stamp != "" {
		return entry, err
	}
	made, err := s.api.CreateTable(ctx, &sdk.CreateTableInput{TableBucketARN: &s.bucket, Namespace: &key.Namespace[0], Name: &key.Name, Format: types.OpenTableFormatIceberg})
	if awsauth.Code(err) == conflict {
		return entry, backend.ErrConflict
	} else if err != nil {
		return entry, s.inNamespace(err)
	}
	// The reply does not have the location.
	if entry, err = s.entry(ctx, key); err == nil && entry.Base.Stamp == "" {
		err = backend.ErrConflict
	}
	entry.Made = entry.Base.Stamp == aws.ToString(made.VersionToken)
	return entry, err
}

func (s *store) Swap(ctx context.Context, key backend.Key, base backend.Pointer, next backend.Revision) error {
	out, err := once(ctx, s.api.UpdateTableMetadataLocation, &sdk.UpdateTableMetadataLocationInput{
		TableBucketARN: &s.bucket, Namespace: &key.Namespace[0], Name: &key.Name, VersionToken: &base.Stamp, MetadataLocation: &next.Location,
	})
	if err == nil && aws.ToString(out.VersionToken) == "" { // the SDK takes a proxy's bare 200 for a success
		return errs.Errorf(errs.ErrUnavailable, "the reply from %s has no version token, so it may not be the catalog's", s.service.Address())
	}
	return s.outcome(err)
}

func (s *store) Rename(ctx context.Context, from, to backend.Key, base backend.Pointer) error {
	if err := checkKey(to); err != nil {
		return backend.Refused(err)
	}
	_, err := once(ctx, s.api.RenameTable, &sdk.RenameTableInput{
		TableBucketARN: &s.bucket, Namespace: &from.Namespace[0], Name: &from.Name, VersionToken: &base.Stamp,
		NewNamespaceName: &to.Namespace[0], NewName: &to.Name,
	})
	if awsauth.Code(err) == conflict { // the engine takes an entry with no metadata for a free name, and would try again
		if holder, _ := s.Get(ctx, to); holder.Stamp != "" && !holder.Exists() {
			return backend.Refused(fmt.Errorf("%w: %s is an entry that has no metadata yet; PurgeTable removes it", ice.ErrTableAlreadyExists, to))
		}
	}
	return s.outcome(err)
}

func (s *store) Drop(ctx context.Context, key backend.Key, base backend.Pointer) error {
	_, err := once(ctx, s.api.DeleteTable, &sdk.DeleteTableInput{
		TableBucketARN: &s.bucket, Namespace: &key.Namespace[0], Name: &key.Name, VersionToken: &base.Stamp,
	})
	return s.outcome(err)
}

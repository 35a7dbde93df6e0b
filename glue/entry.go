package glue

import (
	"context"
	"errors"
	"iter"
	"maps"
	"time"

	ice "github.com/apache/iceberg-go/catalog"
	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	sdk "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go/middleware"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// address is a table's name as it was asked for. A reply through a resource link has the names of the link's target.
type address struct{ database, name string }

func addressOf(database, name string) address { return address{*folded(database), *folded(name)} }

func (a address) String() string { return a.database + "." + a.name }

// entry is one version of what Glue holds under a name.
type entry struct {
	address
	types.Table
	// age is the time since its last update, by the service's clock.
	age time.Duration
}

func newEntry(a address, t types.Table, reply middleware.Metadata) *entry {
	now, known := awsmiddleware.GetServerTime(reply)
	if !known {
		now = time.Now()
	}
	e := &entry{address: a, Table: t}
	if t.UpdateTime != nil {
		e.age = now.Sub(*t.UpdateTime)
	}
	return e
}

// get returns nil if there is none.
func (m *metastoreClient) get(ctx context.Context, a address) (*entry, error) {
	switch got, err := m.api.GetTable(ctx, &sdk.GetTableInput{CatalogId: m.catalog, DatabaseName: &a.database, Name: &a.name}); {
	case is(err, notFound):
		return nil, nil
	case err != nil:
		return nil, m.classify(err)
	case got.Table == nil:
		return nil, errEmptyReply
	default:
		return newEntry(a, *got.Table, got.ResultMetadata), nil
	}
}

// checkUnchanged gives backend.ErrConflict if the name no longer has this version of this entry.
func (m *metastoreClient) checkUnchanged(ctx context.Context, e *entry) error {
	switch now, err := m.get(ctx, e.address); {
	case err != nil:
		return backend.Refused(err)
	case !e.sameAs(now):
		return backend.ErrConflict
	}
	return nil
}

// sameAs goes by more than the VersionId, which starts again in each new entry.
func (e *entry) sameAs(now *entry) bool {
	return now != nil && aws.ToString(now.VersionId) == aws.ToString(e.VersionId) &&
		aws.ToTime(now.CreateTime).Equal(aws.ToTime(e.CreateTime)) && maps.Equal(now.Parameters, e.Parameters)
}

func (m *metastoreClient) entries(ctx context.Context, database string) iter.Seq2[*entry, error] {
	return func(yield func(*entry, error) bool) {
		for pages := sdk.NewGetTablesPaginator(m.api, &sdk.GetTablesInput{CatalogId: m.catalog, DatabaseName: folded(database), MaxResults: new(int32(pageSize))}); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(nil, markIf(m.classify(err), notFound, ice.ErrNoSuchNamespace))
				return
			}
			for _, t := range page.TableList {
				if !yield(newEntry(addressOf(database, aws.ToString(t.Name)), t, page.ResultMetadata), nil) {
					return
				}
			}
		}
	}
}

// input is the entry as an update or a creation takes it. An update replaces the whole record.
func (e *entry) input() *types.TableInput {
	parameters := map[string]string{}
	maps.Copy(parameters, e.Parameters)
	return &types.TableInput{Name: &e.name, Description: e.Description, Owner: text(aws.ToString(e.Owner)), LastAccessTime: e.LastAccessTime, LastAnalyzedTime: e.LastAnalyzedTime,
		Retention: e.Retention, Parameters: parameters, PartitionKeys: e.PartitionKeys, StorageDescriptor: e.StorageDescriptor, TableType: e.TableType,
		ViewOriginalText: e.ViewOriginalText, ViewExpandedText: e.ViewExpandedText}
}

func (m *metastoreClient) create(ctx context.Context, a address, in *types.TableInput) error {
	in.Name = &a.name
	out, err := send(ctx, m, m.api.CreateTable, &sdk.CreateTableInput{CatalogId: m.catalog, DatabaseName: &a.database, TableInput: in})
	if err == nil {
		return m.service.CheckAnswered(out.ResultMetadata)
	}
	if is(err, alreadyExists) || is(err, modified) {
		return errs.Tag(backend.ErrConflict, err)
	}
	return markIf(err, notFound, ice.ErrNoSuchNamespace)
}

// update replaces e, unless it has changed since it was read.
func (m *metastoreClient) update(ctx context.Context, e *entry, in *types.TableInput) error {
	if aws.ToString(e.VersionId) == "" {
		return backend.Refused(errs.Errorf(errors.ErrUnsupported, "the catalog gave the table no VersionId, without which an update could overwrite another writer's"))
	}
	out, err := sendFor(ctx, m, e, m.api.UpdateTable, &sdk.UpdateTableInput{CatalogId: m.catalog, DatabaseName: &e.database, TableInput: in, VersionId: e.VersionId, SkipArchive: &m.skipArchive})
	if err == nil {
		return m.service.CheckAnswered(out.ResultMetadata)
	}
	if is(err, modified) || is(err, notFound) {
		return errs.Tag(backend.ErrConflict, err)
	}
	return err
}

// remove deletes whatever has the name by then: Glue has no condition for it. expected is nil if no
// other entry can come there.
func (m *metastoreClient) remove(ctx context.Context, a address, expected *entry) error {
	_, err := sendFor(ctx, m, expected, m.api.DeleteTable, &sdk.DeleteTableInput{CatalogId: m.catalog, DatabaseName: &a.database, Name: &a.name})
	if is(err, modified) || is(err, notFound) {
		return errs.Tag(backend.ErrConflict, err)
	}
	return err
}

func (e *entry) location() string {
	if e == nil {
		return ""
	}
	return e.Parameters[metastore.LocationParameter]
}

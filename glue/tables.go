package glue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"strings"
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
	"github.com/lakedial/lakedial/internal/base/httpx"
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
	if err != nil {
		return nil, err
	}
	e, err = m.resolve(ctx, e)
	if e != nil && strings.EqualFold(e.Parameters[metastore.TypeParameter], "ICEBERG_RENAMING") {
		return nil, errs.Errorf(errs.ErrUnavailable, "iceberg-go is renaming this table, or was cut off while it did; if no other name "+
			"has its %s, set its parameter %s back to %s", metastore.LocationParameter, metastore.TypeParameter, metastore.IcebergType)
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
			if err != nil {
				yield(nil, err)
				return
			}
			// Only a reservation is looked up in another database, which must not close this one to a reader.
			e, err = m.resolve(ctx, e)
			if err != nil && !errors.Is(err, errs.ErrPermissionDenied) {
				yield(nil, err)
				return
			}
			if t := m.visible(e); t != nil && !yield(t, nil) {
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
		return errs.Refused(err)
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
		return errs.ErrConflict
	}
	in := e.input()
	in.Parameters, in.TableType = next.Parameters, &next.Type
	m.copyMetadata(in, next.Revision)
	return m.checkConflict(ctx, a, e.location(), next.Revision.Location, m.update(ctx, e, in))
}

func (m *metastoreClient) createTable(ctx context.Context, a address, t *metastore.Table) error {
	if err := m.checkNew(ctx, a); err != nil {
		return err
	}
	if t.Revision == nil {
		return m.occupy(ctx, a, hiveInput(t))
	}
	in := &types.TableInput{TableType: &t.Type, Parameters: t.Parameters}
	m.copyMetadata(in, t.Revision)
	return m.checkConflict(ctx, a, "", t.Revision.Location, m.occupy(ctx, a, in))
}

// checkNew is for a name that is about to get an entry.
func (m *metastoreClient) checkNew(ctx context.Context, a address) error {
	if err := m.checkName(a.name, maxTableName); err != nil {
		return err
	}
	return m.checkBacking(ctx, a.database)
}

// checkConflict looks before it believes a conflict: a proxy that sends a request twice makes it collide with itself.
func (m *metastoreClient) checkConflict(ctx context.Context, a address, base, next string, err error) error {
	if !errors.Is(err, errs.ErrConflict) {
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
		return errs.ErrConflict
	case now == nil: // it may have been renamed, with our commit in it
		return fmt.Errorf("the table has left its name since: %s", err.Error())
	case now.Parameters[metastore.PreviousParameter] == next:
		return nil
	case base == "", now.Parameters[metastore.PreviousParameter] == base:
		return errs.ErrConflict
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
		return refusef(errors.ErrUnsupported, "this is a resource link; drop or rename the table in its own catalog, "+
			"or delete the link in Glue")
	case e.inTableBucket():
		return errTableBucket
	}
	return m.checkBacking(ctx, e.database)
}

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

// checkUnchanged gives errs.ErrConflict if the name no longer has this version of this entry.
func (m *metastoreClient) checkUnchanged(ctx context.Context, e *entry) error {
	switch now, err := m.get(ctx, e.address); {
	case err != nil:
		return errs.Refused(err)
	case !e.sameAs(now):
		return errs.ErrConflict
	}
	return nil
}

// sameAs goes by more than the VersionId, which starts again in each new entry.
func (e *entry) sameAs(now *entry) bool {
	return now != nil && aws.ToString(now.VersionId) == aws.ToString(e.VersionId) &&
		aws.ToTime(now.CreateTime).Equal(aws.ToTime(e.CreateTime)) && maps.Equal(now.Parameters, e.Parameters)
}

func (m *metastoreClient) entries(ctx context.Context, database string) iter.Seq2[*entry, error] {
	return httpx.Pages((*entry).String, func(token string) (entries []*entry, next string, _ error) {
		in := &sdk.GetTablesInput{CatalogId: m.catalog, DatabaseName: folded(database), MaxResults: new(int32(pageSize)),
			NextToken: text(token)}
		page, err := m.api.GetTables(ctx, in)
		if err != nil {
			return nil, "", tagIf(m.classify(err), ice.ErrNoSuchNamespace, notFound)
		}
		for _, t := range page.TableList {
			entries = append(entries, newEntry(addressOf(database, aws.ToString(t.Name)), t, page.ResultMetadata))
		}
		return entries, aws.ToString(page.NextToken), nil
	})
}

// input is the entry as an update or a creation takes it. An update replaces the whole record.
func (e *entry) input() *types.TableInput {
	parameters := map[string]string{}
	maps.Copy(parameters, e.Parameters)
	return &types.TableInput{Name: &e.name, Description: e.Description, Owner: text(aws.ToString(e.Owner)), TableType: e.TableType,
		LastAccessTime: e.LastAccessTime, LastAnalyzedTime: e.LastAnalyzedTime, Retention: e.Retention, Parameters: parameters,
		PartitionKeys: e.PartitionKeys, StorageDescriptor: e.StorageDescriptor,
		ViewOriginalText: e.ViewOriginalText, ViewExpandedText: e.ViewExpandedText}
}

func (m *metastoreClient) create(ctx context.Context, a address, in *types.TableInput) error {
	in.Name = &a.name
	out, err := send(ctx, m, m.api.CreateTable, &sdk.CreateTableInput{CatalogId: m.catalog, DatabaseName: &a.database, TableInput: in})
	if err != nil {
		return tagIf(tagIf(err, errs.ErrConflict, alreadyExists, modified), ice.ErrNoSuchNamespace, notFound)
	}
	return m.service.CheckAnswered(out.ResultMetadata)
}

// update replaces e, unless it has changed since it was read.
func (m *metastoreClient) update(ctx context.Context, e *entry, in *types.TableInput) error {
	if aws.ToString(e.VersionId) == "" {
		return refusef(errors.ErrUnsupported,
			"the catalog gave the table no VersionId, without which an update could overwrite another writer's")
	}
	out, err := sendFor(ctx, m, e, m.api.UpdateTable, &sdk.UpdateTableInput{CatalogId: m.catalog, DatabaseName: &e.database,
		TableInput: in, VersionId: e.VersionId, SkipArchive: &m.skipArchive})
	if err != nil {
		return tagIf(err, errs.ErrConflict, modified, notFound)
	}
	return m.service.CheckAnswered(out.ResultMetadata)
}

// remove deletes whatever has the name by then: Glue has no condition for it. expected is nil if no
// other entry can come there.
func (m *metastoreClient) remove(ctx context.Context, a address, expected *entry) error {
	in := &sdk.DeleteTableInput{CatalogId: m.catalog, DatabaseName: &a.database, Name: &a.name}
	_, err := sendFor(ctx, m, expected, m.api.DeleteTable, in)
	return tagIf(err, errs.ErrConflict, modified, notFound)
}

func (e *entry) location() string {
	if e == nil {
		return ""
	}
	return e.Parameters[metastore.LocationParameter]
}

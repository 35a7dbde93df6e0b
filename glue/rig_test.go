package glue_test

import (
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/glue"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/fakes/gluetest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestMain(m *testing.M) { conformance.Main(m) }

// The server refuses any request that lacks the catalog's id.
func TestConformance(t *testing.T) {
	t.Parallel()
	conformance.Run(t, conformance.Target{Appends: 1, Kills: 2, Block: func(t *testing.T) map[string]string {
		return gluetest.InMemory(t, "444455556666").Block()
	}})
}

func TestHiveTables(t *testing.T) {
	t.Parallel()
	conformance.RunHiveTables(t, func(t *testing.T) map[string]string {
		block := testkit.With(gluetest.InMemory(t, "444455556666").Block(), "type", "hms", "hive.metastore.type", "glue")
		delete(block, "iceberg.catalog.type")
		return block
	})
}

const (
	get    = "GetTable"
	create = "CreateTable"
	update = "UpdateTable"
	remove = "DeleteTable"
)

var (
	sales   = catalog.Identifier{"sales"}
	orders  = catalog.Identifier{"sales", "orders"}
	refunds = catalog.Identifier{"sales", "refunds"}

	denied = gluetest.Refuse("AccessDeniedException", "User is not authorized to perform this action.")
)

func second[T any](_ T, err error) error { return err }

// rig is a catalog that has the namespace sales.
type rig struct {
	*gluetest.Server
	t     *testing.T
	block map[string]string
	c     catalog.Catalog
	log   testkit.Log
	api   *sdk.Client // another tool's
	id    *string
}

func newRig(t *testing.T, pairs ...string) *rig { return newRigOn(t, "", pairs...) }

func newRigOn(t *testing.T, id string, pairs ...string) *rig {
	r := &rig{Server: gluetest.InMemory(t, id), t: t, id: &id}
	r.block = testkit.With(testkit.With(r.Block(), backend.StatusTimeoutKey, "5000", "test_connection", "false"), pairs...)
	r.c = testkit.Open(t, r.block, r.log.Option())
	r.api = sdk.New(sdk.Options{BaseEndpoint: &r.URL, Region: gluetest.Region,
		Credentials: credentials.NewStaticCredentialsProvider("other", "other", "")})
	require.NoError(t, r.c.CreateNamespace(t.Context(), sales, nil))
	return r
}

// withOrders adds the table orders, which has the row 1.
func (r *rig) withOrders() *rig {
	require.NoError(r.t, r.create(r.c, orders))
	require.NoError(r.t, testkit.Append(r.t.Context(), r.c, orders, 1))
	return r
}

// open opens the catalog again, with more properties.
func (r *rig) open(pairs ...string) catalog.Catalog {
	return testkit.Open(r.t, testkit.With(r.block, pairs...))
}

// impatient gives up on an unanswered change at once.
func (r *rig) impatient(pairs ...string) catalog.Catalog {
	return r.open(append(pairs, backend.StatusTimeoutKey, "1", "glue.max-retries", "0")...)
}

func (r *rig) create(c catalog.Catalog, id catalog.Identifier, pairs ...string) error {
	return second(c.CreateTable(r.t.Context(), id, testkit.Schema(), catalog.WithProperties(testkit.With(nil, pairs...))))
}

func (r *rig) commit(id catalog.Identifier, updates ...table.Update) error {
	_, _, err := r.c.CommitTable(r.t.Context(), id, nil, updates)
	return err
}

func (r *rig) rows(id catalog.Identifier) []int64 {
	return testkit.Rows(r.t, testkit.Load(r.t, r.c, id))
}

// entry returns nil if the service has none.
func (r *rig) entry(id catalog.Identifier) *types.Table {
	out, err := r.api.GetTable(r.t.Context(), &sdk.GetTableInput{CatalogId: r.id, DatabaseName: &id[0], Name: &id[1]})
	if err != nil {
		require.ErrorAs(r.t, err, new(*types.EntityNotFoundException))
		return nil
	}
	return out.Table
}

// put makes an entry, as another tool would.
func (r *rig) put(id catalog.Identifier, in types.TableInput) {
	in.Name = &id[1]
	require.NoError(r.t,
		second(r.api.CreateTable(r.t.Context(), &sdk.CreateTableInput{CatalogId: r.id, DatabaseName: &id[0], TableInput: &in})))
}

// edit changes an entry, as another tool would.
func (r *rig) edit(id catalog.Identifier, change func(*types.TableInput)) {
	e := r.entry(id)
	in := &types.TableInput{Name: e.Name, Description: e.Description, Owner: e.Owner, TableType: e.TableType, Parameters: e.Parameters,
		StorageDescriptor: e.StorageDescriptor}
	change(in)
	require.NoError(r.t, second(r.api.UpdateTable(r.t.Context(),
		&sdk.UpdateTableInput{CatalogId: r.id, DatabaseName: &id[0], TableInput: in, VersionId: e.VersionId})))
}

// keep is an edit that changes only the version.
func keep(*types.TableInput) {}

// during returns how many requests of an operation run makes.
func (r *rig) during(operation string, run func()) int {
	before := r.Count(operation)
	run()
	return r.Count(operation) - before
}

func (r *rig) database(name string) *types.Database {
	out, err := r.api.GetDatabase(r.t.Context(), &sdk.GetDatabaseInput{CatalogId: r.id, Name: &name})
	require.NoError(r.t, err)
	return out.Database
}

func (r *rig) putDatabase(in types.DatabaseInput) {
	require.NoError(r.t, second(r.api.CreateDatabase(r.t.Context(), &sdk.CreateDatabaseInput{CatalogId: r.id, DatabaseInput: &in})))
}

func property(key, value string) table.Update {
	return table.NewSetPropertiesUpdate(map[string]string{key: value})
}

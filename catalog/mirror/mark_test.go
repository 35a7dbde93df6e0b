package mirror_test

import (
	"database/sql"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/catalog/mirror"
	"github.com/lakedial/lakedial/internal/testing/fakes/dlftest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestHazardTwoOwners_EveryChangeToAMirroredEntryIsRefused(t *testing.T) {
	eachKind(t, func(r *rig) {
		first := testkit.Load(r, r.source, orders).MetadataLocation()
		r.append(1)
		r.requireSynced(r.mirror(), orders)
		testkit.NewTable(r, r.target, refunds)
		apart := testkit.Open(r, r.targetBlock) // which has only the stored mark to go by
		for via, c := range map[string]catalog.Catalog{"directly": apart, "through a server": testkit.Open(r, serve(r, apart))} {
			refused := func(err error, what string) {
				r.Helper()
				require.ErrorIs(r, err, catalog.ErrReadOnly, "%s %s", what, via)
			}
			staged := func(id id) *table.Transaction {
				tx := testkit.Load(r, c, id).NewTransaction()
				require.NoError(r, tx.SetProperties(block{"a": via}))
				return tx
			}
			refused(testkit.Append(r.ctx, c, orders, 2), "Transact")
			refused(second(staged(orders).Commit(r.ctx)), "Transaction.Commit")
			refused(number(r.ctx, c, orders, 1), "CommitTable")
			refused(c.PurgeTable(r.ctx, orders), "PurgeTable")
			a, err := ingest.NewAppender(r.ctx, c, orders)
			require.NoError(r, err)
			refused(second(a.Append(r.ctx, ingest.Batch{Records: testkit.Reader(3)})), "Appender")
			require.NoError(r, a.Close())
			if c.Supports(catalog.FeatureMultiTableCommit) {
				own, err := staged(refunds).TableCommit()
				require.NoError(r, err)
				mirrored, err := staged(orders).TableCommit()
				require.NoError(r, err)
				refused(c.CommitTransaction(r.ctx, []table.TableCommit{own, mirrored}), "CommitTransaction")
			}
			if c.Supports(catalog.FeatureRename) {
				refused(second(c.RenameTable(r.ctx, orders, id{"sales", "mine"})), "RenameTable")
			}
			if c.Supports(catalog.FeatureRegister) {
				refused(second(c.RegisterTable(r.ctx, orders, first, catalog.WithOverwrite())), "RegisterTable")
			}
			require.NoError(r, number(r.ctx, c, refunds, 1), "the target's own table")
		}
		require.ErrorContains(r, apart.PurgeTable(r.ctx, orders), "sales.orders in the source")
		testkit.RequireTidy(r, testkit.Load(r, r.source, orders))
		r.append(2)
		r.requireSynced(r.mirror(), orders)
	})
}

func TestDroppedEntryLeavesNoMarkOnItsSuccessor(t *testing.T) {
	eachKind(t, func(r *rig) {
		m := r.mirror()
		r.requireSynced(m, orders)
		require.NoError(r, r.target.DropTable(r.ctx, orders))
		r.requireSynced(m, orders)

		require.NoError(r, r.target.DropTable(r.ctx, orders))
		require.NoError(r, second(r.target.RegisterTable(r.ctx, orders, testkit.Load(r, r.source, orders).MetadataLocation())))
		require.Equal(r, mirror.StatePaused, r.sync(m)["sales.orders"].State)
		require.NoError(r, number(r.ctx, r.target, orders, 1))
	}, "hadoop")
}

// testdata/marks.json is the promised format. A release must read and write exactly this.
func TestStoredMarksMatchTheFixture(t *testing.T) {
	t.Parallel()
	var fixture struct {
		Block                                block
		Name, Location, Property, Mark, Copy string
		Metadata                             json.RawMessage
	}
	text, err := os.ReadFile("testdata/marks.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &fixture))
	keys := testkit.S3(t, nil)
	require.NoError(t, testkit.Storage(t, keys).WriteFile(t.Context(), fixture.Location, fixture.Metadata))
	open := func(b block) catalog.Catalog {
		for key, value := range keys {
			b[key] = value
		}
		return testkit.Open(t, b)
	}
	records, rowsBlock, copiesBlock := dlftest.New(t, dlftest.Advisory), testkit.SQLite(t), testkit.Hadoop(t)
	source, rows := open(testkit.SQLite(t)), open(rowsBlock)
	require.NoError(t, source.CreateNamespace(t.Context(), sales, nil))
	require.NoError(t, second(source.RegisterTable(t.Context(), orders, fixture.Location)))
	db, err := sql.Open("sqlite", strings.TrimPrefix(rowsBlock["uri"], "jdbc:sqlite:"))
	require.NoError(t, err)
	defer db.Close()
	layout := func() (text string) {
		require.NoError(t, db.QueryRowContext(t.Context(), "SELECT group_concat(sql) FROM sqlite_master").Scan(&text))
		return text
	}
	before := layout()
	m, err := mirror.New(source, targets{"records": open(records.Block(t)), "rows": rows, "copies": open(copiesBlock)},
		mirror.WithName("eu"))
	require.NoError(t, err)
	require.NoError(t, second(m.Sync(t.Context())))

	properties, err := rows.LoadNamespaceProperties(t.Context(), sales)
	require.NoError(t, err)
	require.Equal(t, block{fixture.Property: fixture.Mark}, block(properties))
	require.Equal(t, before, layout())
	records.Edit("sales", "orders", func(record dlftest.Object) {
		require.Subset(t, record["Parameters"],
			dlftest.Object{"lakedial.mirror": fixture.Mark, "external.table.purge": "false", "EXTERNAL": "TRUE"})
	})
	copied, err := os.ReadFile(copiesBlock["warehouse"] + "/sales/orders/metadata/v1.metadata.json")
	require.NoError(t, err)
	require.Equal(t, `{"lakedial.mirror":`+fixture.Copy+","+string(fixture.Metadata[1:]), string(copied))

	unnamed := newMirror(t, testkit.Open(t, testkit.With(fixture.Block, "test_connection", "false")), rows)
	require.Equal(t, fixture.Name, unnamed.Status().Name)

	// A mark that a later release may write, or that is damaged, still protects its entry.
	for _, mark := range []string{strings.Replace(fixture.Mark, "{", `{"later":[1],`, 1), "damaged"} {
		require.NoError(t, second(rows.UpdateNamespaceProperties(t.Context(), sales, nil, block{fixture.Property: mark})))
		require.ErrorIs(t, rows.PurgeTable(t.Context(), orders), catalog.ErrReadOnly)
	}
}

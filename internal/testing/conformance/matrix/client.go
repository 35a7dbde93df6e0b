package matrix

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// patience ends a call that waits for a name or a lock which a fault has left taken.
const patience = 8 * time.Second

// client is one catalog, used by one goroutine.
type client struct {
	*round
	number  int
	catalog catalog.Catalog
	line    *Line
	choices *rand.Rand
}

// work makes the client's calls. After finding no table, it mostly creates one, so that there is something to fight over.
func (c *client) work(ctx context.Context) {
	var last *call
	for n := range callsEach {
		next := c.choose()
		if recreate := c.choices.IntN(4) > 0; recreate && last != nil && last.outcome == missing {
			next.verb, next.name = create, last.name
		}
		next.id = len(names) + c.number*callsEach + n + 1
		last = c.make(ctx, next)
		if errors.Is(last.err, catalog.ErrUnavailable) && c.backend.LapseLocks != nil {
			c.backend.LapseLocks()
		}
	}
}

func (c *client) choose() *call {
	order := c.choices.Perm(len(names))
	chosen := &call{verb: transact, name: order[0], other: order[1], appends: c.choices.IntN(2) == 0}
	roll := c.choices.IntN(100)
	for _, option := range []struct {
		verb
		share int
		needs catalog.Feature
	}{
		{load, 6, catalog.FeatureWrite}, {create, 4, catalog.FeatureWrite}, {commit, 15, catalog.FeatureWrite}, {both, 6,
			catalog.FeatureMultiTableCommit},
		{rename, 12, catalog.FeatureRename}, {drop, 4, catalog.FeatureDrop}, {purge, 4, catalog.FeaturePurge},
	} {
		roll -= option.share
		if roll < 0 {
			if c.catalog.Supports(option.needs) {
				chosen.verb = option.verb
			}
			break
		}
	}
	if drawn := []edit{noEdit, noEdit, noEdit, byFilter, byKey, upsert, upsert}[c.choices.IntN(7)]; chosen.verb == transact {
		chosen.edit, chosen.appends = drawn, drawn == noEdit
	}
	return chosen
}

// make runs a call, and adds it to the history.
func (c *client) make(ctx context.Context, made *call) *call {
	defer c.admit(made)()
	made.client, made.began = c.number, c.clock.Add(1)
	ctx, end := c.line.begin(ctx, made)
	result, err := c.send(ctx, made)
	end()
	made.err, made.outcome, made.ended = err, outcomeOf(err), c.clock.Add(1)
	c.record(made, result)
	return made
}

// send returns the table that the catalog answered with, if any.
func (c *client) send(ctx context.Context, made *call) (*table.Table, error) {
	id := c.identifier(made.name)
	switch made.verb {
	case create:
		return c.create(ctx, made)
	case transact:
		return catalog.Transact(ctx, c.catalog, id, func(ctx context.Context, tx *catalog.Tx) error {
			base, err := tx.StagedTable()
			if err != nil {
				return err
			}
			made.saw = viewOf(base.Metadata())
			c.aim(made)
			if err := made.makeEdit(ctx, c.editor(tx)); err != nil {
				return err
			}
			return made.stage(ctx, tx)
		}, catalog.WithMaxWait(20*time.Millisecond))
	case rename:
		return c.catalog.RenameTable(ctx, id, c.identifier(made.other))
	case drop:
		return nil, c.catalog.DropTable(ctx, id)
	case purge:
		return nil, c.catalog.PurgeTable(ctx, id)
	}
	loaded, err := c.catalog.LoadTable(ctx, id)
	if err != nil {
		return nil, err
	}
	switch made.saw = viewOf(loaded.Metadata()); made.verb {
	case commit:
		c.aim(made)
		tx := loaded.NewTransaction()
		if err := made.stage(ctx, tx); err != nil {
			return nil, err
		}
		return commitOwn(ctx, tx)
	case both:
		return nil, c.commitToBoth(ctx, made, loaded)
	}
	return loaded, nil
}

func (c *client) editor(tx *catalog.Tx) Editor {
	if c.backend.Tamper != nil {
		return c.backend.Tamper(tx)
	}
	return tx
}

// commitOwn leaves out the error of a clean-up, which iceberg-go returns along with the table.
func commitOwn(ctx context.Context, tx *table.Transaction) (*table.Table, error) {
	result, err := tx.Commit(ctx)
	if result != nil {
		return result, nil
	}
	return nil, err
}

func (c *call) mark() iceberg.Properties {
	return iceberg.Properties{commitPrefix + strconv.Itoa(c.id): ""}
}

// stager is our transaction, or iceberg-go's.
type stager interface {
	Append(context.Context, array.RecordReader, iceberg.Properties) error
	SetProperties(iceberg.Properties) error
}

func (c *call) stage(ctx context.Context, tx stager) error {
	if c.appends {
		if err := c.appendRow(ctx, tx); err != nil {
			return err
		}
	}
	return tx.SetProperties(c.mark())
}

func (c *call) appendRow(ctx context.Context, tx stager) error {
	return tx.Append(ctx, testkit.Reader(int64(c.id)), iceberg.Properties{snapshotKey: strconv.Itoa(c.id)})
}

func (c *client) create(ctx context.Context, made *call) (*table.Table, error) {
	properties := iceberg.Properties{creatorKey: strconv.Itoa(made.id), table.ParquetCompressionKey: "uncompressed",
		table.CommitNumRetriesKey: "4", table.CommitMinRetryWaitMsKey: "2",
		table.PropertyFormatVersion: strconv.Itoa(1 + c.choices.IntN(3))}
	if c.choices.IntN(4) == 0 { // a short log takes away evidence, and deletes files that rivals are reading
		properties[table.MetadataDeleteAfterCommitEnabledKey], properties[table.MetadataPreviousVersionsMaxKey] = "true", "2"
	}
	if c.choices.IntN(2) == 0 {
		properties[table.WriteDeleteModeKey] = table.WriteModeMergeOnRead
	}
	id, with := c.identifier(made.name), catalog.WithProperties(properties)
	if made.appends = made.appends && c.catalog.Supports(catalog.FeatureStagedCreate); !made.appends {
		return c.catalog.CreateTable(ctx, id, testkit.Schema(), with)
	}
	c.aim(made)
	staged, err := c.catalog.StageTable(ctx, id, testkit.Schema(), with)
	if err != nil {
		return nil, err
	}
	tx := staged.NewTransaction()
	if err := made.appendRow(ctx, tx); err != nil {
		return nil, err
	}
	return commitOwn(ctx, tx)
}

func (c *client) commitToBoth(ctx context.Context, made *call, first *table.Table) error {
	second, err := c.catalog.LoadTable(ctx, c.identifier(made.other))
	if err != nil {
		return err
	}
	made.appends, made.sawOther = false, viewOf(second.Metadata())
	var commits []table.TableCommit
	for _, t := range []*table.Table{first, second} {
		commits = append(commits, table.TableCommit{Identifier: t.Identifier(),
			Requirements: []table.Requirement{table.AssertTableUUID(t.Metadata().TableUUID())},
			Updates:      []table.Update{table.NewSetPropertiesUpdate(made.mark())}})
	}
	return c.catalog.CommitTransaction(ctx, commits)
}

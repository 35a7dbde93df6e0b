package federation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/sqldb"
)

const (
	storeTable       = "lakedial_catalogs"
	storeConnections = 10
	selectRows       = "SELECT id, name, version, definition FROM " + storeTable
)

var storeAdvice = sqldb.Advice{URL: "the store's URL", Tables: storeTable}

// database is the store that registries share.
type database struct{ pool *sqldb.Pool }

// openDatabase looks before it creates, since most users may not create. Another process may create the table first.
func openDatabase(ctx context.Context, pool *sqldb.Pool) (store, error) {
	err := pool.Read(ctx, func(ctx context.Context, db sqldb.Session) error {
		if _, err := db.Columns(ctx, storeTable); pool.Diagnose(err) != sqldb.MissingTable {
			return err
		}
		failure := db.Exec(ctx,
			"CREATE TABLE IF NOT EXISTS "+storeTable+" (id VARCHAR(36) NOT NULL PRIMARY KEY, name VARCHAR(128) NOT NULL UNIQUE, "+
				"version BIGINT NOT NULL, definition "+pool.LongText+" NOT NULL)"+pool.TableOptions)
		if _, err := db.Columns(ctx, storeTable); err != nil {
			return cmp.Or(failure, err)
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return database{pool}, nil
}

type row struct {
	ID, Name, Definition string
	Version              int64
}

func (r row) record() record {
	c := record{ID: r.ID, Name: r.Name, Version: r.Version}
	switch err := json.Unmarshal([]byte(r.Definition), &c.body); {
	case c.Format > storeFormat:
		c.body, c.err = body{}, config.Invalid("its row in %s has format %d, which only a later release of this library reads", storeTable,
			c.Format)
	case err != nil || c.Format < 1:
		c.body, c.err = body{}, config.Invalid("its row in %s is damaged; drop the catalog and create it again", storeTable)
	}
	return c
}

func byIDs(rows []row, err error) (map[string]record, error) {
	records := map[string]record{}
	for _, r := range rows {
		records[r.ID] = r.record()
	}
	return records, cmp.Or(err, records[wholeID].err)
}

func (d database) get(ctx context.Context, by column, value string) (map[string]record, error) {
	return byIDs(sqldb.Select[row](ctx, d.pool, fmt.Sprintf("%s WHERE %s = ? OR id = ?", selectRows, by), value, wholeID))
}

func (d database) all(ctx context.Context) (map[string]record, error) {
	return byIDs(sqldb.Select[row](ctx, d.pool, selectRows))
}

func (d database) swap(ctx context.Context, base int64, next record) error {
	text, err := json.Marshal(next.body)
	if err != nil {
		return errs.Refused(err)
	}
	err = d.pool.Transact(ctx, func(ctx context.Context, db sqldb.Session) error {
		if base == 0 {
			return db.Exec(ctx, "INSERT INTO "+storeTable+" (id, name, version, definition) VALUES (?, ?, ?, ?)", next.ID, next.Name,
				next.Version, string(text))
		}
		return db.ChangeOne(ctx, "UPDATE "+storeTable+" SET name = ?, version = ?, definition = ? WHERE id = ? AND version = ?", next.Name,
			next.Version, string(text), next.ID, base)
	})
	switch {
	case d.pool.Diagnose(err) != sqldb.DuplicateKey:
		return err
	case next.ID == wholeID:
		return errs.Refused(errs.ErrConflict)
	}
	return errs.Refused(ErrCatalogAlreadyExists)
}

func (d database) remove(ctx context.Context, base record) error {
	return d.pool.Transact(ctx, func(ctx context.Context, db sqldb.Session) error {
		return db.ChangeOne(ctx, "DELETE FROM "+storeTable+" WHERE id = ? AND version = ?", base.ID, base.Version)
	})
}

func (d database) close() error { return d.pool.Close() }

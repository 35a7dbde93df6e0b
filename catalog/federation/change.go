package federation

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/wire/dorissql"
)

// Drop forgets a definition. It changes nothing in the catalog itself.
func (r *Registry) Drop(ctx context.Context, name string) error {
	return failed("drop", name, untilSettled(ctx, func() error {
		c, _, err := r.load(ctx, name)
		if err != nil {
			return err
		}
		err = r.settle(ctx, c, r.store.remove(ctx, c), func(now record) bool { return now.ID == "" })
		if err == nil {
			r.learn(c.ID, nil)
		}
		return err
	}))
}

// Disable makes each call to a catalog fail with [ErrDisabled], and closes it. Its definition can still be read and altered.
func (r *Registry) Disable(ctx context.Context, name string) error {
	return failed("disable", name, r.update(ctx, name, setDisabled(true)))
}

// Enable undoes Disable. It makes no request to the catalog.
func (r *Registry) Enable(ctx context.Context, name string) error {
	return failed("enable", name, r.update(ctx, name, setDisabled(false)))
}

// DisableAll disables the whole registry, for every process that shares its store.
func (r *Registry) DisableAll(ctx context.Context) error { return r.updateWhole(ctx, "disable", true) }

// EnableAll undoes DisableAll. A catalog that was disabled by itself stays so.
func (r *Registry) EnableAll(ctx context.Context) error { return r.updateWhole(ctx, "enable", false) }

// Refresh has every process drop what it has cached of a catalog, and resolve its secrets again.
func (r *Registry) Refresh(ctx context.Context, name string) error {
	return failed("refresh", name, r.update(ctx, name, func(c *record) error {
		c.Generation++
		return nil
	}))
}

func setDisabled(disabled bool) func(*record) error {
	return func(c *record) error {
		c.Disabled = disabled
		return nil
	}
}

// update runs edit again if another writer gets in first.
func (r *Registry) update(ctx context.Context, name string, edit func(*record) error) error {
	return untilSettled(ctx, func() error {
		c, _, err := r.load(ctx, name)
		if err = errors.Join(err, c.err); err == nil {
			err = edit(&c)
		}
		if err != nil {
			return err
		}
		return r.write(ctx, c)
	})
}

func (r *Registry) updateWhole(ctx context.Context, verb string, disabled bool) error {
	err := untilSettled(ctx, func() error {
		if err := r.admit(ctx); err != nil {
			return err
		}
		found, err := r.store.get(ctx, byID, wholeID)
		if err != nil {
			return err
		}
		return r.write(ctx, record{ID: wholeID, Version: found[wholeID].Version, body: body{Disabled: disabled}})
	})
	if err != nil {
		return fmt.Errorf("%s the registry: %w", verb, err)
	}
	return nil
}

// untilSettled needs no limit but ctx: each conflict is another writer's success.
func untilSettled(ctx context.Context, attempt func() error) error {
	for n := 1; ; n++ {
		if err := attempt(); !errors.Is(err, errs.ErrConflict) {
			return err
		}
		if err := retry.Sleep(ctx, retry.Conflict.Delay(n)); err != nil {
			return err
		}
	}
}

// write stores c in place of the version that it was read at.
func (r *Registry) write(ctx context.Context, c record) error {
	next := c
	next.Version, next.Format, next.Updated, next.Change = c.Version+1, storeFormat, time.Now().UTC(), rand.Text()
	err := r.settle(ctx, c, r.store.swap(ctx, c.Version, next), func(now record) bool { return now.Change == next.Change })
	if err == nil {
		r.learn(next.ID, map[string]record{next.ID: next})
	}
	return err
}

// settle finds out what became of a change to base whose reply was lost.
func (r *Registry) settle(ctx context.Context, base record, sent error, applied func(now record) bool) error {
	const patience = 5 * time.Second
	if sent == nil || errors.Is(sent, errs.ErrRefused) {
		return sent
	}
	return backend.CheckCommitStatus(ctx, patience, sent, func(ctx context.Context) (backend.CommitStatus, error) {
		switch found, err := r.store.get(ctx, byID, base.ID); {
		case err != nil || found[base.ID].Version == base.Version:
			return backend.Pending, err
		case applied(found[base.ID]):
			return backend.Applied, nil
		}
		return backend.Undecidable, nil
	})
}

// Exec runs Apache Doris's statements about catalogs, with semicolons between them:
//
//	CREATE CATALOG [IF NOT EXISTS] name [COMMENT 'text'] PROPERTIES ('key' = 'value', ...)
//	ALTER CATALOG name SET PROPERTIES ('key' = 'value', ...) | MODIFY COMMENT 'text' | RENAME name
//	DROP CATALOG [IF EXISTS] name
//	REFRESH CATALOG name
//
// It reads the text as [catalog.ParseStatement] does, and runs nothing unless all of it is well formed. It stops at the
// first statement that fails, whose line is in the error; those before it have applied.
func (r *Registry) Exec(ctx context.Context, sql string) error {
	script, err := dorissql.ParseScript(sql)
	if err != nil {
		return config.Invalid("parse statements: %w", err)
	}
	for _, s := range script {
		if err := r.exec(ctx, s); err != nil {
			return fmt.Errorf("line %d: %w", s.Line, err)
		}
	}
	return nil
}

func (r *Registry) exec(ctx context.Context, s dorissql.Statement) error {
	switch s.Verb {
	case dorissql.CreateCatalog:
		return r.Create(ctx, s.Name, s.Properties, func(c *creation) { *c = creation{s.Comment, s.IfNotExists} })
	case dorissql.SetProperties:
		return r.Alter(ctx, s.Name, SetProperties(s.Properties))
	case dorissql.SetComment:
		return r.Alter(ctx, s.Name, SetComment(s.Comment))
	case dorissql.RenameCatalog:
		return r.Alter(ctx, s.Name, Rename(s.NewName))
	case dorissql.RefreshCatalog: // Doris's invalid_cache=false would keep some caches, which only saves work
		return r.Refresh(ctx, s.Name)
	}
	if err := r.Drop(ctx, s.Name); !s.IfExists || !errors.Is(err, ErrNoSuchCatalog) {
		return err
	}
	return nil
}

package rest

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// checkOwn refuses a commit to a table that only its real writer may change, which a server would allow.
// It makes a request only for a table that has not been seen, or not been checked for a mirror's mark lately.
func (c *client) checkOwn(ctx context.Context, commit backend.Commit) error {
	if metadata.Creates(commit.Requirements) {
		return nil
	}
	if commit.From != nil {
		return c.checkTable(ctx, commit.Key, commit.From, commit.MetadataLocation)
	}
	if last := c.tables.recall(commit.Key); last != nil && metadata.CheckOwn(last.Metadata) == nil {
		return c.checkTable(ctx, commit.Key, last.Metadata, last.Location)
	}
	return c.checkCurrent(ctx, commit.Key)
}

func (c *client) checkCurrent(ctx context.Context, key backend.Key) error {
	now, err := c.LoadTable(ctx, key)
	switch {
	case errors.Is(err, table.ErrInvalidMetadata): // the server may still be able to mend or remove it
		return c.checkUnmarked(ctx, key)
	case danglesAt(err) != "": // a mirror's source may have deleted the file, and the advice to restore it would mislead
		text, _ := c.visibleMark(ctx, key)
		return cmp.Or(mirroring.Parse(text).Covering(uuid.Nil, danglesAt(err)).Refusal(), err)
	case err != nil:
		return err
	}
	return c.checkTable(ctx, key, now.Metadata, now.Location)
}

// unmarkedFor is how long a table is taken to be no mirror's. To become one, it must be dropped and come back.
const unmarkedFor = time.Minute

// clearance says when a table was found to have no mark.
type clearance struct {
	table uuid.UUID
	at    time.Time
}

func (c *client) checkTable(ctx context.Context, key backend.Key, meta table.Metadata, location string) error {
	if err := metadata.CheckOwn(meta); err != nil {
		return err
	}
	if last, known := c.tables.unmarked.GetIfPresent(key.String()); known && last.table == meta.TableUUID() && time.Since(last.at) < unmarkedFor {
		return nil
	}
	text, err := c.markToHeed(ctx, key)
	if err = cmp.Or(err, mirroring.Parse(text).Covering(meta.TableUUID(), location).Refusal()); err == nil {
		c.tables.unmarked.Set(key.String(), &clearance{meta.TableUUID(), time.Now()})
	}
	return err
}

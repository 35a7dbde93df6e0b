package catalog

import (
	"context"
	"errors"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/seam"
)

// holderOf prefers a shelf's own verbs to those of the engine that reads it.
func holderOf(backend backend.Backend, foreign backend.Foreign) mirroring.Target {
	holder, own := foreign.(mirroring.Target)
	if !own {
		holder, _ = backend.(mirroring.Target)
	}
	return holder
}

// serve lets a mirror or a migration in. Only read_only keeps one from a catalog that users cannot change.
func (c *client) serve(ctx context.Context, v *seam.Visit) error {
	if v.Changes && c.sealedByBlock {
		return errReadOnly
	}
	c.mu.RLock()
	closed := c.closed
	if !closed && v.Changes {
		c.changes.Add(1)
		defer c.changes.Done()
	}
	c.mu.RUnlock()
	if closed {
		return errClosed
	}
	if err := c.backend.Connect(ctx); err != nil {
		return err
	}
	return v.Run(ctx, seam.Inside{Names: c.names, Holder: c.holder, Foreign: c.foreign, Forget: c.backend.Forget})
}

// tell lets this process's mirrors know of a change that may have applied. state may be nil.
func tell(id Identifier, state *backend.Table, err error) {
	if err != nil && !errors.Is(err, ErrCommitStateUnknown) {
		return
	}
	news := seam.News{Identifier: id}
	if state != nil {
		for range state.Metadata.PreviousFiles() { // so it is no new table
			news.Table = state.Metadata.TableUUID()
			break
		}
	}
	seam.Tell(news)
}

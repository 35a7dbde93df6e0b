package commit

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// CreateView implements backend.Backend.
func (e *Engine) CreateView(ctx context.Context, key backend.Key, def backend.ViewDefinition) (result *backend.View, err error) {
	location, err := e.locate(ctx, key, def.Location)
	if err != nil {
		return nil, err
	}
	meta, err := view.NewMetadata(def.Version, def.Schema, location, def.Properties)
	if err != nil {
		return nil, errs.Tag(iceberg.ErrInvalidArgument, err)
	}
	err = retrying(ctx, func() (err error) {
		if err := e.vacant(ctx, key, backend.IcebergView); err != nil {
			return err
		}
		result, err = e.applyView(ctx, backend.Move{Key: key, Next: backend.Revision{View: meta}})
		return err
	})
	return result, err
}

// UpdateView implements backend.Backend.
func (e *Engine) UpdateView(
	ctx context.Context, key backend.Key, requirements []view.Requirement, updates []view.Update,
) (result *backend.View, err error) {
	err = retrying(ctx, func() error {
		base, previous, err := e.followView(ctx, key, func() (backend.Pointer, error) { return e.base(ctx, key, backend.IcebergView) })
		if err != nil {
			return err
		}
		for _, r := range requirements {
			if err := r.Validate(previous); err != nil {
				return fmt.Errorf("%w: %w", table.ErrCommitFailed, err)
			}
		}
		next, err := metadata.BuildView(previous, updates)
		switch {
		case err != nil:
			return errs.Tag(iceberg.ErrInvalidArgument, err)
		case len(next.Changes) == 0:
			result = &backend.View{Metadata: previous, Location: base.Location}
		default:
			revision := backend.Revision{View: next.Metadata, Replaces: previous.Properties()}
			result, err = e.applyView(ctx, backend.Move{Key: key, Base: base, Next: revision})
		}
		return err
	})
	return result, err
}

// applyView names and encodes the file of a move that has only its next metadata, and makes the move.
func (e *Engine) applyView(ctx context.Context, m backend.Move) (*backend.View, error) {
	meta := m.Next.View
	gzip, err := metadata.WantsGzip(meta.Properties(), true) // Java's default for views
	if err != nil {
		return nil, err
	}
	m.Next.Format = backend.IcebergView
	m.Next.Location = metadata.NextLocation(meta.Location(), meta.Properties(), m.Base.Location, "", gzip)
	text, err := json.Marshal(meta)
	if err != nil {
		return nil, errs.Errorf(iceberg.ErrInvalidArgument, "encode metadata: %w", err)
	}
	stored, err := metadata.ParseView(text) // as every reader will have it, and sharing nothing with the caller's updates
	if err != nil {
		return nil, errs.Errorf(iceberg.ErrInvalidArgument, "encode metadata: %w", err)
	}
	if err := metadata.CheckLoadable(text, true, e.Files.Limits()); err != nil {
		return nil, err
	}
	if m.Next.Content, err = metadata.Pack(text, gzip); err != nil {
		return nil, err
	}
	if err := e.Apply(ctx, m); err != nil {
		return nil, err
	}
	e.Parsed.views.keep(m.Key, m.Next, stored)
	return &backend.View{Metadata: stored, Location: m.Next.Location}, nil
}

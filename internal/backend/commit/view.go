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

// LoadView implements backend.Backend.
func (e *Engine) LoadView(ctx context.Context, key backend.Key) (*backend.View, error) {
	p, meta, err := e.views.load(ctx, e, key)
	if err != nil {
		return nil, err
	}
	return &backend.View{Metadata: meta, Location: p.Location}, nil
}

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
		if err = e.vacant(ctx, key, backend.IcebergView); err == nil {
			result, err = e.applyView(ctx, key, backend.Pointer{}, nil, meta)
		}
		return err
	})
	return result, err
}

// UpdateView implements backend.Backend.
func (e *Engine) UpdateView(ctx context.Context, key backend.Key, requirements []view.Requirement, updates []view.Update) (result *backend.View, err error) {
	err = retrying(ctx, func() error {
		base, previous, err := e.views.load(ctx, e, key)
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
			result, err = e.applyView(ctx, key, base, previous.Properties(), next.Metadata)
		}
		return err
	})
	return result, err
}

func (e *Engine) applyView(ctx context.Context, key backend.Key, base backend.Pointer, replaces iceberg.Properties, meta view.Metadata) (*backend.View, error) {
	gzip, err := metadata.WantsGzip(meta.Properties(), true) // Java's default for views
	if err != nil {
		return nil, err
	}
	next := backend.Revision{View: meta, Replaces: replaces, Location: metadata.NextLocation(meta.Location(), meta.Properties(), base.Location, "", gzip)}
	text, err := json.Marshal(meta)
	if err == nil {
		next.Content, err = metadata.Pack(text, gzip)
	}
	if err == nil { // as every reader will have it, and sharing nothing with the caller's updates
		meta, err = metadata.ParseView(text)
	}
	if err != nil {
		return nil, errs.Errorf(iceberg.ErrInvalidArgument, "encode metadata: %w", err)
	}
	if err := metadata.CheckLoadable(text, true, e.files.Limits()); err != nil {
		return nil, err
	}
	if err := e.apply(ctx, change{Move: backend.Move{Key: key, Base: base, Next: next}}); err != nil {
		return nil, err
	}
	e.views.keep(key, next, meta)
	return &backend.View{Metadata: meta, Location: next.Location}, nil
}

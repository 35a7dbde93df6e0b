package rest

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/metadata"
	"github.com/lakedial/lakedial/internal/restapi"
)

// LoadView implements driver.Backend.
func (c *client) LoadView(ctx context.Context, key driver.Key) (*driver.View, error) {
	var loaded restapi.Loaded
	if err := c.get(ctx, restapi.LoadView, target{Key: key}, &loaded); err != nil {
		return nil, err
	}
	return parseView(loaded)
}

func parseView(loaded restapi.Loaded) (*driver.View, error) {
	meta, err := metadata.ParseView(loaded.Metadata)
	if err != nil {
		return nil, fault.Errorf(view.ErrInvalidViewMetadata, "the metadata that the server sent for %s cannot be used: %w", loaded.Location, err)
	}
	return &driver.View{Metadata: meta, Location: loaded.Location}, nil
}

// CreateView implements driver.Backend.
func (c *client) CreateView(ctx context.Context, key driver.Key, def driver.ViewDefinition) (*driver.View, error) {
	body := restapi.NewView{Name: key.Name, Location: def.Location, Schema: def.Schema, Version: def.Version, Properties: iceberg.Properties{}}
	maps.Copy(body.Properties, def.Properties)
	r, err := newPost(ctx, c, restapi.CreateView, target{Key: key}, body)
	if err != nil {
		return nil, err
	}
	return c.changeView(ctx, key, r, func(now view.Metadata) driver.Verdict {
		if isFreshViewFrom(now, def) {
			return driver.Applied
		}
		return driver.Undecidable
	})
}

// UpdateView implements driver.Backend.
func (c *client) UpdateView(ctx context.Context, key driver.Key, requirements []view.Requirement, updates []view.Update) (*driver.View, error) {
	r, err := newPost(ctx, c, restapi.UpdateView, target{Key: key},
		restapi.ViewCommit{Identifier: identifier(key), Requirements: requirements, Updates: append(view.Updates{}, updates...)})
	if err != nil {
		return nil, err
	}
	return c.changeView(ctx, key, r, func(now view.Metadata) driver.Verdict {
		if slices.ContainsFunc(requirements, func(r view.Requirement) bool { return r.Validate(now) != nil }) {
			return driver.Undecidable
		}
		next, err := metadata.BuildView(now, updates)
		if err == nil && next.CurrentVersionID() == now.CurrentVersionID() && len(next.Versions()) == len(now.Versions()) &&
			next.Location() == now.Location() && maps.Equal(next.Properties(), now.Properties()) {
			return driver.Applied
		}
		return driver.Pending
	})
}

func (c *client) changeView(ctx context.Context, key driver.Key, r *request, judge func(view.Metadata) driver.Verdict) (state *driver.View, _ error) {
	err := c.apply(ctx, change{
		request: r,
		accept: func(_ context.Context, got reply) (err error) {
			var loaded restapi.Loaded
			if err = got.Decode(&loaded); err == nil {
				state, err = parseView(loaded)
			}
			return err
		},
		look: func(ctx context.Context) (_ driver.Verdict, err error) {
			if state, err = c.LoadView(ctx, key); err != nil {
				return driver.Pending, unless(err, ice.ErrNoSuchView)
			}
			return judge(state.Metadata), nil
		},
	})
	if err != nil {
		return nil, err
	}
	return state, nil
}

package rest

import (
	"context"
	"errors"
	"net/url"
	"slices"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

func inNamespace(ns backend.Namespace) target { return target{Key: backend.Key{Namespace: ns}} }

// ListNamespaces implements driver.Namespaces.
func (c *client) ListNamespaces(ctx context.Context, parent backend.Namespace) (children []string, _ error) {
	s, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	var t target
	if len(parent) > 0 {
		if !c.Features().NestedNamespaces {
			_, err := c.LoadNamespace(ctx, parent)
			return nil, err
		}
		joined, err := s.joinLevels(parent)
		if err != nil {
			return nil, err
		}
		t.query = url.Values{"parent": {joined}}
	}
	// A server may pass over the parameter, or list all levels at once.
	pick := func(page icebergrest.Page) (names []string) {
		for _, ns := range page.Namespaces {
			if len(ns) > len(parent) && slices.Equal(ns[:len(parent)], parent) {
				names = append(names, ns[len(parent)])
			}
		}
		return names
	}
	for name, err := range c.names(ctx, icebergrest.ListNamespaces, t, pick) {
		if err != nil {
			return nil, err
		}
		children = append(children, name)
	}
	return children, nil
}

// LoadNamespace implements driver.Namespaces.
func (c *client) LoadNamespace(ctx context.Context, ns backend.Namespace) (iceberg.Properties, error) {
	var loaded icebergrest.Namespace
	if err := c.get(ctx, icebergrest.LoadNamespace, inNamespace(ns), &loaded); err != nil {
		return nil, err
	}
	if loaded.Properties == nil {
		return iceberg.Properties{}, nil
	}
	return loaded.Properties, nil
}

func (c *client) hasNamespace(ctx context.Context, ns backend.Namespace) (bool, error) {
	_, err := c.LoadNamespace(ctx, ns)
	if errors.Is(err, ice.ErrNoSuchNamespace) {
		return false, nil
	}
	return err == nil, err
}

// CreateNamespace implements driver.Namespaces. Most servers want the parent made first.
func (c *client) CreateNamespace(ctx context.Context, ns backend.Namespace, props iceberg.Properties) error {
	if props == nil {
		props = iceberg.Properties{} // some servers fail without the field
	}
	r, err := newPost(ctx, c, icebergrest.CreateNamespace, inNamespace(ns), icebergrest.Namespace{Namespace: ns, Properties: props})
	if err != nil {
		return err
	}
	if parent := ns[:len(ns)-1]; len(parent) > 0 {
		if exists, err := c.hasNamespace(ctx, parent); !exists && !errors.Is(err, errs.ErrPermissionDenied) {
			if err == nil {
				err = c.CreateNamespace(ctx, parent, nil)
			}
			if err != nil && !errors.Is(err, ice.ErrNamespaceAlreadyExists) {
				return err
			}
		}
	}
	return c.apply(ctx, change{request: r, look: func(ctx context.Context) (backend.CommitStatus, error) {
		now, err := c.LoadNamespace(ctx, ns)
		if errors.Is(err, ice.ErrNoSuchNamespace) {
			return backend.Pending, nil
		}
		if err == nil && !holdsAll(now, props) {
			return backend.Undecidable, nil
		}
		return verdictOf(true, err)
	}})
}

// UpdateNamespace implements driver.Namespaces.
func (c *client) UpdateNamespace(ctx context.Context, ns backend.Namespace, removals []string, updates iceberg.Properties) ([]string, error) {
	r, err := newPost(ctx, c, icebergrest.UpdateNamespace, inNamespace(ns), icebergrest.NamespaceUpdate{Removals: removals, Updates: updates})
	if err != nil {
		return nil, err
	}
	var summary ice.PropertiesUpdateSummary
	err = c.apply(ctx, change{
		request: r,
		accept:  func(_ context.Context, got reply) error { return got.Decode(&summary) },
		look: func(ctx context.Context) (backend.CommitStatus, error) {
			now, err := c.LoadNamespace(ctx, ns)
			summary.Removed = slices.DeleteFunc(slices.Clone(removals), func(key string) bool { _, set := now[key]; return set })
			return verdictOf(holdsAll(now, updates) && len(summary.Removed) == len(removals), err)
		},
	})
	return summary.Removed, err
}

func holdsAll(props, wanted iceberg.Properties) bool {
	for key, value := range wanted {
		if held, set := props[key]; !set || held != value {
			return false
		}
	}
	return true
}

// DropNamespace implements driver.Namespaces.
func (c *client) DropNamespace(ctx context.Context, ns backend.Namespace) error {
	r, err := c.newRequest(ctx, icebergrest.DropNamespace, inNamespace(ns))
	if err != nil {
		return err
	}
	return c.apply(ctx, change{request: r, look: func(ctx context.Context) (backend.CommitStatus, error) {
		exists, err := c.hasNamespace(ctx, ns)
		return verdictOf(!exists, err)
	}})
}

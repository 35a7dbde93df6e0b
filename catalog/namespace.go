package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/names"
)

func (c *client) ListNamespaces(ctx context.Context, parent Identifier) (found []Identifier, _ error) {
	err := c.read(ctx, operation{"ListNamespaces", "list namespaces"}, parent, func(ctx context.Context) error {
		names, err := c.names.Children(ctx, parent)
		for _, name := range names {
			found = append(found, child(parent, name))
		}
		return asMissing(err, ErrNoSuchNamespace)
	})
	return found, err
}

func (c *client) CreateNamespace(ctx context.Context, id Identifier, props iceberg.Properties) error {
	return c.write(ctx, operation{"CreateNamespace", "create namespace"}, id, func(ctx context.Context) error {
		ns, err := c.names.Namespace(ctx, id)
		if err == nil {
			err = c.checkOpen(ns)
		}
		if err == nil && len(ns) > 1 {
			err = c.require(ctx, FeatureNestedNamespaces)
		}
		if err == nil && len(props) > 0 {
			err = c.require(ctx, FeatureNamespaceProperties)
		}
		if err != nil {
			return asDenied(err)
		}
		return c.backend.CreateNamespace(ctx, ns, props)
	})
}

func (c *client) checkOpen(ns backend.Namespace) error {
	if !c.names.Opens(ns) {
		return asDenied(names.ErrHidden)
	}
	return nil
}

func (c *client) CheckNamespaceExists(ctx context.Context, id Identifier) (exists bool, _ error) {
	err := c.read(ctx, operation{"CheckNamespaceExists", "look for namespace"}, id, func(ctx context.Context) error {
		ns, err := c.existingNamespace(ctx, id)
		if err != nil {
			return unlessHidden(err)
		}
		if _, err = c.backend.LoadNamespace(ctx, ns); errors.Is(err, ErrNoSuchNamespace) {
			return nil
		}
		exists = err == nil
		return err
	})
	return exists, err
}

func (c *client) LoadNamespaceProperties(ctx context.Context, id Identifier) (props iceberg.Properties, _ error) {
	err := c.read(ctx, operation{"LoadNamespaceProperties", "load namespace"}, id, func(ctx context.Context) error {
		ns, err := c.existingNamespace(ctx, id)
		if err == nil {
			props, err = c.backend.LoadNamespace(ctx, ns)
		}
		return err
	})
	return props, err
}

func (c *client) UpdateNamespaceProperties(ctx context.Context, id Identifier, removals []string, updates iceberg.Properties) (summary ice.PropertiesUpdateSummary, _ error) {
	removals = slices.Compact(slices.Sorted(slices.Values(removals)))
	err := c.changeNamespace(ctx, operation{"UpdateNamespaceProperties", "update namespace"}, id, func(ctx context.Context, ns backend.Namespace) error {
		for _, key := range removals {
			if _, both := updates[key]; both {
				return fmt.Errorf("%w: the property %q is both removed and set", iceberg.ErrInvalidArgument, key)
			}
		}
		if err := c.require(ctx, FeatureNamespaceProperties); err != nil {
			return err
		}
		removed, err := c.backend.UpdateNamespace(ctx, ns, removals, updates)
		if err == nil {
			missing := slices.DeleteFunc(slices.Clone(removals), func(key string) bool { return slices.Contains(removed, key) })
			summary = ice.PropertiesUpdateSummary{Removed: removed, Updated: slices.Sorted(maps.Keys(updates)), Missing: missing}
		}
		return err
	})
	return summary, err
}

func (c *client) DropNamespace(ctx context.Context, id Identifier) error {
	return c.changeNamespace(ctx, operation{"DropNamespace", "drop namespace"}, id, func(ctx context.Context, ns backend.Namespace) error { return c.backend.DropNamespace(ctx, ns) })
}

func (c *client) changeNamespace(ctx context.Context, op operation, id Identifier, change func(context.Context, backend.Namespace) error) error {
	return c.write(ctx, op, id, func(ctx context.Context) error {
		ns, err := c.existingNamespace(ctx, id)
		if err == nil {
			err = c.checkOpen(ns)
		}
		if err != nil {
			return err
		}
		return change(ctx, ns)
	})
}

package mirror

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/apache/iceberg-go"
	"golang.org/x/sync/singleflight"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/core"
)

// shape is what a target can hold.
type shape struct {
	mirroring.Traits
	nested, foldsCase bool
}

func shapeOf(a core.Abilities) shape {
	return shape{a.Traits, a.NestedNamespaces, a.MayFoldCase || !a.NestedNamespaces || a.RulesFoldCase}
}

// fold is the same for names that the target may take for one.
func (s shape) fold(name string) string {
	if s.foldsCase {
		return strings.ToLower(name)
	}
	return name
}

// route is a table's identifier in the source, and in a target.
type route struct{ id, to catalog.Identifier }

// clashes returns, by position, why each route cannot have its name in the target. It needs no request.
func (s shape) clashes(routes []route) map[int]error {
	found, holders := map[int]error{}, make(map[string]int, len(routes))
	clash := func(i, j int, how string) {
		found[i] = errs.Errorf(catalog.ErrInvalidIdentifier,
			"%s and %s would both %s in the target; map one of their namespaces to another, or leave one out",
			keyOf(routes[min(i, j)].id), keyOf(routes[max(i, j)].id), how)
		found[j] = found[i]
	}
	for i, r := range routes {
		name := s.fold(keyOf(r.to))
		switch j, taken := holders[name]; {
		case len(r.to) > 2 && !s.nested:
			found[i] = errs.Errorf(catalog.ErrInvalidIdentifier, "the target's namespaces have one level; map %s to such a name",
				keyOf(namespaceOf(r.id)))
		case s.Takes == lake.FormatDelta && strings.Contains(strings.Join(r.to, ""), "."):
			found[i] = errs.Errorf(catalog.ErrInvalidIdentifier, "a name in Unity cannot hold a dot")
		case taken:
			clash(i, j, "be "+name)
		default:
			holders[name] = i
		}
	}
	for i, r := range routes {
		for depth := 2; s.Folders && depth < len(r.to); depth++ {
			if j, taken := holders[s.fold(keyOf(r.to[:depth]))]; taken {
				clash(i, j, "need the folder "+keyOf(r.to[:depth]))
			}
		}
	}
	return found
}

// namespaces makes those of a target, and asks about each only once.
type namespaces struct {
	present sync.Map
	making  singleflight.Group
}

// ensure calls properties only if it has to create the namespace.
func (n *namespaces) ensure(
	ctx context.Context, c catalog.Catalog, ns catalog.Identifier, properties func() (iceberg.Properties, error),
) error {
	key := keyOf(ns)
	if _, present := n.present.Load(key); present {
		return nil
	}
	_, err, _ := n.making.Do(key, func() (any, error) {
		if exists, err := c.CheckNamespaceExists(ctx, ns); err != nil || exists {
			return nil, err
		}
		props, err := properties()
		if err == nil {
			err = c.CreateNamespace(ctx, ns, props)
		}
		if errors.Is(err, catalog.ErrNamespaceAlreadyExists) {
			err = nil
		}
		return nil, err
	})
	if err == nil {
		n.present.Store(key, nil)
	}
	return err
}

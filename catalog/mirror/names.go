package mirror

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"slices"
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

const defaultPrefix = "source-"

// addressKey matches the properties that say which catalog is meant, under each of their aliases.
// Marks hold a digest of their values, so a change here renames every unnamed mirror.
var addressKey = regexp.MustCompile(
	`(^|[._-])(uris?|url|warehouse|prefix|catalog([._-]?(name|id|default))?)$|^(glue|dlf)\.(.*[._-])?(id|uid|region|endpoint)$|` +
		`^external_catalog\.name$`)

// otherKey matches those among them that only say how to log in, or where a driver is.
var otherKey = regexp.MustCompile(`oauth|token|driver|key|external[._-]id|sign`)

// nameOf is the same for two blocks with one address. A name from WithName would not do: most catalogs have the same default.
func nameOf(source catalog.Catalog) string {
	var address []string
	for key, value := range source.Properties() {
		if key = strings.ToLower(key); addressKey.MatchString(key) && !otherKey.MatchString(key) {
			address = append(address, url.QueryEscape(strings.TrimRight(strings.TrimSpace(value), "/")))
		}
	}
	slices.Sort(address)
	return defaultPrefix + mirroring.Digest(strings.Join(slices.Compact(address), " "))[:12]
}

func (m *Mirror) made(mark *mirroring.Mark, id catalog.Identifier) bool {
	return mark != nil && mark.Mirror == m.name && slices.Equal(mark.Source, id)
}

// mayHaveMade holds for the mark of an unnamed mirror, whose source may be this one's under another address.
// The entry is taken over only if it shows a state from the history of this source's table.
func (m *Mirror) mayHaveMade(mark *mirroring.Mark, id catalog.Identifier) bool {
	return mark != nil && strings.HasPrefix(mark.Mirror, defaultPrefix) && strings.HasPrefix(m.name, defaultPrefix) &&
		slices.Equal(mark.Source, id)
}

// notOurs says whose an entry is.
func (m *Mirror) notOurs(entry mirroring.Entry, to catalog.Identifier) error {
	switch mark := entry.Mark; {
	case mark == nil:
		return errs.Errorf(catalog.ErrTableAlreadyExists,
			"the target has an entry %s that no mirror made; check that source and target are the right way round, "+
				"and then map the namespace to another, or drop the entry without its files", keyOf(to))
	case mark.Mirror == m.name:
		return errs.Errorf(catalog.ErrTableAlreadyExists, "the target's %s mirrors %s; drop it there, or map the namespace to another",
			keyOf(to), keyOf(mark.Source))
	default:
		return errs.Errorf(catalog.ErrTableAlreadyExists,
			"the target's %s belongs to the mirror %q; give this one that name if they have one source, or map the namespace to another",
			keyOf(to), mark.Mirror)
	}
}

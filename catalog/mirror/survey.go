package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/core"
)

// survey is one listing of the source, which all targets share.
type survey struct {
	began  time.Time
	tables []*listed
	gaps   gaps
}

type listed struct {
	id  catalog.Identifier
	key string
	backend.Entry
	// point is nil if the listing gave the pointer. It asks the source once, however many targets call it.
	point func() (backend.Pointer, error)
}

// format is IcebergTable for a Paimon table that may publish as one.
func (l *listed) format() backend.Format {
	if l.MayPublish {
		return backend.IcebergTable
	}
	return l.Format
}

func (l *listed) pointer() (backend.Pointer, error) {
	if l.point == nil {
		return l.Pointer, nil
	}
	return l.point()
}

// gaps are the namespaces that could not be listed.
type gaps []gap

type gap struct {
	ns  catalog.Identifier // empty for the top level
	err error
}

// isTransient is false for a namespace that is denied or missing, which is no reason to list all the others more often.
func (g gap) isTransient() bool {
	return stateAfter(g.err) == StateFailed && !errors.Is(g.err, catalog.ErrNoSuchNamespace)
}

// over returns why a table may be missing from the listing, if it may.
func (g gaps) over(id catalog.Identifier) error {
	for _, gap := range g {
		if within(namespaceOf(id), gap.ns) && !errors.Is(gap.err, catalog.ErrNoSuchNamespace) {
			return gap.err
		}
	}
	return nil
}

func (g gaps) err() error {
	var errs []error
	for _, gap := range g {
		errs = append(errs, gap.err)
	}
	return errors.Join(errs...)
}

func (s *survey) err() error { return s.gaps.err() }

func (s *settings) listingTime() time.Duration { return max(10*s.timeout, s.timeout) }

// walk calls visit once for each namespace at or below roots, or for each of the catalog's if there are none.
// A root that does not exist is a gap. Any other namespace that has just gone is not.
func (s *settings) walk(
	ctx context.Context, c catalog.Catalog, roots []catalog.Identifier, visit func(context.Context, catalog.Identifier) error,
) (missed gaps) {
	seen, queue := map[string]bool{}, slices.Clone(roots)
	if len(roots) == 0 {
		queue = []catalog.Identifier{nil}
	}
	for i := 0; i < len(queue); i++ {
		ns := queue[i]
		if seen[keyOf(ns)] {
			continue
		}
		seen[keyOf(ns)] = true
		ctx, cancel := context.WithTimeout(ctx, s.listingTime())
		var err error
		if len(ns) > 0 {
			err = visit(ctx, ns)
		}
		if len(ns) == 0 || c.Supports(catalog.FeatureNestedNamespaces) {
			children, childErr := c.ListNamespaces(ctx, ns)
			queue, err = append(queue, children...), cmp.Or(err, childErr)
		}
		cancel()
		if err != nil && (i < len(roots) || !errors.Is(err, catalog.ErrNoSuchNamespace)) {
			missed = append(missed, gap{ns, err})
		}
	}
	return missed
}

// list surveys the chosen tables of a source. ctx must last as long as the survey is used.
func (s *settings) list(ctx context.Context, source catalog.Catalog) *survey {
	found := &survey{began: time.Now()}
	found.gaps = s.walk(ctx, source, s.roots, func(listing context.Context, id catalog.Identifier) error {
		held, err := pointersOf(source).List(listing, id)
		for _, entry := range held.Entries {
			l := &listed{id: slices.Concat(id, []string{entry.Name}), Entry: entry}
			if name := strings.TrimSuffix(entry.Name, mirroring.Parked); !s.chooses(slices.Concat(id, []string{name})) {
				continue
			}
			l.key = keyOf(l.id)
			if l.format() == backend.IcebergTable && entry.Pointer.Format != backend.IcebergTable {
				l.point = sync.OnceValues(func() (backend.Pointer, error) {
					ctx, cancel := context.WithTimeout(ctx, s.timeout)
					defer cancel()
					return pointersOf(source).CurrentOfListed(ctx, backend.Key{Namespace: held.Namespace, Name: entry.Stored})
				})
			}
			found.tables = append(found.tables, l)
		}
		return err
	})
	return found
}

func (m *Mirror) survey(ctx context.Context) *survey {
	s := m.list(ctx, m.source)
	if ctx.Err() != nil {
		return s
	}
	m.mu.Lock()
	before, err := m.listing, s.err()
	m.listing = err
	m.mu.Unlock()
	if err != nil && textOf(err) != textOf(before) {
		m.log.WarnContext(ctx, "the source could not be listed in full", "error", err)
	}
	return s
}

func pointersOf(c catalog.Catalog) core.Pointers { return core.Pointers{Of: c} }

package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/seam"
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

func publicFormat(f backend.Format) catalog.Format { return catalog.Format(f.Public()) }

// gaps are the namespaces that could not be listed.
type gaps []gap

type gap struct {
	ns  catalog.Identifier // empty for the top level
	err error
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
func (s *settings) walk(ctx context.Context, c catalog.Catalog, roots []catalog.Identifier, visit func(context.Context, catalog.Identifier) error) (missed gaps) {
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
			if queue = append(queue, children...); err == nil {
				err = childErr
			}
		}
		cancel()
		if err != nil && (i < len(roots) || !errors.Is(err, catalog.ErrNoSuchNamespace)) {
			missed = append(missed, gap{ns, err})
		}
	}
	return missed
}

// entriesOf lists a namespace with the pointers that come free, and returns the backend's name for it.
func entriesOf(ctx context.Context, c catalog.Catalog, id catalog.Identifier) (ns backend.Namespace, entries []backend.Entry, _ error) {
	err := seam.Read(ctx, c, func(ctx context.Context, in seam.Inside) (err error) {
		if ns, err = in.Namespace(ctx, id); err != nil {
			return err
		}
		for entry, err := range in.Entries(ctx, ns, backend.AnyFormat) {
			if err != nil {
				return err
			}
			entries = append(entries, entry)
		}
		return nil
	})
	if err != nil {
		return nil, nil, fmt.Errorf("catalog %q: list entries of %s: %w", c.Name(), keyOf(id), err)
	}
	return ns, entries, nil
}

// list surveys the chosen tables of a source. ctx must last as long as the survey is used.
func (s *settings) list(ctx context.Context, source catalog.Catalog) *survey {
	found := &survey{began: time.Now()}
	found.gaps = s.walk(ctx, source, s.roots, func(listing context.Context, id catalog.Identifier) error {
		ns, entries, err := entriesOf(listing, source, id)
		for _, entry := range entries {
			l := &listed{id: slices.Concat(id, []string{entry.Name}), Entry: entry}
			if name := strings.TrimSuffix(entry.Name, mirroring.Parked); !s.chooses(slices.Concat(id, []string{name})) {
				continue
			}
			if l.key = keyOf(l.id); l.format() == backend.IcebergTable && entry.Pointer.Format != backend.IcebergTable {
				l.point = sync.OnceValues(func() (p backend.Pointer, _ error) {
					ctx, cancel := context.WithTimeout(ctx, s.timeout)
					defer cancel()
					err := seam.Read(ctx, source, func(ctx context.Context, in seam.Inside) (err error) {
						p, err = in.Holder.CurrentPointer(ctx, backend.Key{Namespace: ns, Name: entry.Stored})
						return err
					})
					return p, err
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

// inside runs a function on one name of a catalog. visit is seam.Read or seam.Write.
func inside[T any](ctx context.Context, visit func(context.Context, seam.Pinger, func(context.Context, seam.Inside) error) error,
	c catalog.Catalog, id catalog.Identifier, run func(context.Context, seam.Inside, backend.Key) (T, error),
) (result T, _ error) {
	err := visit(ctx, c, func(ctx context.Context, in seam.Inside) error {
		key, err := in.Key(ctx, id)
		if err == nil {
			result, err = run(ctx, in, key)
		}
		return err
	})
	return result, err
}

// pointerOf asks a catalog itself, past every cache. A name that its rules hide is an error, not a missing entry.
func pointerOf(ctx context.Context, c catalog.Catalog, id catalog.Identifier) (backend.Pointer, error) {
	return inside(ctx, seam.Read, c, id, func(ctx context.Context, in seam.Inside, key backend.Key) (backend.Pointer, error) {
		return in.Holder.CurrentPointer(ctx, key)
	})
}

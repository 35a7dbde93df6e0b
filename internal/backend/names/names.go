// Package names stands between the identifiers that callers use and the names that a backend holds:
// it checks them, and applies the include lists, the case modes and the root namespace.
package names

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
)

// ErrHidden is the error for a name that the rules keep from the caller, whether or not it exists.
var ErrHidden = errors.New("the catalog's include lists, exclude list or name mapping hide this name")

// Names applies rules to a backend. It asks the backend only where case is ignored, or might be.
type Names struct {
	Rules
	Backend backend.ReadBackend
}

// path is how the lists and the mapping write a namespace.
func (r Rules) path(ns backend.Namespace) string { return strings.Join(ns[len(r.root):], ".") }

func (r Rules) childPath(parent backend.Namespace, name string) string {
	return r.path(backend.Key{Namespace: parent, Name: name}.Levels())
}

func (r Rules) childSpelling(parent backend.Namespace) spelling {
	return spelling{r.namespaces, r.mapping[scope{kind: "namespace", namespace: r.path(parent)}]}
}

func (r Rules) entrySpelling(ns backend.Namespace) spelling {
	return spelling{r.tables, r.mapping[scope{kind: "table", namespace: r.path(ns)}]}
}

// Columns returns the function that gives the shown name of each column of one table in turn.
func (r Rules) Columns(key backend.Key) func(remote string) (string, error) {
	return spelling{r.columns, r.mapping[scope{kind: "column", namespace: r.path(key.Namespace), table: key.Name}]}.lister()
}

// Opens reports whether the caller may change a namespace, which it may not if it only leads to an included one.
func (r Rules) Opens(ns backend.Namespace) bool { return r.filter.opens(r.path(ns)) }

// FoldsCase reports whether the rules take names that differ only in case for one.
func (r Rules) FoldsCase() bool { return r.namespaces != exactCase || r.tables != exactCase }

// Around returns, but for case, the backend's levels of a table or a namespace, or of a namespace that holds it.
// It asks nothing.
func (r Rules) Around(id []string) []string {
	if len(r.mapping) > 0 {
		return nil
	}
	return slices.Concat(r.root, id)
}

// Namespace translates a namespace's identifier.
func (n Names) Namespace(ctx context.Context, id []string) (backend.Namespace, error) {
	if len(id) == 0 {
		return nil, fmt.Errorf("%w: no namespace is named", ErrMalformed)
	}
	if err := check(id); err != nil {
		return nil, err
	}
	ns := slices.Clone(n.root)
	for _, level := range id {
		remote, err := n.childSpelling(ns).remote(level, func() ([]string, error) { return orNone(n.children(ctx, ns)) })
		if err != nil {
			return nil, err
		}
		if err := n.checkDistinct(ctx, ns, remote); err != nil {
			return nil, err
		}
		ns = append(ns, remote)
	}
	if !n.filter.shows(n.path(ns)) {
		return nil, ErrHidden
	}
	return ns, nil
}

// checkDistinct hides another spelling of a namespace that the lists guard, unless the backend holds it as one of its own.
func (n Names) checkDistinct(ctx context.Context, parent backend.Namespace, name string) error {
	if !n.filter.resembles(n.childPath(parent, name)) {
		return nil
	}
	held, err := orNone(n.children(ctx, parent))
	if err == nil && !slices.Contains(held, name) {
		return ErrHidden
	}
	return err
}

// Key translates the identifier of a table or a view.
func (n Names) Key(ctx context.Context, id []string) (backend.Key, error) {
	if len(id) < 2 {
		return backend.Key{}, fmt.Errorf(`%w: it needs a namespace and a name as separate elements, such as {"sales", "orders"}`,
			ErrMalformed)
	}
	if err := check(id); err != nil {
		return backend.Key{}, err
	}
	ns, err := n.Namespace(ctx, id[:len(id)-1])
	if err != nil {
		return backend.Key{}, err
	}
	name, err := n.entrySpelling(ns).remote(id[len(id)-1], func() (names []string, _ error) {
		for entry, err := range n.entries(ctx, ns, backend.AnyFormat) {
			if err != nil {
				return orNone(nil, err)
			}
			names = append(names, entry.Name)
		}
		return names, nil
	})
	if err == nil && !n.filter.showsTable(n.path(ns), name) {
		err = ErrHidden
	}
	return backend.Key{Namespace: ns, Name: name}, err
}

func orNone(names []string, err error) ([]string, error) {
	if errors.Is(err, ice.ErrNoSuchNamespace) {
		return nil, nil
	}
	return names, err
}

// Children returns the shown last level of each namespace in parent, in order. parent is empty for the top level.
func (n Names) Children(ctx context.Context, parent []string) (names []string, err error) {
	ns := n.root
	if len(parent) == 0 {
		names, err = orNone(n.children(ctx, ns))
	} else if ns, err = n.Namespace(ctx, parent); err == nil {
		names, err = n.children(ctx, ns)
	}
	if err != nil {
		return nil, err
	}
	shown := n.childSpelling(ns).lister()
	for i := range names {
		if names[i], err = shown(names[i]); err != nil {
			return nil, err
		}
	}
	slices.Sort(names)
	return names, nil
}

func (n Names) children(ctx context.Context, parent backend.Namespace) ([]string, error) {
	names, err := n.Backend.ListNamespaces(ctx, parent)
	return slices.DeleteFunc(names, func(name string) bool {
		return !n.filter.shows(n.childPath(parent, name))
	}), err
}

// Entries yields the entries of a namespace under their shown names. It ends at the first error.
func (n Names) Entries(ctx context.Context, ns backend.Namespace, format backend.Format) iter.Seq2[backend.Entry, error] {
	return func(yield func(backend.Entry, error) bool) {
		shown := n.entrySpelling(ns).lister()
		for entry, err := range n.entries(ctx, ns, format) {
			if err == nil {
				entry.Stored = entry.Name
				entry.Name, err = shown(entry.Name)
			}
			if !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

func (n Names) entries(ctx context.Context, ns backend.Namespace, format backend.Format) iter.Seq2[backend.Entry, error] {
	return func(yield func(backend.Entry, error) bool) {
		path := n.path(ns)
		for entry, err := range n.Backend.List(ctx, ns, format) {
			if (err != nil || n.filter.showsTable(path, entry.Name)) && !yield(entry, err) {
				return
			}
		}
	}
}

// ErrMalformed is the error for an identifier that nothing could have. It wraps iceberg-go's.
var ErrMalformed = fmt.Errorf("%w", ice.ErrInvalidIdentifier)

// check refuses names that no backend should see: as part of a path or a URL they would mean something else.
func check(levels []string) error {
	for _, level := range levels {
		switch {
		case level == "":
			return fmt.Errorf("%w: a name is empty", ErrMalformed)
		case level == "." || level == "..":
			return fmt.Errorf("%w: %q cannot be a name", ErrMalformed, level)
		case !utf8.ValidString(level):
			return fmt.Errorf("%w: %q is not UTF-8", ErrMalformed, level)
		case strings.ContainsFunc(level, unicode.IsControl):
			return fmt.Errorf("%w: %q holds a control character", ErrMalformed, level)
		}
	}
	return nil
}

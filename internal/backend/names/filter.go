package names

import (
	"slices"
	"strings"
)

// filter is the include and exclude lists. A namespace is its levels, joined by dots.
type filter struct {
	include, exclude []string
	tables           map[string][]string
}

func within(namespace, outer string) bool {
	return namespace == outer || strings.HasPrefix(namespace, outer+".")
}

// opens reports whether the namespace and its tables are shown.
func (f filter) opens(namespace string) bool {
	inside := func(outer string) bool { return within(namespace, outer) }
	return !slices.ContainsFunc(f.exclude, inside) && (len(f.include) == 0 || slices.ContainsFunc(f.include, inside))
}

// resembles reports whether a backend that folds or trims names would take namespace for another, which a list hides or limits.
func (f filter) resembles(namespace string) bool {
	folded := strings.ToLower(strings.TrimSpace(namespace))
	alike := func(listed string) bool { return listed != namespace && strings.ToLower(listed) == folded }
	for limited := range f.tables {
		if alike(limited) {
			return true
		}
	}
	return slices.ContainsFunc(f.exclude, alike)
}

// shows also admits a namespace that only leads to an included one.
func (f filter) shows(namespace string) bool {
	return f.opens(namespace) || slices.ContainsFunc(f.include, func(inner string) bool { return within(inner, namespace) && f.opens(inner) })
}

func (f filter) showsTable(namespace, name string) bool {
	only, limited := f.tables[namespace]
	return f.opens(namespace) && (!limited || slices.Contains(only, name))
}

package driver

import (
	"strconv"
	"strings"
)

// Namespace is a list of levels.
type Namespace []string

// String joins the levels with dots, quoting any that would be ambiguous.
func (ns Namespace) String() string {
	levels := make([]string, len(ns))
	for i, level := range ns {
		levels[i] = level
		if quoted := strconv.Quote(level); level == "" || strings.ContainsAny(level, ". ") || len(quoted) != len(level)+2 {
			levels[i] = quoted
		}
	}
	return strings.Join(levels, ".")
}

// Key names a table or a view.
type Key struct {
	Namespace Namespace
	Name      string
}

// Levels returns the namespace's levels and the name, in a new slice.
func (k Key) Levels() []string {
	return append(k.Namespace[:len(k.Namespace):len(k.Namespace)], k.Name)
}

// String joins the levels as a namespace does.
func (k Key) String() string { return Namespace(k.Levels()).String() }

package fileio

import (
	"net/url"
	"strings"

	"github.com/lakedial/lakedial/internal/fileio/settings"
)

// Parse splits a location.
func Parse(location string) (settings.Location, error) { return settings.Parse(location) }

// Same reports whether two locations are one place, however each is spelt.
func Same(a, b string) bool {
	a, b = settings.Canonical(a), settings.Canonical(b)
	pathA, localA := strings.CutPrefix(a, "file:")
	pathB, localB := strings.CutPrefix(b, "file:")
	return a != "" && strings.TrimRight(a, "/") == strings.TrimRight(b, "/") || localA && localB && sameFile(pathA, pathB)
}

// Join appends names to a location, as they are.
func Join(location string, names ...string) string {
	return strings.Join(append([]string{strings.TrimRight(location, "/")}, names...), "/")
}

// Segment is the folder for a name that a user chose. It is escaped as iceberg-go would escape it in the
// paths of data files, which keeps all of a table's files together, and keeps "/" from starting a folder.
func Segment(name string) string { return url.PathEscape(name) }

// IsLocal reports whether a location is on this machine's disk.
func IsLocal(location string) bool {
	l, err := Parse(location)
	return err == nil && (l.Scheme == "" || l.Scheme == "file")
}

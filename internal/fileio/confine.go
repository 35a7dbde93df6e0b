package fileio

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

// Confined returns a view of the file system that touches nothing outside the folders.
// It is for work that is done on behalf of someone who is trusted less than the storage's identity.
func (s *FileSystem) Confined(folders Folders) *FileSystem {
	return &FileSystem{s.resolver, s.limits, &folders}
}

// Permit fails if the file system is confined and a location is outside its folders.
func (s *FileSystem) Permit(locations ...string) error {
	if s.confinement == nil {
		return nil
	}
	return s.confinement.Permit(locations...)
}

// Folders are the only places where some work may touch files. None permit nothing.
type Folders []string

// Permit fails if a location is outside the folders.
func (f Folders) Permit(locations ...string) error {
	for _, location := range locations {
		if slices.ContainsFunc(f, func(folder string) bool { return within(location, folder) }) {
			continue
		}
		if _, err := Parse(location); err != nil {
			return errs.Tag(ErrOutside, err)
		}
		return errs.Errorf(ErrOutside, "%q is outside the allowed locations", location)
	}
	return nil
}

// ErrOutside is Permit's refusal. It matches errs.ErrPermissionDenied.
var ErrOutside = errs.Errorf(errs.ErrPermissionDenied, "outside the allowed locations")

func within(location, folder string) bool {
	inner, outer := settings.Canonical(location), settings.Canonical(folder)
	rest, ok := strings.CutPrefix(inner+"/", strings.TrimRight(outer, "/")+"/")
	if !ok || inner == "" || outer == "" {
		return false
	}
	return !climbs.MatchString(unescapeSteps.Replace(dropControls.Replace(rest)))
}

// We take keys literally, but the next reader of a location may parse it as a URL. Some drop tabs and line breaks
// first, decode around a malformed escape, or end the path at ";" as well as at "?" and "#".
var (
	dropControls  = strings.NewReplacer("\t", "", "\r", "", "\n", "")
	unescapeSteps = strings.NewReplacer("%2e", ".", "%2E", ".", "%2f", "/", "%2F", "/", "%5c", "/", "%5C", "/", `\`, "/")
	climbs        = regexp.MustCompile(`(^|/)\.\. *[/?#;]`)
)

// IsAbsolute reports whether a location means the same to every process.
func IsAbsolute(location string) bool {
	l, err := Parse(location)
	return err == nil && (l.Scheme != "" || strings.HasPrefix(location, "/") || filepath.IsAbs(location))
}

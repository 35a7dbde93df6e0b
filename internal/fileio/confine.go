package fileio

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

type confinementKey struct{}

// Confine returns a context under which no store touches anything outside the given folders.
// It is for work that is done on behalf of someone who is trusted less than the store's identity.
func Confine(ctx context.Context, folders []string) context.Context {
	return context.WithValue(ctx, confinementKey{}, folders)
}

// Permit fails if ctx is confined and a location is outside its folders.
func Permit(ctx context.Context, locations ...string) error {
	folders, confined := ctx.Value(confinementKey{}).([]string)
	if !confined {
		return nil
	}
	for _, location := range locations {
		if slices.ContainsFunc(folders, func(folder string) bool { return within(location, folder) }) {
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

// pathKeys are the properties of a table or a view with which some engine places files.
var pathKeys = []string{"write.data.path", "write.metadata.path", "write.metadata.location", "write.object-storage.path", "write.folder-storage.path"}

// PermitProperties is Permit for the folders that properties name.
func PermitProperties(ctx context.Context, props iceberg.Properties) error {
	for _, key := range pathKeys {
		if folder := props[key]; folder != "" {
			asURL := folder // an allowed folder may itself have a character that ends a URL's path
			if end := strings.IndexAny(folder, "?#"); end >= 0 {
				asURL = folder[:end]
			}
			if err := Permit(ctx, folder, asURL); err != nil {
				return errs.Errorf(ErrOutside, "%s: %w", key, err)
			}
		}
	}
	return nil
}

// SamePaths reports whether two sets of properties place files in the same folders.
func SamePaths(a, b iceberg.Properties) bool {
	return !slices.ContainsFunc(pathKeys, func(key string) bool { return a[key] != b[key] })
}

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

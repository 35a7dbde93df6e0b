package s3tables

import (
	"fmt"
	"regexp"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// The service reserves some names of this form for itself. Those can be read, so refusing them is left to it.
var legalName = regexp.MustCompile(`^[0-9a-z][0-9a-z_]{0,254}$`)

func checkName(name string) error {
	if !legalName.MatchString(name) {
		return fmt.Errorf("%w: the catalog cannot hold %q: a name in S3 Tables has up to 255 lower-case letters, digits and underscores, "+
			"and does not start with an underscore", ice.ErrInvalidIdentifier, name)
	}
	return nil
}

// namespaceName returns the one level of a namespace that could exist.
func namespaceName(ns backend.Namespace) (*string, error) {
	if len(ns) != 1 {
		return nil, fmt.Errorf("%w: a namespace in S3 Tables has one level", ice.ErrNoSuchNamespace)
	}
	return &ns[0], errs.Tag(ice.ErrNoSuchNamespace, checkName(ns[0]))
}

func checkKey(key backend.Key) error {
	if _, err := namespaceName(key.Namespace); err != nil {
		return err
	}
	return checkName(key.Name)
}

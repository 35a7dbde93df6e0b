package names

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	ice "github.com/apache/iceberg-go/catalog"
)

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

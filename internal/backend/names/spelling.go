package names

import (
	"fmt"
	"strings"

	ice "github.com/apache/iceberg-go/catalog"
)

// ErrAmbiguous is the error for two names of the backend that the rules make one. It quotes both, and wraps iceberg-go's.
var ErrAmbiguous = fmt.Errorf("%w", ice.ErrInvalidIdentifier)

type caseMode string

const (
	exactCase caseMode = "0"
	lowerCase caseMode = "1"
	anyCase   caseMode = "2"
)

// spelling translates the names of one scope.
type spelling struct {
	mode   caseMode
	mapped map[string]string
}

func (s spelling) shown(remote string) string {
	if name, ok := s.mapped[remote]; ok {
		return name
	}
	if s.mode == lowerCase {
		return strings.ToLower(remote)
	}
	return remote
}

// folded is the same for all the names that match each other.
func (s spelling) folded(name string) string {
	if s.mode == exactCase {
		return name
	}
	return strings.ToLower(name)
}

// remote returns the backend's name for given, or the name to create if it has none.
// list is called only when case is ignored.
func (s spelling) remote(given string, list func() ([]string, error)) (string, error) {
	var candidates []string
	if s.mode != exactCase {
		var err error
		if candidates, err = list(); err != nil {
			return "", err
		}
	}
	for remote := range s.mapped {
		candidates = append(candidates, remote)
	}
	found := ""
	for _, remote := range candidates {
		if remote == found || s.folded(s.shown(remote)) != s.folded(given) {
			continue
		}
		if found != "" {
			return "", ambiguous(found, remote)
		}
		found = remote
	}
	if found != "" {
		return found, nil
	}
	if s.mode == lowerCase {
		given = strings.ToLower(given)
	}
	if _, renamed := s.mapped[given]; renamed {
		return "", ErrHidden
	}
	return given, nil
}

// lister returns shown for the names of one listing. It fails at a name that matches an earlier one.
func (s spelling) lister() func(remote string) (string, error) {
	if s.mode == exactCase && len(s.mapped) == 0 {
		return func(remote string) (string, error) { return remote, nil }
	}
	seen := map[string]string{}
	return func(remote string) (string, error) {
		name := s.shown(remote)
		if other, ok := seen[s.folded(name)]; ok {
			return "", ambiguous(other, remote)
		}
		seen[s.folded(name)] = remote
		return name, nil
	}
}

func ambiguous(a, b string) error {
	return fmt.Errorf("%w: %q and %q would have one name here; give one of them another in %s, or match names by exact case",
		ErrAmbiguous, min(a, b), max(a, b), mappingKey.Name)
}

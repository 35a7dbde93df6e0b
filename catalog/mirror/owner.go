package mirror

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/base/errs"
)

const defaultPrefix = "source-"

// addressKey matches the properties that say which catalog is meant, under each of their aliases.
// Marks hold a digest of their values, so a change here renames every unnamed mirror.
var addressKey = regexp.MustCompile(
	`(^|[._-])(uris?|url|warehouse|prefix|catalog([._-]?(name|id|default))?)$|^(glue|dlf)\.(.*[._-])?(id|uid|region|endpoint)$|` +
		`^external_catalog\.name$`)

// otherKey matches those among them that only say how to log in, or where a driver is.
var otherKey = regexp.MustCompile(`oauth|token|driver|key|external[._-]id|sign`)

// nameOf is the same for two blocks with one address. A name from WithName would not do: most catalogs have the same default.
func nameOf(source catalog.Catalog) string {
	var address []string
	for key, value := range source.Properties() {
		if key = strings.ToLower(key); addressKey.MatchString(key) && !otherKey.MatchString(key) {
			address = append(address, url.QueryEscape(strings.TrimRight(strings.TrimSpace(value), "/")))
		}
	}
	slices.Sort(address)
	return defaultPrefix + mirroring.Digest(strings.Join(slices.Compact(address), " "))[:12]
}

func (m *Mirror) made(mark *mirroring.Mark, id catalog.Identifier) bool {
	return mark != nil && mark.Mirror == m.name && slices.Equal(mark.Source, id)
}

// mayHaveMade holds for the mark of an unnamed mirror, whose source may be this one's under another address.
// The entry is taken over only if it shows a state from the history of this source's table.
func (m *Mirror) mayHaveMade(mark *mirroring.Mark, id catalog.Identifier) bool {
	return mark != nil && strings.HasPrefix(mark.Mirror, defaultPrefix) && strings.HasPrefix(m.name, defaultPrefix) &&
		slices.Equal(mark.Source, id)
}

// notOurs says whose an entry is.
func (m *Mirror) notOurs(entry mirroring.Entry, to catalog.Identifier) error {
	switch mark := entry.Mark; {
	case mark == nil:
		return errs.Errorf(catalog.ErrTableAlreadyExists,
			"the target has an entry %s that no mirror made; check that source and target are the right way round, "+
				"and then map the namespace to another, or drop the entry without its files", keyOf(to))
	case mark.Mirror == m.name:
		return errs.Errorf(catalog.ErrTableAlreadyExists, "the target's %s mirrors %s; drop it there, or map the namespace to another",
			keyOf(to), keyOf(mark.Source))
	default:
		return errs.Errorf(catalog.ErrTableAlreadyExists,
			"the target's %s belongs to the mirror %q; give this one that name if they have one source, or map the namespace to another",
			keyOf(to), mark.Mirror)
	}
}

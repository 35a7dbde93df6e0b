package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// Properties is the properties of one catalog or store, with a record of which groups have read them.
type Properties struct {
	values map[string]string
	bound  []*Group
}

// NewProperties trims keys and values. A blank value counts as absent.
func NewProperties(given map[string]string) (*Properties, error) {
	b := &Properties{values: make(map[string]string, len(given))}
	for name, value := range given {
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if earlier, ok := b.values[name]; ok && earlier != value {
			return nil, Invalid("%s is given twice, with different values: the two keys differ only in spaces", name)
		}
		b.values[name] = value
	}
	return b, nil
}

// Invalid returns an error that matches errs.ErrInvalidConfig.
func Invalid(format string, args ...any) error {
	return errs.Errorf(errs.ErrInvalidConfig, format, args...)
}

func (b *Properties) lookup(k Key) (name, value string) {
	if value = b.values[k.Name]; value != "" {
		return k.Name, value
	}
	for _, name = range k.Aliases {
		if value = b.values[name]; value != "" {
			return name, value
		}
	}
	return "", ""
}

// Has reports whether the block gives a value under exactly this name.
func (b *Properties) Has(name string) bool { return b.values[name] != "" }

// Bind checks the block's values for the keys of each group, and counts those keys as read.
func (b *Properties) Bind(groups ...*Group) error {
	var errs []error
	for _, g := range groups {
		if slices.Contains(b.bound, g) {
			continue
		}
		b.bound = append(b.bound, g)
		for _, d := range g.keys {
			errs = append(errs, b.check(d))
		}
	}
	return errors.Join(errs...)
}

func (b *Properties) check(d declaration) error {
	if d.prefix {
		return nil
	}
	name, value := b.lookup(d.Key)
	if name == "" {
		if d.Required {
			return Invalid("%s is required. %s", strings.Join(d.names(), " or "), strings.TrimSuffix(d.Help, "."))
		}
		return nil
	}
	if d.Reserved {
		return Invalid("%s cannot be supplied. %s", name, strings.TrimSuffix(d.Help, "."))
	}
	err := d.check(value)
	if err == nil {
		return nil
	}
	if !isSecret(name, value) {
		name = fmt.Sprintf("%s=%q", name, value)
	}
	if d.accepts == "" { // an outside driver's check says it
		return Invalid("%s is not valid: it accepts %w", name, errs.Scrub(err, value))
	}
	if errors.Is(err, ErrMalformed) {
		return Invalid("%s is not valid: it accepts %s", name, d.accepts)
	}
	return Invalid("%s is not valid: %w; it accepts %s", name, err, d.accepts)
}

// Unused lists, in order, the keys that no bound group reads.
func (b *Properties) Unused() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.values)), func(name string) bool {
		return slices.ContainsFunc(b.bound, func(g *Group) bool { return g.knows(name) })
	})
}

func (g *Group) knows(name string) bool {
	if _, ok := g.declared(name); ok {
		return true
	}
	return slices.ContainsFunc(g.ignored, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return name == pattern || open && strings.HasPrefix(name, prefix)
	})
}

func (g *Group) declared(name string) (declaration, bool) {
	for _, d := range g.keys {
		if d.prefix && strings.HasPrefix(name, d.Name) || d.Name == name || slices.Contains(d.Aliases, name) {
			return d, true
		}
	}
	return declaration{}, false
}

// Over returns a block that has b's values, and those of defaults where b has none under any of a key's names.
// Nothing is bound in it.
func (b *Properties) Over(defaults map[string]string) (*Properties, error) {
	merged := map[string]string{}
	maps.Copy(merged, defaults)
	for _, g := range groups {
		for _, d := range g.keys {
			if given, _ := b.lookup(d.Key); given != "" && !d.prefix {
				for _, name := range d.names() {
					delete(merged, name)
				}
			}
		}
	}
	for name, value := range b.values {
		if value != "" {
			merged[name] = value
		}
	}
	return NewProperties(merged)
}

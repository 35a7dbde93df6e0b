package federation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lakedial/lakedial/internal/base/config"
)

// Definition is what the registry keeps of a catalog. Reading one makes no request to that catalog.
type Definition struct {
	Name, Comment string
	// Family and Backend are those of [catalog.Summary].
	Family, Backend string
	// Properties has its secrets hidden.
	Properties map[string]string
	// Disabled is the catalog's own state, and RegistryDisabled that of the whole registry. It is usable only if neither is set.
	Disabled, RegistryDisabled bool
	Created, Updated           time.Time
	// Err is set, with only Name, if the store's row is damaged or comes from a later release. Such a catalog can only be dropped.
	Err error `json:"-"`
}

// record is a definition as it is stored. The registry's own has no name, and only Disabled counts in it.
type record struct {
	ID, Name string
	Version  int64
	body
	err error // why the body cannot be read
}

const (
	wholeID     = "registry"
	storeFormat = 1
)

// body is stored as JSON. Its maps are never changed once it has been stored.
type body struct {
	Format  int    `json:"format"`
	Comment string `json:"comment,omitempty"`
	Family  string `json:"family,omitempty"`
	Backend string `json:"backend,omitempty"`
	// Properties has a mask for each value that is in Sealed.
	Properties map[string]string `json:"properties,omitempty"`
	Sealed     *sealed           `json:"sealed,omitempty"`
	Disabled   bool              `json:"disabled,omitempty"`
	// Generation goes up with each change that calls for a new instance.
	Generation int64     `json:"generation"`
	Created    time.Time `json:"created"`
	Updated    time.Time `json:"updated"`
	// Change is random for each write, so that a writer can tell whether its own applied.
	Change string `json:"change"`
}

func (c record) definition(whole record) Definition {
	return Definition{Name: c.Name, Comment: c.Comment, Family: c.Family, Backend: c.Backend, Properties: config.Hide(c.Properties),
		Disabled: c.Disabled, RegistryDisabled: whole.Disabled, Created: c.Created, Updated: c.Updated, Err: c.err}
}

// List returns every definition, in the order of their names.
func (r *Registry) List(ctx context.Context) ([]Definition, error) {
	var records map[string]record
	err := r.admit(ctx)
	if err == nil {
		records, err = r.store.all(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("list catalogs: %w", err)
	}
	all := []Definition{}
	for c := range maps.Values(records) {
		if c.ID != wholeID {
			all = append(all, c.definition(records[wholeID]))
		}
	}
	slices.SortFunc(all, func(a, b Definition) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}

// Describe returns one definition, whether or not its catalog is disabled or can be reached.
func (r *Registry) Describe(ctx context.Context, name string) (Definition, error) {
	c, whole, err := r.load(ctx, name)
	if err != nil {
		return Definition{}, failed("describe", name, err)
	}
	return c.definition(whole), nil
}

// load asks the store for a definition that must exist, and for the registry's own.
func (r *Registry) load(ctx context.Context, name string) (c, whole record, _ error) {
	if err := r.admit(ctx); err != nil {
		return c, whole, err
	} else if checkName(name) != nil {
		return c, whole, ErrNoSuchCatalog
	}
	found, err := r.store.get(ctx, byName, name)
	for _, c := range found {
		if c.Name == name { // MySQL's comparison may be looser
			return c, found[wholeID], nil
		}
	}
	if err == nil {
		err = ErrNoSuchCatalog
	}
	return c, whole, err
}

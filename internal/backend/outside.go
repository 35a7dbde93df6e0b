package backend

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/lakedial/lakedial/catalog/driver"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/fileio"
)

// adapt makes one of our drivers of one that was registered through package driver.
func adapt(d driver.Driver) Driver {
	return func(b *config.Properties, _ Options) (Opener, error) {
		keys := config.OfDriver(d.Type)
		values, secrets := keys.Values(b)
		warehouse, err := RequireWarehouse(b)
		return Opener{Warehouse: warehouse, Secrets: secrets, Open: func(env Env) (Service, error) {
			store, err := d.Open(driver.Config{Values: values, Logger: env.Logger, HTTPClient: env.HTTPClient})
			return &outsideStore{store, d, env.Warehouse}, err
		}}, errors.Join(b.Bind(keys), err)
	}
}

// outsideStore adds to a driver.PointerStore what our own contract has beyond it.
type outsideStore struct {
	driver.PointerStore
	driver    driver.Driver
	warehouse string
}

var _ PointerStore = (*outsideStore)(nil)

func (*outsideStore) Connect(context.Context) error { return nil }

func (s *outsideStore) Features() Features {
	return Features{NestedNamespaces: s.driver.NestedNamespaces, Rename: !s.driver.CannotRename,
		NamespaceProperties: true, Views: true, Register: true, Drop: true, Purge: true, StagedCreate: true}
}

func (s *outsideStore) NamespaceLocation(ctx context.Context, ns Namespace) (string, error) {
	props, err := s.LoadNamespace(ctx, ns)
	return cmp.Or(props["location"], DefaultLocation(s.warehouse, ns)), err
}

// DefaultLocation is the folder of a namespace that has no location of its own.
func DefaultLocation(warehouse string, ns Namespace) string {
	for _, level := range ns {
		warehouse = fileio.Join(warehouse, fileio.Segment(level))
	}
	return warehouse
}

func (s *outsideStore) List(ctx context.Context, ns Namespace) iter.Seq2[Entry, error] {
	return Each(func() (entries []Entry, _ error) {
		pointers, err := s.PointerStore.List(ctx, ns)
		for _, name := range slices.Sorted(maps.Keys(pointers)) {
			entries = append(entries, Entry{Name: name, Format: pointers[name].Format, Pointer: pointers[name]})
		}
		return entries, err
	})
}

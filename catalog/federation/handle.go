package federation

import (
	"context"
	"fmt"
	"iter"
	"maps"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend"
)

// handle is the catalog that callers hold. It borrows an instance for each call.
type handle struct {
	catalog.Catalog // nil, and only there since the interface is sealed
	slot            *slot
}

func get[T any](ctx context.Context, h *handle, call func(catalog.Catalog) (T, error)) (none T, _ error) {
	c, release, err := h.slot.borrow(ctx)
	if err != nil {
		return none, err
	}
	defer release()
	return call(c)
}

func do(ctx context.Context, h *handle, call func(catalog.Catalog) error) error {
	_, err := get(ctx, h, func(c catalog.Catalog) (struct{}, error) { return struct{}{}, call(c) })
	return err
}

// each keeps the instance for as long as the listing is being read.
func each[T any](ctx context.Context, h *handle, list func(catalog.Catalog) iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := do(ctx, h, func(c catalog.Catalog) error {
			list(c)(yield)
			return nil
		})
		if err != nil {
			yield(*new(T), err)
		}
	}
}

func (h *handle) Name() string { return h.slot.seen().Name }

// String keeps fmt from printing the definition, which has the secrets.
func (h *handle) String() string { return fmt.Sprintf("catalog %q", h.Name()) }

func (h *handle) CatalogType() ice.Type { return backend.CatalogType(h.slot.seen().Backend) }

func (h *handle) Properties() map[string]string {
	h.slot.r.mu.Lock()
	shown := h.slot.shown
	h.slot.r.mu.Unlock()
	return maps.Clone(shown())
}

// Supports opens the catalog if it must, which waits only for the store and for secrets. One that cannot be used supports nothing.
func (h *handle) Supports(f catalog.Feature) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 2*storePatience)
	defer cancel()
	has, _ := get(ctx, h, func(c catalog.Catalog) (bool, error) { return c.Supports(f), nil })
	return has
}

func (h *handle) Invalidate(id catalog.Identifier) {
	if in := h.ifOpen(); in != nil {
		in.Invalidate(id)
	}
}

// CacheStats is empty while the catalog is closed. It does not count as a use.
func (h *handle) CacheStats() []catalog.CacheStats {
	if in := h.ifOpen(); in != nil {
		return in.CacheStats()
	}
	return nil
}

func (h *handle) ifOpen() *instance {
	h.slot.r.mu.Lock()
	defer h.slot.r.mu.Unlock()
	return h.slot.current
}

func (*handle) Close() error { return nil }

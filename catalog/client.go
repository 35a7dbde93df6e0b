package catalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"strings"
	"sync"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/cache"
	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/engine"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/naming"
	"github.com/lakedial/lakedial/internal/option"
	"github.com/lakedial/lakedial/internal/plan"
	"github.com/lakedial/lakedial/internal/recent"
)

// client is the one implementation of Catalog.
type client struct {
	name    string
	summary Summary
	log     *slog.Logger
	hooks   []func(context.Context, option.Event)
	borrow  func(context.Context) (ice.Catalog, func(), error) // nil unless a registry owns it

	backend      *recent.Backend
	engine       *engine.Engine   // behind backend, unless that commits on its server
	foreign      driver.Foreign   // nil unless the backend holds tables of other formats
	hive         driver.HiveStore // nil unless it holds Hive's
	names        naming.Names
	warehouse    string
	files        *files.Store
	releaseFiles func()

	readOnly                      error // the refusal of every change, or nil
	tableDefaults, tableOverrides map[string]string

	caches  *cache.Set
	planner *plan.Planner
	lines   lines

	mu       sync.RWMutex
	closed   bool
	changes  sync.WaitGroup
	shutdown sync.Once
}

func (c *client) sealed() {}

func (c *client) Name() string { return c.name }

func (c *client) Properties() map[string]string { return maps.Clone(c.summary.Properties) }

func (c *client) Ping(ctx context.Context) error {
	return c.read(ctx, "ping", nil, func() error { return c.ping(ctx) })
}

func (c *client) ping(ctx context.Context) error {
	if err := c.backend.Ping(ctx); err != nil || c.warehouse == "" {
		return err
	}
	// An identity may be allowed to use its tables' files, and not to list the warehouse.
	if err := c.files.Probe(ctx, c.warehouse); !errors.Is(err, ErrPermissionDenied) {
		return err
	}
	return nil
}

// Close waits, because a commit whose connection is closed under it could not learn its outcome.
func (c *client) Close() (err error) {
	c.shutdown.Do(func() {
		c.mu.Lock()
		c.closed = true
		c.mu.Unlock()
		c.changes.Wait()
		err = c.wrap("close", nil, c.backend.Close())
		c.releaseFiles()
		c.caches.Forget("")
	})
	return err
}

func (c *client) wrap(verb string, id Identifier, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("catalog %q: %s: %w", c.name, strings.TrimSpace(verb+" "+driver.Namespace(id).String()), err)
}

var (
	errClosed   = fault.Errorf(ErrClosed, "the catalog is closed")
	errReadOnly = fault.Errorf(ErrReadOnly, "the catalog was opened with read_only=true")
)

// admit lets a call begin. One that changes something must then call c.changes.Done.
func (c *client) admit(ctx context.Context, change bool) error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	switch err := ctx.Err(); {
	case c.closed:
		return errClosed
	case change && c.readOnly != nil:
		return c.readOnly
	case err != nil:
		return err
	case change:
		c.changes.Add(1)
	}
	return nil
}

// read runs a call that changes nothing, and says in its error what was tried.
func (c *client) read(ctx context.Context, verb string, id Identifier, call func() error) error {
	err := c.admit(ctx, false)
	if err == nil {
		err = call()
	}
	return c.wrap(verb, id, err)
}

// write is read for a call that changes something.
func (c *client) write(ctx context.Context, verb string, id Identifier, call func() error) error {
	if err := c.admit(ctx, true); err != nil {
		return c.wrap(verb, id, err)
	}
	defer c.changes.Done()
	err := call()
	if errors.Is(err, driver.ErrPaimon) {
		err = fault.Errorf(ErrReadOnly, "only Paimon changes its tables: %w", err)
	}
	return c.wrap(verb, id, err)
}

// stream is read for a listing. produce stops when emit returns false.
func stream[T any](ctx context.Context, c *client, verb string, id Identifier, produce func(emit func(T) bool) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := c.read(ctx, verb, id, func() error { return produce(func(item T) bool { return yield(item, nil) }) }); err != nil {
			var none T
			yield(none, err)
		}
	}
}

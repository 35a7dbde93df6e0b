package catalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/commit"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/backend/names"
	"github.com/lakedial/lakedial/internal/backend/ttlcache"
	"github.com/lakedial/lakedial/internal/base/cache"
	"github.com/lakedial/lakedial/internal/base/telemetry"
	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
	"github.com/lakedial/lakedial/internal/seam"
)

// client is the one implementation of Catalog.
type client struct {
	name     string
	summary  Summary
	log      *slog.Logger
	recorder *telemetry.Recorder
	hooks    []func(context.Context, core.Event)
	borrow   func(context.Context) (ice.Catalog, func(), error) // nil unless a registry owns it

	backend      *ttlcache.Backend
	engine       *commit.Engine     // behind backend, unless that commits on its server
	foreign      backend.Foreign    // nil unless the backend holds tables of other formats
	hive         backend.HiveTables // nil unless it holds Hive's
	holder       mirroring.Target
	names        names.Names
	warehouse    string
	files        *fileio.FileSystem
	releaseFiles func()

	readOnly                      error // the refusal of every change, or nil
	sealedByBlock                 bool  // read_only is set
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

// String keeps fmt from printing the backend, which has the secrets.
func (c *client) String() string { return fmt.Sprintf("catalog %q", c.name) }

func (c *client) Properties() map[string]string { return maps.Clone(c.summary.Properties) }

func (c *client) Ping(ctx context.Context) error {
	if seam.Answer(ctx, c.serve) {
		return nil
	}
	return c.read(ctx, operation{"Ping", "ping"}, nil, c.ping)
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
		err = c.wrap("close", nil, errors.Join(c.backend.Close(), c.recorder.Close()))
		c.releaseFiles()
		c.caches.Forget("")
	})
	return err
}

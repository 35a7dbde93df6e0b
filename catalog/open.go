package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/commit"
	"github.com/lakedial/lakedial/internal/backend/names"
	"github.com/lakedial/lakedial/internal/backend/ttlcache"
	"github.com/lakedial/lakedial/internal/base/cache"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/base/telemetry"
	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
)

const openTimeout = 30 * time.Second

// Summary is what a block asks for.
type Summary struct {
	Family     string            // iceberg, hms, paimon, hudi, unity or jdbc
	Backend    string            // such as hms, rest, jdbc, hadoop or filesystem
	Stores     []string          // those configured, such as s3, oss, cos, obs, gcs, minio or ozone
	Unused     []string          // keys that nothing reads
	Properties map[string]string // secrets hidden
}

// Open is [OpenContext] with a time-out of 30 seconds.
func Open(props map[string]string, opts ...Option) (Catalog, error) {
	ctx, cancel := context.WithTimeout(context.Background(), openTimeout)
	defer cancel()
	return OpenContext(ctx, props, opts...)
}

// OpenContext checks a property block and opens its catalog. Unless test_connection is false, it pings the
// backend and the storage. ctx bounds only the opening. An unknown key is logged, and is not an error.
func OpenContext(ctx context.Context, props map[string]string, opts ...Option) (Catalog, error) {
	s := newSetup(opts)
	c, err := s.open(ctx, props)
	if err != nil {
		return nil, s.failed("open", err)
	}
	return c, nil
}

// Validate makes every check that Open makes before its first request. It touches no network and no file.
func Validate(props map[string]string, opts ...Option) (Summary, error) {
	s := newSetup(opts)
	defer s.release()
	if err := s.read(props); err != nil {
		return Summary{}, s.failed("validate", err)
	}
	return s.summary, nil
}

// setup is a block on its way to being a catalog.
type setup struct {
	core.Settings
	block   *config.Properties
	summary Summary
	rules   names.Rules
	skipped []string
	plan    backend.Opener
	stores  fileio.Config
	files   *fileio.FileSystem
}

func newSetup(opts []Option) *setup {
	s := &setup{}
	for _, opt := range opts {
		opt(&s.Settings)
	}
	return s
}

func (s *setup) read(given map[string]string) (err error) {
	if s.block, err = config.NewProperties(given); err != nil {
		return err
	}
	if s.summary.Family, s.summary.Backend, err = selectBackend(s.block); err != nil {
		return err
	}
	configure, err := backend.Lookup(driverName(s.summary.Family, s.summary.Backend))
	if err != nil {
		return err
	}
	// All four run, so that one error names every mistake.
	var rulesErr, planErr, storageErr error
	commonErr := s.block.Bind(behaviourKeys, cache.Keys, backend.WarehouseKeys)
	s.rules, s.skipped, rulesErr = names.Configure(s.block)
	s.plan, planErr = configure(s.block, s.Options)
	s.stores, storageErr = fileio.Configure(s.block, backend.WarehouseKey.Get(s.block))
	if err := errors.Join(commonErr, rulesErr, planErr, storageErr); err != nil {
		return err
	}
	if s.plan.Storage != nil {
		if s.stores, err = s.plan.Storage(); err != nil {
			return err
		}
	}
	if s.Inspect != nil {
		if err := s.Inspect(s.block); err != nil {
			return err
		}
	}
	s.summary.Stores, s.summary.Unused, s.summary.Properties = s.stores.Stores(), s.block.Unused(), s.block.Hidden()

	if s.Storage != nil {
		s.files = s.Storage
	} else if s.files, err = fileio.New(s.stores, fileio.Options{HTTPClient: s.HTTPClient, KeepFilesOpen: s.KeepFilesOpen}); err != nil {
		return err
	}
	s.files = s.files.Limited(limit.Configure(s.block))
	if given := s.plan.Warehouse; given != "" {
		if s.plan.Warehouse, err = s.files.Root(given); err != nil {
			return fmt.Errorf("%s: %w", backend.WarehouseKey.Name, err)
		}
		if s.plan.Warehouse != strings.TrimRight(given, "/") {
			s.summary.Properties[backend.WarehouseKey.Name] = s.plan.Warehouse
		}
	}
	return nil
}

// release closes the storage, unless it is the caller's.
func (s *setup) release() {
	if s.files != nil && s.Storage == nil {
		_ = s.files.Close() // it only drops idle connections
	}
}

func (s *setup) failed(verb string, err error) error {
	if s.block != nil {
		err = s.block.Explain(err)
	}
	if name := cmp.Or(s.Name, s.summary.Backend); name != "" {
		return fmt.Errorf("catalog %q: %s: %w", name, verb, err)
	}
	return fmt.Errorf("catalog: %s: %w", verb, err)
}

func (s *setup) open(ctx context.Context, given map[string]string) (*client, error) {
	var c *client
	err := s.read(given)
	if err == nil {
		c, err = s.build(ctx)
	}
	if err != nil {
		s.release()
		return nil, err
	}
	if err = ctx.Err(); err == nil && testConnectionKey.Get(s.block) {
		err = c.recorder.Call(ctx, "Open", nil, c.ping)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (s *setup) build(ctx context.Context) (*client, error) {
	c := &client{
		name: cmp.Or(s.Name, s.summary.Backend), summary: s.summary, hooks: s.Hooks, borrow: s.Borrow,
		warehouse: s.plan.Warehouse, files: s.files, releaseFiles: s.release,
		readOnly: s.refusal(), tableDefaults: tableDefaultsKey.Get(s.block), tableOverrides: tableOverridesKey.Get(s.block),
	}
	c.log = cmp.Or(s.Logger, slog.New(slog.DiscardHandler)).With("catalog", c.name)
	s.warn(ctx, c.log)
	if c.readOnly != nil {
		c.files = c.files.ReadOnly()
	}
	c.caches = cache.NewSet(cache.Configure(s.block))
	backend, foreign, err := s.openBackend(backend.Env{Warehouse: c.warehouse, Files: c.files, Logger: c.log, Caches: c.caches, ReadOnly: c.readOnly != nil,
		Storage: s.stores, StatusTimeout: statusTimeoutKey.Get(s.block), Options: s.Options})
	if err != nil {
		return nil, err
	}
	c.backend, c.planner = ttlcache.NewBackend(backend, c.caches), plan.New(c.caches)
	c.engine, _ = backend.(*commit.Engine)
	c.holder, c.sealedByBlock = holderOf(backend, foreign), readOnlyKey.Get(s.block)
	c.foreign, c.hive = ttlcache.NewForeign(foreign, c.caches)
	c.names = names.Names{Rules: s.rules, Backend: c.backend}
	if c.recorder, err = telemetry.New(telemetry.Sinks{Logger: s.Logger, Traces: s.Traces, Meters: s.Meters}, c.name, s.summary.Backend, c.caches); err != nil {
		return nil, errors.Join(err, backend.Close())
	}
	return c, nil
}

// refusal is the error of every change, or nil if the catalog takes changes.
func (s *setup) refusal() error {
	switch {
	case s.plan.OpenShelf != nil:
		return errs.Errorf(errors.ErrUnsupported, "a catalog of type %s is %w", s.summary.Family, ErrReadOnly)
	case readOnlyKey.Get(s.block):
		return errReadOnly
	}
	return nil
}

func (s *setup) openBackend(env backend.Env) (backend.Backend, backend.Foreign, error) {
	if s.plan.OpenShelf != nil {
		shelf, err := s.plan.OpenShelf(env)
		if err != nil {
			return nil, nil, err
		}
		return commit.NewReader(shelf, env), shelf, nil
	}
	if s.plan.OpenBackend != nil {
		backend, err := s.plan.OpenBackend(env)
		return backend, nil, err
	}
	store, err := s.plan.OpenStore(env)
	if err != nil {
		return nil, nil, err
	}
	foreign, _ := store.(backend.Foreign)
	return commit.New(store, env, commit.Config{UniqueLocations: uniqueLocationKey.Get(s.block)}), foreign, nil
}

func (s *setup) warn(ctx context.Context, log *slog.Logger) {
	for _, key := range s.summary.Unused {
		if nearest := config.Nearest(key); nearest != "" {
			log.WarnContext(ctx, "a property is not known, and has no effect", "key", key, "nearest", nearest)
		} else {
			log.WarnContext(ctx, "a property has no effect on this catalog", "key", key)
		}
	}
	for _, entry := range s.skipped {
		log.WarnContext(ctx, "an entry of include_table_list is not of the form namespace.table, and has no effect", "entry", entry)
	}
}

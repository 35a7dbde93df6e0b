package federation

import (
	"cmp"
	"context"
	"database/sql"
	"log/slog"
	"strings"
	"time"

	"gocloud.dev/secrets"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/sqldb"
)

// Option configures New.
type Option func(*settings)

type settings struct {
	openPool func(*slog.Logger) (*sqldb.Pool, error) // nil for definitions in memory
	keeper   *secrets.Keeper
	resolver func(context.Context, string) (string, error)

	idle, recheck time.Duration
	log           *slog.Logger
	options       []catalog.Option
}

func newSettings(opts []Option) (settings, error) {
	s := settings{idle: 10 * time.Minute, recheck: time.Second, log: slog.New(slog.DiscardHandler)}
	for _, opt := range opts {
		opt(&s)
	}
	if s.idle <= 0 || s.recheck < 0 {
		return s, config.Invalid("WithIdleTimeout needs a time above zero, and WithRecheckInterval one that is not negative")
	}
	return s, nil
}

// WithStore keeps the definitions in a database, where they outlive the process and are shared with other registries.
// It takes a URL of SQLite, PostgreSQL or MySQL, such as jdbc:postgresql://host/db?user=u&password=p, and needs the
// jdbc package imported. It creates the table lakedial_catalogs if that is missing. A definition
// that holds a secret then needs [WithKeeper] or [WithSecretResolver].
func WithStore(jdbcURL string) Option {
	return func(s *settings) {
		s.openPool = func(log *slog.Logger) (*sqldb.Pool, error) {
			source, err := sqldb.Parse(sqldb.Config{URL: strings.TrimSpace(jdbcURL), Advice: storeAdvice})
			if err != nil {
				return nil, err
			}
			return source.Open(sqldb.Options{Size: storeConnections, Logger: log})
		}
	}
}

// Dialect is a kind of SQL database.
type Dialect string

// The dialects. MySQL is MariaDB's too.
const (
	SQLite     Dialect = "SQLite"
	PostgreSQL Dialect = "PostgreSQL"
	MySQL      Dialect = "MySQL"
)

var dialects = map[Dialect]*sqldb.Dialect{SQLite: &sqldb.SQLite, PostgreSQL: &sqldb.PostgreSQL, MySQL: &sqldb.MySQL}

// WithDB is [WithStore] for a database that the caller has opened, and closes after the registry.
func WithDB(db *sql.DB, dialect Dialect) Option {
	return func(s *settings) {
		s.openPool = func(*slog.Logger) (*sqldb.Pool, error) {
			if db == nil || dialects[dialect] == nil {
				return nil, config.Invalid("WithDB needs a database, and the dialect SQLite, PostgreSQL or MySQL")
			}
			return sqldb.Borrow(db, dialects[dialect], storeAdvice), nil
		}
	}
}

// WithKeeper encrypts the secrets of each definition that goes into a store. Every registry that shares the store needs
// the same key to use those catalogs. The caller closes keeper, after the registry.
func WithKeeper(keeper *secrets.Keeper) Option {
	return func(s *settings) { s.keeper = keeper }
}

// WithSecretResolver lets any property's value be ${secret:reference}. Only that text is stored, and resolve is
// asked for the value each time that the catalog opens. Its errors, and a keeper's, also match [catalog.ErrUnavailable].
func WithSecretResolver(resolve func(ctx context.Context, reference string) (string, error)) Option {
	return func(s *settings) { s.resolver = resolve }
}

// WithIdleTimeout is how long a catalog stays open after its last call. The default is ten minutes.
func WithIdleTimeout(d time.Duration) Option {
	return func(s *settings) { s.idle = d }
}

// WithRecheckInterval is how long a catalog or a table that a caller holds may go on without seeing another process's
// change to its definition. The default is one second. The registry's own methods always ask the store.
func WithRecheckInterval(d time.Duration) Option {
	return func(s *settings) { s.recheck = d }
}

// WithLogger receives the warnings of the registry and of its catalogs. By default nothing is logged.
func WithLogger(logger *slog.Logger) Option {
	return func(s *settings) { s.log = cmp.Or(logger, s.log) }
}

// WithCatalogOptions opens every catalog with opts, such as a commit hook or an HTTP client.
func WithCatalogOptions(opts ...catalog.Option) Option {
	return func(s *settings) { s.options = append(s.options, opts...) }
}

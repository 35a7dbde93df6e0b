package jdbc

import (
	"cmp"
	sqldriver "database/sql/driver"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"

	"github.com/lakedial/lakedial/internal/sqldb"
)

type sqLite struct {
	path                       string // empty for a database in memory
	relativeFile               string
	mode, journal, synchronous string
	busyTimeout                time.Duration
}

func newSQLite(a *sqldb.Address) (sqldb.Database, error) {
	s := &sqLite{
		mode:    a.Choice("mode", "ro", "rw", "rwc", "memory"),
		journal: a.Choice("journal_mode", "delete", "truncate", "persist", "memory", "wal", "off"),
		// With less than extra, a power cut just after a commit can undo it.
		synchronous: cmp.Or(a.Choice("synchronous", "off", "normal", "full", "extra", "0", "1", "2", "3"), "extra"),
		busyTimeout: max(a.Duration("busy_timeout", time.Millisecond, sqldb.DefaultReplyTimeout), time.Second),
	}
	path, err := sqlitePath(a)
	switch {
	case err != nil:
		return nil, err
	case path == ":memory:" || s.mode == "memory":
		return s, nil
	case path == "":
		return nil, errors.New("it names no file; write jdbc:sqlite:/path/catalog.db, or jdbc:sqlite::memory: for a catalog that is not kept")
	case strings.Contains(path, ";") && strings.Contains(path, "="):
		return nil, errors.New("parameters follow a ?, and are separated by &")
	case strings.HasPrefix(path, "~"):
		return nil, errors.New("the path starts with ~, which only a shell expands; write it in full")
	}
	if s.path, err = filepath.Abs(path); !filepath.IsAbs(path) {
		s.relativeFile = s.path
	}
	return s, err
}

func sqlitePath(a *sqldb.Address) (string, error) {
	path := a.Rest
	if !a.Java && a.Scheme == "sqlite" { // SQLAlchemy's form: three slashes, then the path
		if rest, ok := strings.CutPrefix(path, "///"); ok {
			path = rest
		} else if strings.HasPrefix(path, "//") {
			return "", errors.New("write sqlite:///relative.db, sqlite:////absolute.db, or jdbc:sqlite: and the path")
		}
	}
	path, isURI := strings.CutPrefix(path, "file:")
	if !isURI && a.Scheme != "file" {
		return path, nil
	}
	path, err := url.PathUnescape(strings.TrimPrefix(path, "//localhost"))
	if err != nil {
		return "", errors.New("a % in a file: URI must be written %25")
	}
	return path, nil
}

func (s *sqLite) String() string { return "SQLite at " + cmp.Or(s.path, ":memory:") }

func (s *sqLite) Connector(readOnly bool) (sqldriver.Connector, error) {
	// SQLite's own wait cannot be cancelled, so it is short, and repeated from Go.
	query := url.Values{"_busy_timeout": {"50"}, "_txlock": {"immediate"}, "_synchronous": {s.synchronous}}
	switch {
	case s.path == "":
		return sqlite.NewConnector(":memory:?" + query.Encode())
	case readOnly:
		query.Set("mode", "ro")
	default:
		query.Set("mode", cmp.Or(s.mode, "rwc"))
		if s.journal != "" {
			query.Set("_journal_mode", s.journal)
		}
	}
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.path), "/"), RawQuery: query.Encode()}
	connector, err := sqlite.NewConnector(file.String())
	return preparing{connector}, err
}

func (s *sqLite) Traits() sqldb.Traits {
	return sqldb.Traits{ReplyTimeout: s.busyTimeout, OneConnection: s.path == "", RelativeFile: s.relativeFile}
}

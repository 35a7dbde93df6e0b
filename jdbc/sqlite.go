package jdbc

import (
	"cmp"
	sqldriver "database/sql/driver"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

type sqLite struct {
	path                       string // empty for a database in memory
	mode, journal, synchronous string
	busyTimeout                time.Duration
}

func newSQLite(a *address) (database, error) {
	s := &sqLite{
		mode:    a.choice("mode", "ro", "rw", "rwc", "memory"),
		journal: a.choice("journal_mode", "delete", "truncate", "persist", "memory", "wal", "off"),
		// With less than extra, a power cut just after a commit can undo it.
		synchronous: cmp.Or(a.choice("synchronous", "off", "normal", "full", "extra", "0", "1", "2", "3"), "extra"),
		busyTimeout: max(a.duration("busy_timeout", time.Millisecond, defaultReplyTimeout), time.Second),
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
	s.path, err = filepath.Abs(path)
	return s, err
}

func sqlitePath(a *address) (string, error) {
	path := a.rest
	if !a.java && a.product == "sqlite" { // SQLAlchemy's form: three slashes, then the path
		if rest, ok := strings.CutPrefix(path, "///"); ok {
			path = rest
		} else if strings.HasPrefix(path, "//") {
			return "", errors.New("write sqlite:///relative.db, sqlite:////absolute.db, or jdbc:sqlite: and the path")
		}
	}
	path, isURI := strings.CutPrefix(path, "file:")
	if !isURI && a.product != "file" {
		return path, nil
	}
	path, err := url.PathUnescape(strings.TrimPrefix(path, "//localhost"))
	if err != nil {
		return "", errors.New("a % in a file: URI must be written %25")
	}
	return path, nil
}

func (s *sqLite) String() string { return "SQLite at " + cmp.Or(s.path, ":memory:") }

func (s *sqLite) connector(readOnly bool) (sqldriver.Connector, error) {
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

func (s *sqLite) traits() traits {
	return traits{bindType: sqlx.QUESTION, exact: "%s", replyTimeout: s.busyTimeout, oneConnection: s.path == "", inProcess: true}
}

func (s *sqLite) diagnose(err error) diagnosis {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return unanswered
	}
	if code := failure.Code(); code == codes.SQLITE_CONSTRAINT_PRIMARYKEY || code == codes.SQLITE_CONSTRAINT_UNIQUE {
		return duplicateKey
	}
	switch failure.Code() & 0xff { // the primary code
	case codes.SQLITE_BUSY, codes.SQLITE_LOCKED:
		return busy
	case codes.SQLITE_CANTOPEN, codes.SQLITE_NOTADB:
		return missingDatabase
	case codes.SQLITE_PERM:
		return denied
	case codes.SQLITE_READONLY:
		return readOnly
	case codes.SQLITE_FULL:
		return overloaded
	case codes.SQLITE_ERROR, codes.SQLITE_CONSTRAINT, codes.SQLITE_CORRUPT:
		if strings.Contains(failure.Error(), "no such table") {
			return missingTable
		}
		return rejected
	}
	return unanswered
}

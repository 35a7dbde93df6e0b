package server

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"
	"strconv"

	"github.com/lakedial/lakedial/internal/fileio"
)

// Option configures New.
type Option func(*settings) error

// ReadOnly refuses every change, and lists only the endpoints that read.
func ReadOnly() Option {
	return func(s *settings) error {
		s.readOnly = true
		return nil
	}
}

// WithAllowedLocations names the folders in which the server may read and write for its clients, in place of
// each catalog's warehouse. A table that lies elsewhere cannot be created, registered, loaded or purged.
func WithAllowedLocations(folders ...string) Option {
	return func(s *settings) error {
		s.locations = append(s.locations, folders...)
		return checkFolders("WithAllowedLocations", folders)
	}
}

// WithCatalogLocations is WithAllowedLocations for the catalog of one name, and takes its place there. Catalogs
// that share allowed locations have administrators who can reach each other's files.
func WithCatalogLocations(name string, folders ...string) Option {
	return func(s *settings) error {
		s.catalogLocations[name] = append(s.catalogLocations[name], folders...)
		return checkFolders("the catalog "+strconv.Quote(name), folders)
	}
}

func checkFolders(whose string, folders []string) error {
	if len(folders) == 0 || slices.ContainsFunc(folders, func(folder string) bool { return !fileio.IsAbsolute(folder) }) {
		return errors.New(whose + " needs absolute locations, such as s3://bucket/warehouse or /data/warehouse")
	}
	return nil
}

// WithMaxRequestBytes bounds a request's body. The default is 16 MiB.
func WithMaxRequestBytes(n int64) Option {
	return func(s *settings) error {
		s.maxRequest = n
		if n < 1 {
			return errors.New("WithMaxRequestBytes needs a size above zero")
		}
		return nil
	}
}

// WithMaxRequestDepth bounds how deeply the JSON of a request may nest. The default is 512 levels, of which a
// struct in a schema takes three.
func WithMaxRequestDepth(levels int) Option {
	return func(s *settings) error {
		s.maxDepth = levels
		if levels < 1 {
			return errors.New("WithMaxRequestDepth needs a number above zero")
		}
		return nil
	}
}

// WithLogger receives the causes of the server's own failures, which clients are not told, and at debug
// level the clients' metrics reports. By default nothing is logged.
func WithLogger(logger *slog.Logger) Option {
	return func(s *settings) error {
		s.log = cmp.Or(logger, s.log)
		return nil
	}
}

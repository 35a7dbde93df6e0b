package sqldb

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/internal/base/config"
)

// Config says which database to reach, and as whom.
type Config struct {
	URL string
	// User, Password and Parameters take the place of the URL's, unless they are empty.
	User, Password string
	Parameters     map[string]string
	// Database is for a URL that names none. It is an error if the URL names another.
	Database string
	// DatabaseOptional admits a MySQL URL that names only its server.
	DatabaseOptional bool
	Advice           Advice
}

// Advice is the words with which errors say what to change.
type Advice struct {
	// URL, User, Password, Database, PoolSize and MaxWait are the names under which those are set. Leave out any that cannot be.
	URL, User, Password, Database, PoolSize, MaxWait string
	// Tables completes "grant it access to".
	Tables string
	// MissingTable follows the database's name when a SQL table does not exist. Without it, that is a refusal like any other.
	MissingTable string
}

// Source is a database that is configured and not yet opened.
type Source struct {
	Product  Product
	Database Database

	unread  int
	secrets []string
	advice  Advice
}

var securityParameter = regexp.MustCompile(`^[a-z]*(ssl|tls|keystore|truststore)[a-z_-]*$`)

// Parse touches no network and no file. Its errors match errs.ErrInvalidConfig.
func Parse(c Config) (*Source, error) {
	a, err := parseAddress(c)
	if err != nil {
		return nil, config.Invalid("%s is not valid: %w", c.Advice.URL, err)
	}
	s := &Source{Product: schemes[a.Scheme], advice: c.Advice}
	read := drivers[s.Product]
	if read == nil {
		return nil, config.Invalid(`the %s driver is not linked into this program; add: import _ "github.com/lakedial/lakedial/jdbc"`, s.Product)
	}
	a.override("user", c.User)
	a.override("password", c.Password)
	for _, name := range slices.Sorted(maps.Keys(c.Parameters)) {
		a.override(strings.ToLower(name), c.Parameters[name])
	}
	if s.Database, err = read(a); err == nil {
		for _, name := range slices.Sorted(maps.Keys(a.parameters)) {
			if securityParameter.MatchString(name) {
				a.errs = append(a.errs, fmt.Errorf("the parameter %s is not supported, and passing over it could weaken TLS; "+
					"use sslmode, with PEM files in sslrootcert, sslcert and sslkey", name))
			}
		}
		err = errors.Join(a.errs...)
	}
	if err != nil {
		return nil, config.Invalid("%s is not valid: %w", c.Advice.URL, err)
	}
	s.unread, s.secrets = len(a.parameters), a.secrets
	return s, nil
}

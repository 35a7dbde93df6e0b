package sqldb

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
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
	// DatabaseOptional admits a URL that names only its server, where a product would need more.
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
	Dialect  *Dialect
	Database Database

	unread  int
	secrets []string
	advice  Advice
}

var securityParameter = regexp.MustCompile(`^[a-z]*(ssl|tls|keystore|truststore)[a-z_-]*$`)

// Parse touches no network and no file. Its errors match errs.ErrInvalidConfig.
func Parse(c Config) (*Source, error) {
	if len(dialects) == 0 {
		return nil, config.Invalid(`the SQL driver is not linked into this program; add: import _ "github.com/lakedial/lakedial/jdbc"`)
	}
	s, err := parse(c)
	if err != nil {
		return nil, config.Invalid("%s is not valid: %w", c.Advice.URL, err)
	}
	return s, nil
}

func parse(c Config) (*Source, error) {
	a, err := parseAddress(c)
	if err != nil {
		return nil, err
	}
	a.override("user", c.User)
	a.override("password", c.Password)
	for _, name := range slices.Sorted(maps.Keys(c.Parameters)) {
		a.override(strings.ToLower(name), c.Parameters[name])
	}
	database, err := dialects[a.Scheme].Parse(a)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(a.parameters)) {
		if securityParameter.MatchString(name) {
			a.errs = append(a.errs, fmt.Errorf("the parameter %s is not supported, and passing over it could weaken TLS; "+
				"use sslmode, with PEM files in sslrootcert, sslcert and sslkey", name))
		}
	}
	s := &Source{Dialect: dialects[a.Scheme], Database: database, unread: len(a.parameters), secrets: a.secrets, advice: c.Advice}
	return s, errors.Join(a.errs...)
}

// Anchor returns a sqlite: URL with its relative path written in full, and any other text as it is.
func Anchor(text string) string {
	if match := schemePattern.FindStringSubmatch(text); match == nil || !strings.EqualFold(match[2], "sqlite") {
		return text
	}
	source, err := Parse(Config{URL: text})
	if err != nil || source.Database.Traits().RelativeFile == "" {
		return text
	}
	path := filepath.ToSlash(source.Database.Traits().RelativeFile)
	if strings.ContainsAny(path, "?@") { // which would be read as parameters, or hidden as a login
		path = "file:" + strings.NewReplacer("%", "%25", "?", "%3F", "@", "%40").Replace(path)
	}
	if _, parameters, has := strings.Cut(text, "?"); has {
		path += "?" + parameters
	}
	return "jdbc:sqlite:" + path
}

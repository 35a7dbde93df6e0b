package hms

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/lakedial/lakedial/internal/auth/hadoopconf"
	"github.com/lakedial/lakedial/internal/auth/kerberos"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

// driverConfig is what the properties and the XML files say.
type driverConfig struct {
	addresses       []*url.URL // thrift, http or https
	catalog         string     // empty for the default
	user            string
	setUGI          bool
	framed, compact bool
	tls             bool
	roots           string
	header          http.Header
	poolSize        int
	timeout         time.Duration
	zoned           bool
	largestReply    limit.Size

	kerberos   *kerberos.Identity
	service    string
	protection []string

	locks                                            bool
	lockTimeout, lockMinWait, lockMaxWait, heartbeat time.Duration
}

func configure(b *config.Properties, _ backend.Options) (backend.Opener, error) {
	warehouse, err := metastore.Warehouse(b)
	if err != nil {
		return backend.Opener{}, err
	}
	plan := backend.Opener{Warehouse: warehouse, OpenStore: func(env backend.Env) (backend.PointerStore, error) {
		merged, err := hadoopconf.Merge(b, settings.HDFSResourcesKey, resourcesKey)
		if err != nil {
			return nil, err
		}
		c, err := read(merged, true)
		if err != nil {
			return nil, err
		}
		m, err := open(c, env)
		if err != nil {
			return nil, err
		}
		return metastore.NewStore(m, metastore.Configure(merged, c.user), env), nil
	}}
	_, err = read(b, resourcesKey.Given(b) == "")
	return plan, err
}

// read checks a block. One that is not whole may yet get its addresses from a file.
func read(b *config.Properties, whole bool) (c driverConfig, err error) {
	if err := b.Bind(keys, metastore.Keys, hadoopconf.Keys, settings.HDFSKeys); err != nil {
		return c, err
	}
	c = driverConfig{
		user: cmp.Or(userKey.Get(b), hadoopconf.User(b)), setUGI: setUGIKey.Get(b), framed: framedKey.Get(b), compact: compactKey.Get(b),
		tls: tlsKey.Get(b), roots: rootsKey.Get(b), header: http.Header{}, poolSize: cmp.Or(poolKey.Get(b), 8), timeout: timeoutKey.Get(b),
		largestReply: limit.Configure(b).Reply,
		zoned:        versionKey.Get(b) >= "3", service: serviceKey.Get(b), protection: hadoopconf.ProtectionKey.Get(b),
		locks: lockKey.Get(b), lockTimeout: lockTimeoutKey.Get(b), lockMinWait: lockMinWaitKey.Get(b), lockMaxWait: lockMaxWaitKey.Get(b), heartbeat: heartbeatKey.Get(b),
	}
	if name := catalogKey.Get(b); !strings.EqualFold(name, catalogKey.Default) { // which Hive 2 would take for part of a database's name
		c.catalog = name
	}
	for name, value := range headerKeys.Get(b) {
		c.header.Set(name, value)
	}
	if token := tokenKey.Get(b); token != "" {
		c.header.Set("Authorization", "Bearer "+token)
	}
	if err := errors.Join(c.readAddresses(b), c.readIdentity(b)); err != nil {
		return c, err
	}
	if whole && len(c.addresses) == 0 {
		return c, config.Invalid("%s is required: the metastore's address, such as thrift://host:9083", urisKey.Name)
	}
	if c.kerberos != nil && slices.ContainsFunc(c.addresses, func(u *url.URL) bool { return u.Scheme != "thrift" }) {
		return c, errs.Errorf(errors.ErrUnsupported, "Kerberos over HTTP is not supported; use a thrift:// address, or %s", tokenKey.Name)
	}
	return c, nil
}

func (c *driverConfig) readAddresses(b *config.Properties) error {
	for _, text := range urisKey.Get(b) {
		u, err := url.Parse(text)
		if err != nil || u.Hostname() == "" || u.User != nil || !slices.Contains([]string{"thrift", "http", "https"}, u.Scheme) {
			return config.Invalid("%s is not valid: it accepts addresses such as thrift://host:9083 or https://host/metastore, with commas between and no credentials", urisKey.Given(b))
		}
		if u.Scheme == "thrift" {
			u.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "9083"))
			if modeKey.Get(b) == "http" {
				u.Scheme, u.Path = map[bool]string{false: "http", true: "https"}[c.tls], "/"+strings.TrimLeft(pathKey.Get(b), "/")
			}
		}
		c.addresses = append(c.addresses, u)
	}
	return nil
}

// readIdentity chooses as Doris does: the metastore's own type and keys, or else those of HDFS.
func (c *driverConfig) readIdentity(b *config.Properties) error {
	kind, hasOwn := authenticationKey.Get(b), cmp.Or(principalKey.Given(b), keytabKey.Given(b)) != ""
	implied := saslKey.Get(b) || saslKey.Given(b) == "" && hadoopconf.AuthenticationKey.Get(b) == "kerberos"
	switch {
	case kind == "simple" && hasOwn:
		return config.Invalid("%s=simple cannot go with %s or %s", authenticationKey.Name, principalKey.Name, keytabKey.Name)
	case kind == "simple" || kind != "kerberos" && !implied:
		return nil
	}
	principal, keytab := principalKey, keytabKey
	if !hasOwn && hadoopconf.PrincipalKey.Given(b) != "" {
		principal, keytab = hadoopconf.PrincipalKey, hadoopconf.KeytabKey
	}
	identity, err := kerberos.Configure(b, principal, keytab)
	if c.kerberos = &identity; identity.Principal != "" {
		c.user = identity.Principal[:strings.IndexAny(identity.Principal+"@", "/@")]
	}
	return err
}

// Package hms links the driver for the Hive Metastore into the program. It serves Iceberg tables and views, and
// Hive's own tables, on Hive 1.2 to 4, with or without Kerberos.
//
//	import _ "github.com/lakedial/lakedial/hms"
package hms

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/base/config"
)

func init() { metastore.Register("hms", configure) }

var (
	keys = config.NewGroup("Driver: hms").Ignoring("iceberg.hive.lock-creation-*")

	urisKey = keys.List(config.Key{Name: "hive.metastore.uris", Aliases: []string{"uri", "metastore.thrift.uris"},
		Help: "The metastore's addresses, such as thrift://host:9083 or https://host/metastore. Required, here or in an XML file."})
	resourcesKey = keys.List(config.Key{Name: "hive.conf.resources", Help: "XML files, such as hive-site.xml. The block's own keys take precedence."})
	catalogKey   = keys.String(config.Key{Name: "hive.metastore.catalog.default", Immutable: true, Aliases: []string{"metastore.catalog.default"}, Default: "hive",
		Help: "One of the catalogs in a metastore of Hive 3 or later."})
	versionKey = keys.String(config.Key{Name: "hive.version", Help: "From 3 on, zoned timestamps are recorded with Hive's type for them."})
	userKey    = keys.String(config.Key{Name: "hive.metastore.username", Help: "The user to announce without Kerberos. By default hadoop.username."})
	setUGIKey  = keys.Bool(config.Key{Name: "hive.metastore.execute.setugi", Default: "true", Help: "Announce that user."})
	poolKey    = keys.Int(config.Key{Name: "hive.metastore.client.pool.size", Aliases: []string{"clients"}, Default: "8", Help: "The most connections to hold. 0 is the default."}, 0)
	timeoutKey = config.Declare(keys, config.Key{Name: "hive.metastore.client.socket.timeout", Default: "60",
		Help: "Longest wait for a reply to start, or to go on. 0 is the default."}, "seconds, or a number with a unit such as 500ms", parseSeconds)

	framedKey  = keys.Bool(config.Key{Name: "hive.metastore.thrift.framed.transport.enabled", Default: "false", Help: "As the server has it."})
	compactKey = keys.Bool(config.Key{Name: "hive.metastore.thrift.compact.protocol.enabled", Default: "false", Help: "As the server has it."})
	tlsKey     = keys.Bool(config.Key{Name: "hive.metastore.use.SSL", Default: "false", Help: "Use TLS for thrift:// addresses."})
	rootsKey   = keys.String(config.Key{Name: "hive.metastore.truststore.path", Help: "A PEM file of the roots to trust. By default the system's."})
	modeKey    = keys.Enum(config.Key{Name: "hive.metastore.client.transport.mode", Default: "binary", Help: "http sends Thrift over HTTP to thrift:// addresses too."}, "binary", "http")
	pathKey    = keys.String(config.Key{Name: "hive.metastore.client.thrift.http.path", Default: "metastore", Help: "The path for that."})
	tokenKey   = keys.String(config.Key{Name: "hive.metastore.token", Aliases: []string{"token"}, Secret: true, Help: "A bearer token, over HTTP."})
	headerKeys = keys.Prefix(config.Key{Name: "header.", Secret: true, Help: "A header for every request, over HTTP."})

	authenticationKey = keys.Enum(config.Key{Name: "hive.metastore.authentication.type",
		Help: "By default as hadoop.security.authentication and hive.metastore.sasl.enabled say."}, "none", "simple", "kerberos")
	saslKey    = keys.Bool(config.Key{Name: "hive.metastore.sasl.enabled", Help: "The server uses Kerberos."})
	serviceKey = keys.String(config.Key{Name: "hive.metastore.service.principal", Aliases: []string{"hive.metastore.kerberos.principal"}, Default: "hive/_HOST",
		Help: "The server's principal. _HOST stands for the host of each address."})
	principalKey = keys.String(config.Key{Name: "hive.metastore.client.principal", Help: "The client's principal. By default that of HDFS."})
	keytabKey    = keys.String(config.Key{Name: "hive.metastore.client.keytab", Secret: true, Help: "Its keytab file. Without one, the ticket cache is used."})

	lockKey = keys.Bool(config.Key{Name: "iceberg.engine.hive.lock-enabled", Default: "true",
		Help: "If false, commit without a lock where the server can check a table's pointer. The table property engine.hive.lock-enabled takes precedence."})
	lockTimeoutKey = keys.Millis(config.Key{Name: "iceberg.hive.lock-timeout-ms", Default: "180000", Help: "Longest wait for a table's lock."})
	lockMinWaitKey = keys.Millis(config.Key{Name: "iceberg.hive.lock-check-min-wait-ms", Default: "20", Help: "The first pause while waiting."})
	lockMaxWaitKey = keys.Millis(config.Key{Name: "iceberg.hive.lock-check-max-wait-ms", Default: "1000", Help: "The longest."})
	heartbeatKey   = keys.Millis(config.Key{Name: "iceberg.hive.lock-heartbeat-interval-ms", Default: "30000",
		Help: "How often a held lock is renewed. It must be less than the server's hive.txn.timeout."})
)

// parseSeconds takes Hive's units, each of which has several spellings, such as m, min and minutes.
func parseSeconds(text string) (time.Duration, error) {
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	n, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 21)
	spelt := strings.ToLower(text[len(digits):])
	for _, unit := range []struct {
		names string
		size  time.Duration
	}{{" s sec secs second seconds", time.Second}, {"ms msec msecs", time.Millisecond}, {"m min mins minute minutes", time.Minute}, {"h hour hours", time.Hour}} {
		if err == nil && slices.Contains(strings.Split(unit.names, " "), spelt) {
			return cmp.Or(time.Duration(n)*unit.size, time.Minute), nil
		}
	}
	return 0, config.ErrMalformed
}

// Package dlf links the driver for Aliyun Data Lake Formation 1.0 into the program. It serves
// iceberg.catalog.type=dlf and hive.metastore.type=dlf. Files on OSS also need storage/s3.
//
//	import _ "github.com/lakedial/lakedial/dlf"
//
// Later versions of DLF speak Iceberg's REST protocol, which is the rest driver's.
package dlf

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/lakedial/lakedial/internal/acs3"
	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/limit"
	"github.com/lakedial/lakedial/internal/props"
	"github.com/lakedial/lakedial/internal/record"
)

func init() { record.Register("dlf", configure) }

var (
	keys = props.NewGroup("Driver: dlf").Ignoring("dlf.catalog.createDefaultDBIfNotExist", "dlf.catalog.client.threads")

	accessKey = credential(props.Key{Name: "dlf.access_key", Aliases: []string{"dlf.catalog.accessKeyId"}, Required: true,
		Help: "The access key's id. OSS uses it too, unless it has its own."})
	secretKey = credential(props.Key{Name: "dlf.secret_key", Aliases: []string{"dlf.catalog.accessKeySecret"}, Required: true, Help: "The secret key."})
	tokenKey  = credential(props.Key{Name: "dlf.session_token", Aliases: []string{"dlf.catalog.sessionToken", "dlf.catalog.securityToken"},
		Help: "The token of temporary keys from STS."})

	accountKey = keys.String(props.Key{Name: "dlf.catalog.uid", Aliases: []string{"dlf.uid"}, Help: "The account's id, which is also that of its default catalog."})
	catalogKey = keys.String(props.Key{Name: "dlf.catalog.id", Aliases: []string{"dlf.catalog_id"}, Help: "Another of the account's catalogs."})
	modeKey    = keys.String(props.Key{Name: "dlf.catalog.proxyMode", Aliases: []string{"dlf.proxy.mode"}, Default: "DLF_ONLY",
		Help: "No other mode is supported: they also read or write a Hive Metastore."})

	// The service publishes no limit on either size, so the defaults are those of Aliyun's own client.
	pageSizeKey  = keys.Int(props.Key{Name: "dlf.catalog.pageSize", Default: "500", Help: "Databases, tables or partitions to ask for at a time."}, 1)
	batchSizeKey = keys.Int(props.Key{Name: "dlf.catalog.accurate.batchSize", Default: "60", Help: "Partitions to add in one request."}, 1)

	connectTimeoutKey = keys.Millis(props.Key{Name: "dlf.catalog.server.conn.timeout.mills", Default: "10000", Help: "Longest wait for a connection."})
	replyTimeoutKey   = keys.Millis(props.Key{Name: "dlf.catalog.server.read.timeout.mills", Default: "30000", Help: "Longest wait for a whole reply."})
	retriesKey        = keys.Int(props.Key{Name: "dlf.max-retries", Default: "6", Help: "How often a read that failed or was throttled is sent again. A change never is."}, 0)

	lockTimeoutKey = keys.Millis(props.Key{Name: "dlf.lock.timeout-ms", Default: "180000", Help: "Longest wait for a table's lock."})
	heartbeatKey   = keys.Millis(props.Key{Name: "dlf.lock.heartbeat-interval-ms", Default: "5000", Help: "How often a held lock is renewed."})
)

// credential refuses what a header cannot carry.
func credential(k props.Key) props.Value[string] {
	k.Secret = true
	return props.Declare(keys, k, "ASCII text with no spaces", func(s string) (string, error) {
		if strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return "", props.ErrMalformed
		}
		return s, nil
	})
}

// config is what the properties say.
type config struct {
	endpoint         string
	keys             acs3.Keys
	account, catalog string // if both are empty, the service takes the default catalog of the keys' account

	pageSize, batchSize, retries                         int
	connectTimeout, replyTimeout, lockTimeout, heartbeat time.Duration
	largestReply                                         limit.Size
}

func configure(b *props.Block, _ driver.Supplied) (driver.Plan, error) {
	warehouse, err := record.Warehouse(b)
	plan := driver.Plan{Warehouse: warehouse}
	if err := cmp.Or(err, b.Bind(keys, files.DLFKeys, record.Keys)); err != nil {
		return plan, err
	}
	if !strings.EqualFold(modeKey.Get(b), modeKey.Default) {
		return plan, fault.Errorf(errors.ErrUnsupported, "%s accepts only %s: the other modes also use a Hive Metastore", modeKey.Given(b), modeKey.Default)
	}
	c := config{
		endpoint: endpoint(b), keys: acs3.Keys{ID: accessKey.Get(b), Secret: secretKey.Get(b), Token: tokenKey.Get(b)},
		account: accountKey.Get(b), catalog: cmp.Or(catalogKey.Get(b), accountKey.Get(b)),
		pageSize: pageSizeKey.Get(b), batchSize: batchSizeKey.Get(b), retries: retriesKey.Get(b), largestReply: limit.Configure(b).Reply,
		connectTimeout: connectTimeoutKey.Get(b), replyTimeout: replyTimeoutKey.Get(b), lockTimeout: lockTimeoutKey.Get(b), heartbeat: heartbeatKey.Get(b),
	}
	if c.endpoint == "" {
		return plan, props.Invalid("%s or %s is required, such as cn-beijing or dlf.cn-beijing.aliyuncs.com", files.DLFRegionKey.Name, files.DLFEndpointKey.Name)
	}
	plan.OpenStore = func(env driver.Env) (driver.Store, error) {
		return record.NewStore(&metastore{newClient(c, env.HTTPClient), env}, record.Configure(b, ""), env), nil
	}
	return plan, nil
}

func endpoint(b *props.Block) string {
	switch given, region := files.DLFEndpointKey.Get(b), files.DLFRegionKey.Get(b); {
	case given != "" || region == "":
		return given
	case files.DLFPublicKey.Get(b):
		return "https://dlf." + region + ".aliyuncs.com"
	default:
		return "https://dlf-vpc." + region + ".aliyuncs.com"
	}
}

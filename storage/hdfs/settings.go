package hdfs

import (
	"cmp"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakedial/lakedial/internal/auth/hadoopconf"
	"github.com/lakedial/lakedial/internal/auth/kerberos"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

var (
	keys = settings.HDFSKeys

	namenodesKey = keys.Prefix(config.Key{Name: "dfs.ha.namenodes.",
		Help: "Followed by a name service: the ids of its namenodes, with commas."})
	addressKey = keys.Prefix(config.Key{Name: "dfs.namenode.rpc-address.",
		Help: "Followed by a name service, a dot and an id: that namenode's host and port."})
	attemptsKey = keys.Int(config.Key{Name: "dfs.client.failover.max.attempts", Default: "10",
		Help: "How many times a call looks for the active one of several namenodes."}, 0)
	namenodePrincipalKey = keys.String(config.Key{Name: "dfs.namenode.kerberos.principal",
		Help: "The namenodes' principal, in which _HOST is each one's host. By default hdfs/_HOST, or else nn/_HOST."})
	transferProtectionKey = config.Declare(keys, config.Key{Name: "dfs.data.transfer.protection",
		Help: "Under Kerberos, the weakest of these is the least protection to accept from a datanode. By default any."},
		"authentication, integrity or privacy, or several with commas", hadoopconf.ParseProtection)
	fallbackKey = keys.Bool(config.Key{Name: "ipc.client.fallback-to-simple-auth-allowed", Default: "true",
		Help: "Let a Kerberos client use a namenode that has no Kerberos, unless integrity or privacy is required."})
	datanodeNamesKey = keys.Bool(config.Key{Name: "dfs.client.use.datanode.hostname", Default: "false",
		Help: "Reach datanodes by their host names, not their IP addresses."})
	umaskKey = config.Declare(keys, config.Key{Name: "fs.permissions.umask-mode", Default: "022",
		Help: "The permissions that new files and folders do not get."}, "an octal number up to 777", parseUmask)
	replicationKey = keys.Int(config.Key{Name: "dfs.replication", Help: "How many copies a new file has. By default the namenode's setting."}, 1)
	blockSizeKey   = config.Declare(keys, config.Key{Name: "dfs.blocksize", Help: "The size of a new file's blocks. By default the namenode's setting."},
		"a multiple of 512 bytes, which may end in k, m or g", parseBlockSize)
	connectTimeoutKey = declareTimeout("ipc.client.connect.timeout", 10*time.Second, "Longest wait for a connection, and for each reply while it is set up.")
	replyTimeoutKey   = declareTimeout("ipc.client.rpc-timeout.ms", time.Minute, "Longest wait for a namenode's reply.")
	socketTimeoutKey  = declareTimeout("dfs.client.socket-timeout", time.Minute, "Longest silence of a datanode.")
)

// declareTimeout takes 0, which Hadoop's files use for no limit, as the default.
func declareTimeout(name string, usual time.Duration, help string) config.Value[time.Duration] {
	k := config.Key{Name: name, Default: strconv.FormatInt(usual.Milliseconds(), 10), Help: help}
	return config.Declare(keys, k, "milliseconds, or 0 for the default", func(s string) (time.Duration, error) {
		n, err := strconv.ParseInt(s, 10, 32)
		if err != nil || n < 0 {
			return 0, config.ErrMalformed
		}
		return cmp.Or(time.Duration(n)*time.Millisecond, usual), nil
	})
}

func parseUmask(s string) (fs.FileMode, error) {
	n, err := strconv.ParseUint(s, 8, 9)
	if err != nil {
		return 0, config.ErrMalformed
	}
	return fs.FileMode(n), nil
}

func parseBlockSize(s string) (int64, error) {
	shift := 10 * (1 + strings.Index("kmg", strings.ToLower(s[max(len(s)-1, 0):])))
	if shift > 0 && s != "" {
		s = s[:len(s)-1]
	}
	n, err := strconv.ParseInt(s, 10, 64-shift)
	if err != nil || n <= 0 || n<<shift%512 != 0 {
		return 0, config.ErrMalformed
	}
	return n << shift, nil
}

// clientConfig is a block with its XML files merged in.
type clientConfig struct {
	block    *config.Properties
	identity *kerberos.Identity // nil under simple authentication
	umask    fs.FileMode

	connectTimeout, replyTimeout, socketTimeout time.Duration
}

func readSettings(b *config.Properties) (*clientConfig, error) {
	s := &clientConfig{
		block: b, umask: umaskKey.Get(b),
		connectTimeout: connectTimeoutKey.Get(b), replyTimeout: replyTimeoutKey.Get(b), socketTimeout: socketTimeoutKey.Get(b),
	}
	if hadoopconf.AuthenticationKey.Get(b) == "kerberos" {
		identity, err := kerberos.Configure(b, hadoopconf.PrincipalKey, hadoopconf.KeytabKey)
		if err != nil {
			return nil, err
		}
		s.identity = &identity
	}
	return s, nil
}

// check finds the keys that do not fit together.
func check(b *config.Properties) error {
	for _, service := range settings.NameServicesKey.Get(b) {
		if _, err := namenodes(b, service); err != nil {
			return err
		}
	}
	_, err := readSettings(b)
	return err
}

// protection is a level of hadoopconf.Protections.
type protection int

const (
	authentication protection = iota
	integrity
	privacy
)

func (p protection) String() string { return hadoopconf.Protections[p] }

func weakest(levels []string) protection {
	i := slices.IndexFunc(hadoopconf.Protections, func(level string) bool { return slices.Contains(levels, level) })
	return protection(max(i, 0))
}

package fileio

import (
	"cmp"

	"github.com/lakedial/lakedial/internal/base/config"
)

// HDFSKeys is the group of HDFS. Only the keys that show a block to mean HDFS are declared here, since a
// program that does not link it must recognise them too.
var (
	HDFSKeys = config.NewGroup("Store: hdfs").Ignoring("dfs.client.failover.proxy.provider.*", "fs.viewfs.*", "hdfs.impersonation.enabled")

	hdfsFlag = HDFSKeys.Bool(config.Key{Name: "fs.hdfs.support", Default: "false",
		Help: "Use this store. Once any store is named this way, none is guessed from the other keys."})
	HDFSResourcesKey = HDFSKeys.List(config.Key{Name: "hadoop.config.resources", Aliases: []string{"hdfs.config.resources"},
		Help: "Hadoop's XML files, such as core-site.xml and hdfs-site.xml. They are read on first use, and the block's own keys override them."})
	NameServicesKey = HDFSKeys.List(config.Key{Name: "dfs.nameservices",
		Help: "The name services, which a location can have in place of a host."})
)

// HDFS is every cluster that one block can reach.
type HDFS interface {
	// Bucket takes a location's authority, which may be empty. It reads no file and makes no request.
	Bucket(authority string) Bucket
	Close()
}

// HDFSConfigurer checks a block, and returns the way to open its HDFS. Unless the block declares HDFS, keys
// that do not fit together may be there for a metastore, and are an error only once HDFS is used.
type HDFSConfigurer func(b *config.Properties, declared bool) (open func() HDFS, _ error)

var registeredHDFS HDFSConfigurer

// RegisterHDFS is called by storage/hdfs when it is imported.
func RegisterHDFS(configure HDFSConfigurer) { registeredHDFS = configure }

var errMissingHDFS = config.Invalid(`hdfs storage is not linked into this program; add: import _ "github.com/lakedial/lakedial/storage/hdfs"`)

type hdfsConfig struct {
	declared  bool
	authority string      // of hdfs:///path, if the block itself tells
	open      func() HDFS // nil if it is not linked
}

func (c *Config) configureHDFS(b *config.Properties, warehouseScheme string) (err error) {
	if err := b.Bind(HDFSKeys); err != nil {
		return err
	}
	home, _ := Parse(c.defaultFS)
	hasResources := HDFSResourcesKey.Given(b) != ""
	// Unlike Doris, a user name or a principal is no sign of HDFS: a metastore needs those too.
	suggested := isHadoop(home.Scheme) || isHadoop(warehouseScheme) || hasResources || NameServicesKey.Given(b) != ""
	c.hdfs.declared = hdfsFlag.Get(b) || suggested && !anyFlag(b)
	if !hasResources || home.Bucket != "" {
		c.hdfs.authority = DefaultAuthority(b)
	}
	if hasResources && c.hdfs.declared {
		// The files are not read yet. They name the default file system, so a bare path must not land on the local disk.
		c.defaultFS = cmp.Or(c.defaultFS, "hdfs:///")
	}
	if registeredHDFS != nil {
		c.hdfs.open, err = registeredHDFS(b, c.hdfs.declared)
	}
	return err
}

func isHadoop(scheme string) bool { return scheme == "hdfs" || scheme == "viewfs" }

// DefaultAuthority is the namenode or the name service that hdfs:///path means. It is empty if b does not tell.
func DefaultAuthority(b *config.Properties) string {
	home, _ := Parse(defaultFSKey.Get(b))
	if home.Scheme == "hdfs" && home.Bucket != "" {
		return home.Bucket
	}
	if services := NameServicesKey.Get(b); len(services) == 1 && home.Scheme != "viewfs" {
		return services[0]
	}
	return ""
}

func (r *router) hdfsBucket(l Location) (Bucket, error) {
	if r.hdfs == nil {
		return nil, errMissingHDFS
	}
	return r.bucket(bucketName{"hdfs", l.Bucket}, func() (Bucket, error) { return r.hdfs.Bucket(l.Bucket), nil })
}

// hdfsRoot names the cluster where it can, since another engine may have another default.
func (r *router) hdfsRoot(l Location, location string) (string, error) {
	if r.hdfs == nil {
		return "", errMissingHDFS
	}
	if l.Bucket == "" && r.config.hdfs.authority != "" {
		return Join("hdfs://"+r.config.hdfs.authority, l.Key), nil
	}
	return location, nil
}

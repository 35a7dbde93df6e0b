package settings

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

func (c *Config) configureHDFS(b *config.Properties, warehouseScheme string) error {
	if err := b.Bind(HDFSKeys); err != nil {
		return err
	}
	home, _ := Parse(c.defaultFS)
	hasResources := HDFSResourcesKey.Given(b) != ""
	// Unlike Doris, a user name or a principal is no sign of HDFS: a metastore needs those too.
	suggested := isHadoop(home.Scheme) || isHadoop(warehouseScheme) || hasResources || NameServicesKey.Given(b) != ""
	c.HDFSDeclared = hdfsFlag.Get(b) || suggested && !anyFlag(b)
	if !hasResources || home.Bucket != "" {
		c.HDFSAuthority = DefaultAuthority(b)
	}
	if hasResources && c.HDFSDeclared {
		// The files are not read yet. They name the default file system, so a bare path must not land on the local disk.
		c.defaultFS = cmp.Or(c.defaultFS, "hdfs:///")
	}
	return nil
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

package fileio

import (
	"strings"

	"github.com/lakedial/lakedial/internal/base/config"
)

// OSS-HDFS has a protocol of its own, behind locations that look like OSS's. Its blocks validate, and reach no file.
var (
	ossHDFSKeys = config.NewGroup("Store: oss-hdfs").Ignoring("oss.hdfs.*")

	ossHDFSFlag = ossHDFSKeys.Bool(config.Key{Name: "fs.oss-hdfs.support", Aliases: []string{"oss.hdfs.enabled"}, Default: "false",
		Help: "oss:// is OSS-HDFS, which is not supported. An endpoint that ends in " + ossHDFSHost + " says so too."})

	errOSSHDFS = unsupported("OSS-HDFS")
)

const ossHDFSHost = ".oss-dls.aliyuncs.com"

func declaresOSSHDFS(b *config.Properties) bool {
	return ossHDFSFlag.Get(b) || b.Has("oss.hdfs.endpoint") && !anyFlag(b) || strings.HasSuffix(hostOf(ossFlavor.endpoint.Get(b)), ossHDFSHost)
}

func (c Config) isOSSHDFS(l Location) bool {
	return l.Scheme == "oss" && (c.ossHDFS || strings.HasSuffix(l.Bucket, ossHDFSHost))
}

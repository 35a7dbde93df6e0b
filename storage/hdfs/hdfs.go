// Package hdfs links HDFS into the program, for hdfs:// locations.
//
//	import _ "github.com/lakedial/lakedial/storage/hdfs"
//
// It speaks Hadoop's own protocols, with simple or Kerberos authentication, and needs no Java. A cluster is
// described by properties and by the XML files in hadoop.config.resources; HADOOP_CONF_DIR is not read.
package hdfs

import (
	"context"
	"sync"

	"github.com/lakedial/lakedial/internal/auth/hadoopconf"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

func init() { fileio.RegisterHDFS(configure) }

func configure(b *config.Properties, declared bool) (func() fileio.HDFS, error) {
	err := b.Bind(hadoopconf.Keys)
	if err == nil && declared && settings.HDFSResourcesKey.Given(b) == "" { // the files may complete the block
		err = check(b)
	}
	return func() fileio.HDFS {
		s := &service{block: b}
		s.life, s.end = context.WithCancel(context.Background())
		return s
	}, err
}

var errClosed = errs.Errorf(errs.ErrClosed, "the storage is closed")

// service is the HDFS of one store.
type service struct {
	block *config.Properties
	life  context.Context // every connection ends with it
	end   context.CancelFunc

	mu     sync.Mutex
	loaded *clientConfig
}

// Bucket implements fileio.HDFS.
func (s *service) Bucket(authority string) fileio.Bucket {
	return bucket{&pool{service: s, authority: authority}}
}

// Close implements fileio.HDFS.
func (s *service) Close() { s.end() }

// clientConfig reads the XML files. A failure is not remembered, so that a file can be put right.
func (s *service) clientConfig() (*clientConfig, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.loaded != nil {
		return s.loaded, nil
	}
	merged, err := hadoopconf.Merge(s.block, settings.HDFSResourcesKey)
	if err == nil {
		err = merged.Bind(hadoopconf.Keys, settings.HDFSKeys)
	}
	if err == nil {
		s.loaded, err = readSettings(merged)
	}
	return s.loaded, err
}

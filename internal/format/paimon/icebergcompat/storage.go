// Package icebergcompat lets iceberg-go read the manifests and the data files of a table that Paimon publishes.
package icebergcompat

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"sync"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// Storage returns the store through which a table's files are read. For a published table it changes nothing,
// not even for iceberg-go's removal of orphans, to which most of Paimon's own files would be such.
func Storage(store *fileio.FileSystem, meta table.Metadata) *fileio.FileSystem {
	if !metadata.IsPublished(meta) {
		return store
	}
	columns := sync.OnceValue(func() columns { return columnsOf(meta) })
	return store.ReadOnly().Edited(func(key string, f fileio.File) (fileio.File, error) {
		switch {
		case manifestName.MatchString(key):
			return repaired(f, "manifest", store.Limits(), repairManifest)
		case listName.MatchString(key):
			return repaired(f, "manifest list", store.Limits(), repairList)
		case path.Ext(key) == ".parquet":
			return columns().present(f)
		}
		return f, nil
	})
}

// spliced is a stored file up to some offset, and then other bytes.
type spliced struct {
	*io.SectionReader
	stored fileio.File
}

func splice(stored fileio.File, at int64, tail []byte) fileio.File {
	return spliced{io.NewSectionReader(parts{stored, at, bytes.NewReader(tail)}, 0, at+int64(len(tail))), stored}
}

func (s spliced) Close() error { return s.stored.Close() }

func (s spliced) Stat() (fs.FileInfo, error) {
	info, err := s.stored.Stat()
	if err != nil {
		return nil, err
	}
	return fileio.Info{Path: info.Name(), Length: s.Size(), Modified: info.ModTime()}, nil
}

type parts struct {
	head io.ReaderAt
	at   int64
	tail io.ReaderAt
}

func (p parts) ReadAt(b []byte, offset int64) (n int, err error) {
	if offset < p.at {
		if n, err = p.head.ReadAt(b[:min(int64(len(b)), p.at-offset)], offset); err != nil || n == len(b) {
			return n, err
		}
	}
	more, err := p.tail.ReadAt(b[n:], offset+int64(n)-p.at)
	return n + more, err
}

package datafile

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync/atomic"

	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/twmb/murmur3"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// output names and creates the files of one call. It is safe for concurrent use.
// A location is text, not a URL: nothing in the table's is escaped.
type output struct {
	workers *workers
	fs      icebergio.WriteFileIO
	props   iceberg.Properties
	// root is the folder of data files. In the object-store layout, a hash and then shared come between it and a partition's folder.
	root, shared    string
	hashed, folders bool
	id              uuid.UUID
	count           atomic.Int64
}

func newOutput(w *workers, t Target) (_ *output, err error) {
	o := &output{workers: w, props: t.Metadata.Properties()}
	if o.props["encryption.key-id"] != "" {
		return nil, errs.Errorf(errors.ErrUnsupported, "the table has encryption.key-id, and writing encrypted files is not supported")
	}
	if o.id, err = uuid.NewRandom(); err != nil {
		return nil, err
	}
	p := properties{all: o.props}
	o.hashed, o.folders = p.flag(table.ObjectStoreEnabledKey, false), p.flag(table.WriteObjectStorePartitionedPathsKey, true)
	home := strings.TrimRight(t.Metadata.Location(), "/")
	if o.root = o.props[table.WriteDataPathKey]; o.hashed {
		o.root = cmp.Or(o.root, o.props["write.object-storage.path"])
	}
	o.root = strings.TrimRight(cmp.Or(o.root, o.props["write.folder-storage.path"], home+"/data"), "/")
	if !strings.HasPrefix(o.root, home) { // other tables may have it too
		o.shared = path.Base(path.Dir(home)) + "/" + path.Base(home) + "/"
	}
	fs, err := t.FS(w.ctx)
	if err != nil {
		return nil, err
	}
	var writes bool
	if o.fs, writes = fs.(icebergio.WriteFileIO); !writes {
		return nil, errs.Errorf(errors.ErrUnsupported, "the table's file system cannot write")
	}
	return o, p.err
}

// create returns a new file, in a folder that is empty or ends with a slash.
func (o *output) create(folder, suffix string) *sink {
	name := fmt.Sprintf("%s-%05d%s", o.id, o.count.Add(1), suffix)
	if !o.hashed {
		return &sink{workers: o.workers, fs: o.fs, location: o.root + "/" + folder + name}
	}
	separator := "-"
	if o.folders {
		name, separator = folder+name, "/"
	}
	bits := fmt.Sprintf("%020b", murmur3.StringSum32(name)&(1<<20-1))
	hash := strings.Join([]string{bits[:4], bits[4:8], bits[8:12], bits[12:]}, "/")
	if o.shared != "" {
		separator = "/" + o.shared
	}
	return &sink{workers: o.workers, fs: o.fs, location: o.root + "/" + hash + separator + name}
}

// sink joins a file's small writes, and creates it only once there is something to write. Its first error is that of all later calls.
type sink struct {
	workers  *workers
	fs       icebergio.WriteFileIO
	location string
	file     icebergio.FileWriter
	waiting  []byte
	size     int64
	err      error
}

func (s *sink) Write(p []byte) (int, error) {
	const joinedBytes = 64 << 10
	s.size += int64(len(p))
	if len(s.waiting)+len(p) <= joinedBytes {
		s.waiting = append(s.waiting, p...)
		return len(p), s.err
	}
	s.send(s.waiting)
	s.send(p)
	s.waiting = s.waiting[:0]
	return len(p), s.err
}

func (s *sink) send(p []byte) {
	if s.file == nil && s.err == nil {
		file, err := s.fs.Create(s.location)
		if s.err = err; err == nil {
			s.file = file
		}
	}
	if len(p) > 0 && s.err == nil {
		_, s.err = s.file.Write(p)
	}
}

func (s *sink) close() error {
	s.workers.closing.RLock()
	defer s.workers.closing.RUnlock()
	if s.send(s.waiting); s.err == nil {
		s.err, s.file = s.file.Close(), nil
	}
	return s.err
}

// abandon is for after the file system's context has ended, which keeps an object store from publishing half a file.
func (s *sink) abandon() {
	if s.file != nil {
		_ = s.file.Close() // the call has failed already
	}
}

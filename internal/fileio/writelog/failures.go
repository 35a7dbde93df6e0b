package writelog

import (
	"io"
	"slices"
	"sync"

	icebergio "github.com/apache/iceberg-go/io"
)

// Failures remembers the pieces of work during which a write failed, for a writer that may not pass the error on.
// It is safe for concurrent use.
type Failures struct {
	mu     sync.Mutex
	failed []*Watch
}

// Watch returns what one piece of work is to write through.
func (f *Failures) Watch() *Watch { return &Watch{failures: f} }

// Beside returns the first failure of any work that wrote one of the files, or nil.
func (f *Failures) Beside(files map[string]bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, w := range f.failed {
		if slices.ContainsFunc(w.log.Files(), func(name string) bool { return files[name] }) {
			return w.cause
		}
	}
	return nil
}

// Watch is the writes of one piece of work.
type Watch struct {
	failures *Failures
	log      Log
	cause    error // under the mutex of failures
}

// note returns its argument.
func (w *Watch) note(err error) error {
	if err == nil {
		return nil
	}
	f := w.failures
	f.mu.Lock()
	defer f.mu.Unlock()
	if w.cause == nil {
		f.forgetOldest()
		w.cause, f.failed = err, append(f.failed, w)
	}
	return err
}

func (f *Failures) forgetOldest() {
	const remembered = 50_000 // files: far more than are written between a failure and its own work's commit
	files := 0
	for i, w := range slices.Backward(f.failed) {
		if files += w.log.count(); files > remembered {
			f.failed = slices.Delete(f.failed, 0, i)
			return
		}
	}
}

// WriteFile is that of fs.
func (w *Watch) WriteFile(fs icebergio.WriteFileIO, name string, p []byte) error {
	w.log.add(name)
	return w.note(fs.WriteFile(name, p))
}

// Create is that of fs.
func (w *Watch) Create(fs icebergio.WriteFileIO, name string) (icebergio.FileWriter, error) {
	w.log.add(name)
	file, err := fs.Create(name)
	if err != nil {
		return nil, w.note(err)
	}
	return watchedFile{file, w}, nil
}

type watchedFile struct {
	file  icebergio.FileWriter
	watch *Watch
}

func (f watchedFile) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, f.watch.note(err)
}

func (f watchedFile) ReadFrom(r io.Reader) (int64, error) {
	n, err := f.file.ReadFrom(r)
	return n, f.watch.note(err)
}

func (f watchedFile) Close() error { return f.watch.note(f.file.Close()) }

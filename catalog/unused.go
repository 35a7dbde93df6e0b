package catalog

import (
	"context"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/metadata"
)

// ledger records the files that an attempt writes.
type ledger struct {
	mu    sync.Mutex
	names []string
}

func (l *ledger) add(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.names = append(l.names, name)
}

func (l *ledger) files() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.names)
}

// recording returns the table's file system, with every write recorded.
func (l *ledger) recording(t *table.Table) table.FSysF {
	return func(ctx context.Context) (icebergio.IO, error) {
		fs, err := t.FS(ctx)
		if writable, ok := fs.(icebergio.WriteFileIO); ok {
			return recordingFS{writable, l}, err
		}
		return fs, err
	}
}

type recordingFS struct {
	icebergio.WriteFileIO
	ledger *ledger
}

func (r recordingFS) Create(name string) (icebergio.FileWriter, error) {
	r.ledger.add(name)
	return r.WriteFileIO.Create(name)
}

func (r recordingFS) WriteFile(name string, p []byte) error {
	r.ledger.add(name)
	return r.WriteFileIO.WriteFile(name, p)
}

// removeUnused deletes the files of the attempts that did not apply. It runs only at the end, because
// the function may write its files once and add them again in each rerun.
func removeUnused(ctx context.Context, attempts []*attempt) error {
	if len(attempts) == 0 {
		return nil
	}
	last := attempts[len(attempts)-1]
	var unused []string
	for _, a := range attempts {
		if a.outcome == notApplied {
			unused = append(unused, a.written.files()...)
		}
	}
	if len(unused) == 0 || last.outcome == undecided {
		return nil
	}
	if last.outcome == applied {
		live, err := last.reach(ctx)
		if err != nil {
			return err
		}
		unused = slices.DeleteFunc(unused, func(name string) bool { return live[name] })
	}
	fs, err := last.base.FS(ctx)
	if err != nil {
		return err
	}
	if bulk, ok := fs.(icebergio.BulkRemovableIO); ok {
		_, err := bulk.DeleteFiles(ctx, unused)
		return err
	}
	for _, name := range unused {
		if err := fs.Remove(name); err != nil {
			return err
		}
	}
	return nil
}

// reach returns the files that the attempt's change refers to, other than through older manifests.
func (a *attempt) reach(ctx context.Context) (map[string]bool, error) {
	live := map[string]bool{}
	for _, name := range metadata.StatisticsFiles(a.change.Updates) {
		live[name] = true
	}
	own := a.written.files()
	var snapshots []table.Snapshot
	for _, s := range metadata.AddedSnapshots(a.change.Updates) {
		snapshots = append(snapshots, *s)
	}
	reached, err := metadata.Reach(ctx, a.base.FS, snapshots, func(m iceberg.ManifestFile) bool { return slices.Contains(own, m.FilePath()) })
	if err == nil {
		err = reached.Gap // a file that could not be read may have named any of ours
	}
	for _, name := range reached.Data {
		live[name] = true
	}
	return live, err
}

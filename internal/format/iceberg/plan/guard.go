package plan

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/fileio"
)

// Guard holds the lists and the manifests that iceberg-go opens to what their parents record, as a plan does.
// iceberg-go takes one that is cut off for a short one, and a commit that was built on it would lose the rest for good.
//
// A Guard serves one table. It is safe for concurrent use.
type Guard struct {
	table atomic.Pointer[guardedTable]
	// listed has the manifests of the last list that was opened.
	listed atomic.Pointer[map[string]*listedManifest]
}

type guardedTable struct {
	meta   table.Metadata
	byList func() map[string]table.Snapshot
}

// Follow takes the newest metadata that the table's holder has seen.
func (g *Guard) Follow(meta table.Metadata) {
	g.table.Store(&guardedTable{meta, sync.OnceValue(func() map[string]table.Snapshot {
		byList := map[string]table.Snapshot{}
		for _, s := range meta.Snapshots() {
			byList[s.ManifestList] = s
		}
		return byList
	})})
}

// Followed returns the last metadata that Follow took.
func (g *Guard) Followed() table.Metadata { return g.table.Load().meta }

// snapshotOf spares most calls a copy of the table's whole history.
func (t *guardedTable) snapshotOf(list string) *table.Snapshot {
	if current := t.meta.CurrentSnapshot(); current != nil && current.ManifestList == list {
		return current
	}
	if !strings.HasSuffix(list, ".avro") {
		return nil
	}
	if s, ok := t.byList()[list]; ok {
		return &s
	}
	return nil
}

// Read returns a list or a manifest, once it has passed. It reports false, and reads nothing, for a file that it does not know.
func (g *Guard) Read(ctx context.Context, files *fileio.FileSystem, location string) (content []byte, known bool, err error) {
	if listed := g.listed.Load(); listed != nil && (*listed)[location] != nil {
		content, err = readListed(ctx, files, (*listed)[location])
		return content, true, err
	}
	t := g.table.Load()
	snapshot := t.snapshotOf(location)
	if snapshot == nil {
		return nil, false, nil
	}
	if content, err = files.ReadAvro(ctx, location); err != nil {
		return nil, true, err
	}
	l, err := checkedList(ctx, files, t.meta, snapshot, content)
	if err != nil {
		return nil, true, err
	}
	listed := make(map[string]*listedManifest, len(l.manifests))
	for i := range l.manifests {
		listed[l.manifests[i].path] = &l.manifests[i]
	}
	g.listed.Store(&listed)
	return content, true, nil
}

func readListed(ctx context.Context, files *fileio.FileSystem, listed *listedManifest) ([]byte, error) {
	content, err := files.ReadAvro(ctx, listed.path)
	if err != nil {
		return nil, err
	}
	_, err = checkedManifest(files, listed, &layouts{}, content)
	return content, err
}

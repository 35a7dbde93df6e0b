package paimon

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/twmb/avro/ocf"
	"golang.org/x/sync/errgroup"

	"github.com/lakedial/lakedial/internal/files"
)

type listedManifest struct {
	Name    string `avro:"_FILE_NAME"`
	Added   int64  `avro:"_NUM_ADDED_FILES"`
	Deleted int64  `avro:"_NUM_DELETED_FILES"`
}

type manifestEntry struct {
	Kind      int32  `avro:"_KIND"`
	Partition []byte `avro:"_PARTITION"`
	File      struct {
		Bytes int64 `avro:"_FILE_SIZE"`
		Rows  int64 `avro:"_ROW_COUNT"`
	} `avro:"_FILE"`
}

// Partitions adds up the manifests, since the folder of a dropped partition stays until its snapshots expire.
func (f folder) Partitions(ctx context.Context, s *Schema) (all []Partition, _ error) {
	err := f.withLatest(ctx, func(latest *Snapshot) error {
		totals, err := f.sum(ctx, latest)
		all = nil
		for row, p := range totals {
			if err != nil {
				break
			} else if p.Files > 0 {
				p.values, err = decodeRow([]byte(row), s)
				all = append(all, p)
			}
		}
		return err
	})
	return all, err
}

// sum returns the totals of each partition, by its encoded values.
func (f folder) sum(ctx context.Context, s *Snapshot) (map[string]Partition, error) {
	var manifests []listedManifest
	for _, list := range []string{s.BaseList, s.DeltaList} {
		if err := readRecords(ctx, f, list, func(m listedManifest) { manifests = append(manifests, m) }); err != nil {
			return nil, err
		}
	}
	var mu sync.Mutex
	totals := map[string]Partition{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(files.Parallelism)
	for _, m := range manifests {
		group.Go(func() error {
			left := m.Added + m.Deleted
			err := readRecords(ctx, f, m.Name, func(e manifestEntry) {
				sign := int64(1)
				if left--; e.Kind != 0 { // a file that an earlier entry added is gone
					sign = -1
				}
				mu.Lock()
				defer mu.Unlock()
				p := totals[string(e.Partition)]
				p.Files, p.Rows, p.Bytes = p.Files+sign, p.Rows+sign*e.File.Rows, p.Bytes+sign*e.File.Bytes
				totals[string(e.Partition)] = p
			})
			if err == nil && left > 0 { // a cut between two blocks leaves a well-formed file
				return damaged(f.manifest(m.Name), errors.New("it has fewer entries than its list says"))
			}
			return err
		})
	}
	return totals, group.Wait()
}

// manifest is in the table's own folder, which its branches share.
func (f folder) manifest(name string) string { return files.Join(f.table, "manifest", name) }

func readRecords[R any](ctx context.Context, f folder, name string, use func(R)) error {
	content, err := f.store.ReadFile(ctx, f.manifest(name))
	if err != nil {
		return err
	}
	records, err := ocf.NewReader(bytes.NewReader(content))
	if err != nil {
		return damaged(f.manifest(name), err)
	}
	defer records.Close()
	for {
		var record R
		if err := records.Decode(&record); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return damaged(f.manifest(name), err)
		}
		use(record)
	}
}

package paimon

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/lakedial/lakedial/internal/fileio"
)

type listedManifest struct {
	Name string `avro:"_FILE_NAME"`
	Size int    `avro:"_FILE_SIZE"`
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
	for _, list := range []listedManifest{{s.BaseList, s.BaseSize}, {s.DeltaList, s.DeltaSize}} {
		if err := readRecords(ctx, f, list, func(m listedManifest) { manifests = append(manifests, m) }); err != nil {
			return nil, err
		}
	}
	var mu sync.Mutex
	totals := map[string]Partition{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fileio.Parallelism)
	for _, m := range manifests {
		group.Go(func() error {
			return readRecords(ctx, f, m, func(e manifestEntry) {
				sign := int64(1)
				if e.Kind != 0 { // a file that an earlier entry added is gone
					sign = -1
				}
				mu.Lock()
				defer mu.Unlock()
				p := totals[string(e.Partition)]
				p.Files, p.Rows, p.Bytes = p.Files+sign, p.Rows+sign*e.File.Rows, p.Bytes+sign*e.File.Bytes
				totals[string(e.Partition)] = p
			})
		})
	}
	return totals, group.Wait()
}

func readRecords[R any](ctx context.Context, f folder, file listedManifest, use func(R)) error {
	location := fileio.Join(f.table, "manifest", file.Name) // branches share that folder
	content, err := f.store.ReadAvro(ctx, location)
	if err != nil {
		return err
	} else if len(content) < file.Size { // a cut between two blocks leaves a well-formed file
		return damaged(location, fmt.Errorf("it has %d bytes of %d", len(content), file.Size))
	}
	for record, err := range records[R](content) {
		if err != nil {
			return damaged(location, err)
		}
		use(record)
	}
	return nil
}

package paimon

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/lakedial/lakedial/internal/base/errs"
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
		if err != nil {
			return err
		}
		for row, p := range totals {
			if p.Files <= 0 {
				continue
			}
			if p.values, err = decodeRow([]byte(row), s); err != nil {
				return err
			}
			all = append(all, p)
		}
		return nil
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
	return totals, fileio.InParallel(ctx, manifests, func(ctx context.Context, _ int, m listedManifest) error {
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

func readRecords[R any](ctx context.Context, f folder, file listedManifest, use func(R)) error {
	location := fileio.Join(f.table, "manifest", file.Name) // branches share that folder
	content, err := f.store.ReadAvro(ctx, location)
	if err != nil {
		return err
	}
	if len(content) < file.Size { // a cut between two blocks leaves a well-formed file
		return damaged(location, fmt.Errorf("it has %d bytes of %d", len(content), file.Size))
	}
	if err := eachRecord(content, use); err != nil {
		return damaged(location, err)
	}
	return nil
}

// eachRecord decodes a few fields of an Avro file's records. Each field of the struct R has an avro tag that is only a name.
func eachRecord[R any](content []byte, use func(R)) error {
	file, err := ocf.NewReader(bytes.NewReader(content), ocf.WithReaderSchemaFunc(func(r *ocf.Reader) (*avro.Schema, error) {
		root := r.Schema().Root()
		if err := narrow(root, reflect.TypeFor[R]()); err != nil {
			return nil, err
		}
		return root.Schema()
	}))
	if err != nil {
		return err
	}
	defer file.Close()
	for {
		var record R
		if err := file.Decode(&record); err != nil {
			return errs.Unless(err, io.EOF)
		}
		use(record)
	}
}

// narrow keeps the writer's names for records, which differ between writers, and which a reader's schema must repeat.
func narrow(record *avro.SchemaNode, to reflect.Type) error {
	var kept []avro.SchemaField
	for wanted := range to.Fields() {
		name := wanted.Tag.Get("avro")
		i := slices.IndexFunc(record.Fields, func(f avro.SchemaField) bool { return f.Name == name })
		if i < 0 {
			return fmt.Errorf("its records have no field %s", name)
		}
		field := record.Fields[i]
		if wanted.Type.Kind() == reflect.Struct {
			if err := narrow(&field.Type, wanted.Type); err != nil {
				return err
			}
		}
		kept = append(kept, field)
	}
	record.Fields = kept
	return nil
}

package delta

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/partition"
)

// Partitions returns, by name, the partitions of the latest version that may hold a row that matches filter, which may be nil.
func (t snapshot) Partitions(ctx context.Context, filter iceberg.BooleanExpression) ([]lake.Partition, error) {
	return read(ctx, t, func(s segment) ([]lake.Partition, error) {
		d, err := s.describe(ctx)
		if err != nil {
			return nil, err
		}
		t := &partitionTotals{table: d, bySpelling: map[string]int{}, byValue: map[string]int{}}
		if len(d.storedKeys) > 0 {
			if err := s.liveFiles(ctx, t.add); err != nil {
				return nil, err
			}
			if err := d.checksum.checkFiles(t.partitions); err != nil {
				return nil, err
			}
		}
		return partition.Select(d.TableInfo, t.partitions, filter)
	})
}

// liveFiles visits the files that the table has now. Only the files of commits are remembered: a checkpoint has each once.
func (s segment) liveFiles(ctx context.Context, visit func(location string, f *dataFile)) error {
	type identity struct {
		location string
		vector   deletionVector
	}
	removed, added := map[identity]bool{}, map[string]bool{}
	for a, err := range s.actions(ctx, true) {
		if err != nil {
			return err
		}
		if a.Remove != nil && !a.checkpointed {
			removed[identity{place(s.locate(a.Remove.Path)), a.Remove.Vector}] = true
		}
		if a.Add == nil {
			continue
		}
		location := s.locate(a.Add.Path)
		if id := (identity{place(location), a.Add.Vector}); !removed[id] && !added[id.location] {
			visit(location, a.Add)
			if !a.checkpointed {
				added[id.location] = true
			}
		}
	}
	return nil
}

// locate resolves a path, which is absolute for a file that a shallow clone shares.
func (s segment) locate(uri string) string {
	if first, _, nested := strings.Cut(uri, "/"); first == "" || nested && strings.HasSuffix(first, ":") && !strings.Contains(first, "=") {
		return unescape(uri)
	}
	return fileio.Join(s.table, unescape(uri))
}

// place is the same for /a, file:/a and file:///a.
func place(location string) string {
	return strings.TrimLeft(strings.TrimPrefix(location, "file:"), "/")
}

// partitionTotals sums files by partition. Writers spell one value in several ways, such as 1.5 and 1.50; the newest spelling is kept.
type partitionTotals struct {
	table               description
	partitions          []lake.Partition
	bySpelling, byValue map[string]int
}

func (t *partitionTotals) add(location string, f *dataFile) {
	folder := location[:max(strings.LastIndex(location, "/"), 0)]
	p := t.partitionOf(f, folder)
	if p.Location != folder {
		p.Location = ""
	}
	p.Files, p.Bytes = p.Files+1, p.Bytes+f.Size
	if p.Rows >= 0 && f.Rows.known {
		p.Rows += f.Rows.n
	} else {
		p.Rows = -1
	}
}

func (t *partitionTotals) partitionOf(f *dataFile, folder string) *lake.Partition {
	var spelling, meaning []byte
	values := make([]lake.PartitionValue, len(t.table.storedKeys))
	for i, key := range t.table.storedKeys {
		text := f.value(key)
		values[i] = lake.PartitionValue{Key: t.table.PartitionKeys[i], Value: text, Null: text == ""}
		spelling = strconv.AppendQuote(spelling, text)
	}
	if i, ok := t.bySpelling[string(spelling)]; ok {
		return &t.partitions[i]
	}
	for _, v := range values {
		column, _ := t.table.Schema.FindFieldByName(v.Key)
		if typed, err := partition.Parse(v.Value, column.Type); err == nil {
			v.Value = fmt.Sprint(typed.Any())
		}
		meaning = strconv.AppendQuote(meaning, v.Value)
	}
	i, ok := t.byValue[string(meaning)]
	if !ok {
		i = len(t.partitions)
		t.partitions = append(t.partitions, lake.Partition{Name: partition.Name(values), Location: folder, Values: values})
	}
	t.bySpelling[string(spelling)], t.byValue[string(meaning)] = i, i
	return &t.partitions[i]
}

// value ignores the case of a column's name, as Delta does.
func (f *dataFile) value(key string) string {
	if value, ok := f.Values[key]; ok {
		return value
	}
	for stored, value := range f.Values {
		if strings.EqualFold(stored, key) {
			return value
		}
	}
	return ""
}

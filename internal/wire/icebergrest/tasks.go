package icebergrest

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// TaskCodec turns the tasks of one scan into the protocol's, and back. It is not safe for concurrent use.
type TaskCodec struct {
	meta   table.Metadata
	schema *iceberg.Schema
	specs  map[int]*typedSpec
	// Counted has the field ids whose counts are written with each data file.
	Counted []int
}

// typedSpec has the type of each field of a spec, or nil where no schema has its source.
type typedSpec struct {
	*iceberg.PartitionSpec
	types []iceberg.Type
}

// NewTaskCodec takes the schema that the scan reads with.
func NewTaskCodec(meta table.Metadata, schema *iceberg.Schema) *TaskCodec {
	return &TaskCodec{meta: meta, schema: schema, specs: map[int]*typedSpec{}}
}

func (c *TaskCodec) spec(id int) (*typedSpec, error) {
	if known := c.specs[id]; known != nil {
		return known, nil
	}
	spec := &typedSpec{PartitionSpec: c.meta.PartitionSpecByID(id)}
	if spec.PartitionSpec == nil {
		return nil, fmt.Errorf("the table has no partition spec %d", id)
	}
	schemas := append(c.meta.Schemas(), c.schema) // an old spec may use a dropped column
	for _, field := range spec.Fields() {
		var result iceberg.Type
		for _, schema := range schemas {
			if source, ok := schema.FindTypeByID(field.SourceID()); ok {
				result = field.Transform.ResultType(source)
			}
		}
		spec.types = append(spec.types, result)
	}
	c.specs[id] = spec
	return spec, nil
}

var contents = []string{
	iceberg.EntryContentData: "data", iceberg.EntryContentPosDeletes: "position-deletes", iceberg.EntryContentEqDeletes: "equality-deletes",
}

// Encode takes tasks of whole files. It writes no residuals, so a client applies its own filter, with its own meaning.
func (c *TaskCodec) Encode(tasks []table.FileScanTask) (Tasks, error) {
	encoded, indexes := Tasks{Scans: make([]ScanTask, len(tasks))}, map[iceberg.DataFile]int{}
	for i, task := range tasks {
		file, err := c.encodeFile(task.File)
		if err != nil {
			return Tasks{}, err
		}
		c.addCounts(&file, task.File)
		encoded.Scans[i].File = file
		for _, d := range slices.Concat(task.DeleteFiles, task.DeletionVectorFiles, task.EqualityDeleteFiles) {
			if _, listed := indexes[d]; !listed {
				if file, err = c.encodeFile(d); err != nil {
					return Tasks{}, err
				}
				indexes[d], encoded.Deletes = len(encoded.Deletes), append(encoded.Deletes, file)
			}
			encoded.Scans[i].Deletes = append(encoded.Scans[i].Deletes, indexes[d])
		}
	}
	return encoded, nil
}

func (c *TaskCodec) encodeFile(f iceberg.DataFile) (ContentFile, error) {
	partition, err := c.encodePartition(f)
	if err != nil {
		return ContentFile{}, fmt.Errorf("the partition of %s: %w", f.FilePath(), err)
	}
	return ContentFile{
		Content: contents[f.ContentType()], Path: f.FilePath(), Format: strings.ToLower(string(f.FileFormat())),
		SpecID: int(f.SpecID()), Partition: partition, Size: f.FileSizeBytes(), Rows: f.Count(),
		KeyMetadata: hexOf(f.KeyMetadata()), SplitOffsets: f.SplitOffsets(), SortOrderID: f.SortOrderID(), FirstRowID: f.FirstRowID(),
		EqualityIDs: f.EqualityFieldIDs(), Offset: f.ContentOffset(), Length: f.ContentSizeInBytes(), Referenced: f.ReferencedDataFile(),
	}, nil
}

func (c *TaskCodec) encodePartition(f iceberg.DataFile) ([]json.RawMessage, error) {
	spec, err := c.spec(int(f.SpecID()))
	if err != nil {
		return nil, err
	}
	values, tuple := f.Partition(), make([]json.RawMessage, spec.NumFields())
	for i, field := range spec.Fields() {
		if tuple[i], err = encodeValue(values[field.FieldID], spec.types[i]); err != nil {
			return nil, err
		}
	}
	return tuple, nil
}

func (c *TaskCodec) addCounts(to *ContentFile, f iceberg.DataFile) {
	if len(c.Counted) == 0 {
		return
	}
	to.ColumnSizes, to.ValueCounts = c.counts(f.ColumnSizes()), c.counts(f.ValueCounts())
	to.NullCounts, to.NaNCounts = c.counts(f.NullValueCounts()), c.counts(f.NaNValueCounts())
}

func (c *TaskCodec) counts(all map[int]int64) *Counts {
	var some Counts
	for _, id := range c.Counted {
		if n, ok := all[id]; ok {
			some.Keys, some.Values = append(some.Keys, id), append(some.Values, n)
		}
	}
	if some.Keys == nil {
		return nil
	}
	return &some
}

// Decode leaves a task's Residual nil if it has none, or one that cannot be read: the whole filter then remains.
func (c *TaskCodec) Decode(tasks Tasks) ([]table.FileScanTask, error) {
	decoded, shared := make([]table.FileScanTask, len(tasks.Scans)), make([]iceberg.DataFile, len(tasks.Deletes))
	residuals := map[string]iceberg.BooleanExpression{"": nil}
	for i, t := range tasks.Scans {
		file, err := c.decodeFile(t.File, "")
		if err != nil {
			return nil, err
		}
		residual, seen := residuals[string(t.Residual)]
		if !seen {
			residual, _ = iceberg.ParseExpr(t.Residual, c.schema)
			residuals[string(t.Residual)] = residual
		}
		decoded[i] = table.FileScanTask{File: file, Length: file.FileSizeBytes(), FirstRowID: file.FirstRowID(), Residual: residual}
		for _, index := range t.Deletes {
			if index < 0 || index >= len(tasks.Deletes) {
				return nil, fmt.Errorf("%s refers to a delete file that is not there", t.File.Path)
			}
			if shared[index] == nil {
				if shared[index], err = c.decodeFile(tasks.Deletes[index], t.File.Path); err != nil {
					return nil, err
				}
			}
			if err := attach(&decoded[i], shared[index]); err != nil {
				return nil, err
			}
		}
	}
	return decoded, nil
}

func attach(task *table.FileScanTask, d iceberg.DataFile) error {
	switch {
	case d.ContentType() == iceberg.EntryContentEqDeletes:
		task.EqualityDeleteFiles = append(task.EqualityDeleteFiles, d)
	case d.FileFormat() != iceberg.PuffinFile:
		task.DeleteFiles = append(task.DeleteFiles, d)
	case *d.ReferencedDataFile() != task.File.FilePath():
		return fmt.Errorf("the deletion vector in %s is given to two data files", d.FilePath())
	default:
		task.DeletionVectorFiles = append(task.DeletionVectorFiles, d)
	}
	return nil
}

// decodeFile decodes a data file, or else a delete file that applies to the data file deletesFrom.
func (c *TaskCodec) decodeFile(f ContentFile, deletesFrom string) (iceberg.DataFile, error) {
	content := slices.Index(contents, strings.ReplaceAll(strings.ToLower(f.Content), "_", "-"))
	spec, specErr := c.spec(f.SpecID)
	format, formatErr := iceberg.FileFormatFromString(f.Format)
	key, keyErr := hex.DecodeString(f.KeyMetadata)
	if content < 0 || (content == int(iceberg.EntryContentData)) != (deletesFrom == "") || specErr != nil || formatErr != nil ||
		keyErr != nil {
		return nil, fmt.Errorf("%s has a content, format, key or partition spec that does not fit", f.Path)
	}
	partition, err := spec.decodePartition(f.Partition)
	if err != nil {
		return nil, fmt.Errorf("the partition of %s: %w", f.Path, err)
	}
	kind := iceberg.ManifestEntryContent(content) //nolint:gosec // it is an index into contents
	size := max(f.Size, 0)                        // Paimon gives -1 where it does not know
	b, err := iceberg.NewDataFileBuilder(*spec.PartitionSpec, kind, f.Path, format, partition, nil, nil, f.Rows, size)
	if err != nil {
		return nil, err
	}
	if len(key) > 0 {
		b.KeyMetadata(key)
	}
	if f.SplitOffsets != nil {
		b.SplitOffsets(f.SplitOffsets)
	}
	if f.EqualityIDs != nil {
		b.EqualityFieldIDs(f.EqualityIDs)
	}
	if f.SortOrderID != nil {
		b.SortOrderID(*f.SortOrderID)
	}
	if f.FirstRowID != nil {
		b.FirstRowID(*f.FirstRowID)
	}
	if format == iceberg.PuffinFile {
		if f.Offset == nil || f.Length == nil {
			return nil, fmt.Errorf("the deletion vector in %s has no offset or no size", f.Path)
		}
		b.ContentOffset(*f.Offset).ContentSizeInBytes(*f.Length).ReferencedDataFile(deletesFrom)
	}
	return b.Build(), nil
}

func (s *typedSpec) decodePartition(values []json.RawMessage) (map[int]any, error) {
	if len(values) != s.NumFields() {
		return nil, fmt.Errorf("it has %d values for %d fields", len(values), s.NumFields())
	}
	tuple := make(map[int]any, len(values))
	for i, field := range s.Fields() {
		if string(values[i]) == "null" {
			tuple[field.FieldID] = nil
			continue
		}
		if s.types[i] == nil {
			return nil, fmt.Errorf("no schema has the column %d", field.SourceID())
		}
		value, err := decodeValue(values[i], s.types[i])
		if err != nil {
			return nil, err
		}
		tuple[field.FieldID] = value.Any()
	}
	return tuple, nil
}

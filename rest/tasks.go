package rest

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// taskDecoder turns a server's tasks into iceberg-go's.
type taskDecoder struct {
	scan table.ScanPlanningRequest
	// columns has the type of every column that there has been: an old spec may use a dropped one.
	columns   map[int]iceberg.Type
	residuals map[string]iceberg.BooleanExpression
}

func newTaskDecoder(scan table.ScanPlanningRequest) *taskDecoder {
	return &taskDecoder{scan, map[int]iceberg.Type{}, map[string]iceberg.BooleanExpression{}}
}

func (d *taskDecoder) decode(tasks icebergrest.Tasks) (decoded []table.FileScanTask, _ error) {
	for _, t := range tasks.Scans {
		file, err := d.file(t.File, "")
		if err != nil {
			return nil, err
		}
		task := table.FileScanTask{File: file, Length: file.FileSizeBytes(), FirstRowID: file.FirstRowID(),
			Residual: d.residual(t.Residual)}
		for _, i := range t.Deletes {
			if i < 0 || i >= len(tasks.Deletes) {
				return nil, fmt.Errorf("%s refers to a delete file that is not there", t.File.Path)
			}
			switch deletes, err := d.file(tasks.Deletes[i], t.File.Path); {
			case err != nil:
				return nil, err
			case deletes.ContentType() == iceberg.EntryContentEqDeletes:
				task.EqualityDeleteFiles = append(task.EqualityDeleteFiles, deletes)
			case deletes.FileFormat() == iceberg.PuffinFile:
				task.DeletionVectorFiles = append(task.DeletionVectorFiles, deletes)
			default:
				task.DeleteFiles = append(task.DeleteFiles, deletes)
			}
		}
		decoded = append(decoded, task)
	}
	return decoded, nil
}

// residual falls back on the scan's whole filter, as the specification does where there is none.
func (d *taskDecoder) residual(text json.RawMessage) iceberg.BooleanExpression {
	parsed, ok := d.residuals[string(text)]
	if !ok {
		var err error
		if parsed, err = iceberg.ParseExpr(text, d.scan.Schema); err != nil {
			parsed = d.scan.RowFilter
		}
		d.residuals[string(text)] = parsed
	}
	return parsed
}

// file decodes a data file, or else a delete file that applies to the data file deletesFrom.
func (d *taskDecoder) file(f icebergrest.ContentFile, deletesFrom string) (iceberg.DataFile, error) {
	content, known := map[string]iceberg.ManifestEntryContent{
		"data": iceberg.EntryContentData, "position-deletes": iceberg.EntryContentPosDeletes,
		"equality-deletes": iceberg.EntryContentEqDeletes,
	}[strings.ReplaceAll(strings.ToLower(f.Content), "_", "-")]
	spec := d.scan.Metadata.PartitionSpecByID(f.SpecID)
	format, formatErr := iceberg.FileFormatFromString(f.Format)
	key, keyErr := hex.DecodeString(f.KeyMetadata)
	if !known || (content == iceberg.EntryContentData) != (deletesFrom == "") || spec == nil || formatErr != nil || keyErr != nil {
		return nil, fmt.Errorf("%s has a content, format, key or partition spec that does not fit", f.Path)
	}
	partition, err := d.partition(spec, f.Partition)
	if err != nil {
		return nil, fmt.Errorf("the partition of %s: %w", f.Path, err)
	}
	b, err := iceberg.NewDataFileBuilder(*spec, content, f.Path, format, partition, nil, nil, f.Rows, f.Size)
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

func (d *taskDecoder) partition(spec *iceberg.PartitionSpec, values []json.RawMessage) (map[int]any, error) {
	if len(values) != spec.NumFields() {
		return nil, fmt.Errorf("it has %d values for %d fields", len(values), spec.NumFields())
	}
	tuple := make(map[int]any, len(values))
	for i, field := range spec.Fields() {
		if bytes.Equal(values[i], []byte("null")) {
			tuple[field.FieldID] = nil
			continue
		}
		source := d.column(field.SourceID())
		if source == nil {
			return nil, fmt.Errorf("no schema has the column %d", field.SourceID())
		}
		value, err := parseValue(values[i], field.Transform.ResultType(source))
		if err != nil {
			return nil, err
		}
		tuple[field.FieldID] = value.Any()
	}
	return tuple, nil
}

func (d *taskDecoder) column(id int) iceberg.Type {
	if _, ok := d.columns[id]; !ok {
		for _, schema := range slices.Concat(d.scan.Metadata.Schemas(), []*iceberg.Schema{d.scan.Schema}) {
			if found, ok := schema.FindTypeByID(id); ok {
				d.columns[id] = found
			}
		}
	}
	return d.columns[id]
}

// parseValue reads Iceberg's JSON form of a single value. Numbers and booleans convert from their text, too.
func parseValue(value json.RawMessage, kind iceberg.Type) (iceberg.Literal, error) {
	var text string
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
		if _, isDay := kind.(iceberg.DateType); isDay { // Java has written the day transform's result as a number
			days, err := iceberg.StringLiteral(text).To(iceberg.PrimitiveTypes.Int32)
			if err != nil {
				return nil, err
			}
			return days.To(kind)
		}
	}
	switch kind.(type) {
	case iceberg.BinaryType, iceberg.FixedType:
		raw, err := hex.DecodeString(text)
		if err != nil {
			return nil, err
		}
		return iceberg.BinaryLiteral(raw).To(kind)
	case iceberg.Int32Type:
		if day, err := iceberg.StringLiteral(text).To(iceberg.PrimitiveTypes.Date); err == nil {
			return iceberg.Int32Literal(day.(iceberg.DateLiteral)), nil
		}
	}
	return iceberg.StringLiteral(text).To(kind)
}

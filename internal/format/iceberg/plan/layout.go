package plan

import (
	"fmt"
	"maps"
	"sync"

	"github.com/apache/iceberg-go"
)

// layout is how to read the entries of the manifests that have one Avro schema.
type layout struct {
	read      step[entry]
	partition partitionLayout
}

// layouts remembers each layout for the length of one plan. Most manifests of a table have the same.
type layouts struct{ sync.Map }

func (l *layouts) of(header map[string][]byte) (*layout, error) {
	schema, spec := header["avro.schema"], header["partition-spec"]
	fresh := sync.OnceValues(func() (*layout, error) { return newLayout(schema, spec) })
	once, _ := l.LoadOrStore([2]string{string(schema), string(spec)}, fresh)
	return once.(func() (*layout, error))()
}

// entry is one that is being read.
type entry struct {
	file
	status, kind int64
	tuple        []byte // its partition, still encoded
	columns      int    // the length of its longest list of statistics
}

// optional is a field that is left encoded until it is asked for.
type optional int

const (
	columnSizes optional = iota
	valueCounts
	nullCounts
	nanCounts
	distinctCounts
	lowerBounds
	upperBounds
	keyMetadata
	splitOffsets
	equalityIDs
	sortOrderID
	firstRowID
	referencedFile
	contentOffset
	contentSize
	optionals
)

var fileFields = map[string]field[entry]{
	"content":            shaped(number, func(r *reader, e *entry) { e.kind = r.long() }),
	"file_path":          shaped(text, func(r *reader, e *entry) { e.path = r.string() }),
	"file_format":        shaped(text, func(r *reader, e *entry) { e.format = formatOf(r.bytes()) }),
	"record_count":       shaped(number, func(r *reader, e *entry) { e.rows = r.long() }),
	"file_size_in_bytes": shaped(number, func(r *reader, e *entry) { e.size = r.long() }),

	"column_sizes":          deferred(columnSizes, counts),
	"value_counts":          deferred(valueCounts, counts),
	"null_value_counts":     deferred(nullCounts, counts),
	"nan_value_counts":      deferred(nanCounts, counts),
	"distinct_counts":       deferred(distinctCounts, counts),
	"lower_bounds":          deferred(lowerBounds, bounds),
	"upper_bounds":          deferred(upperBounds, bounds),
	"key_metadata":          deferred(keyMetadata, text),
	"split_offsets":         deferred(splitOffsets, numbers),
	"equality_ids":          deferred(equalityIDs, numbers),
	"sort_order_id":         deferred(sortOrderID, number),
	"first_row_id":          deferred(firstRowID, number),
	"referenced_data_file":  deferred(referencedFile, text),
	"content_offset":        deferred(contentOffset, number),
	"content_size_in_bytes": deferred(contentSize, number),
}

// deferred notes where a field is, and passes over it.
func deferred(which optional, want shape) field[entry] {
	skip := skips[want]
	return shaped(want, func(r *reader, e *entry) {
		e.at[which] = uint32(r.at) //nolint:gosec // a file's limit is at most 2GB
		skip(r, e)
	})
}

// skips are faster than reader.skip, and most of a manifest's bytes pass through them.
var skips = map[shape]step[entry]{
	number: func(r *reader, _ *entry) { r.long() },
	text:   func(r *reader, _ *entry) { r.bytes() },
	numbers: func(r *reader, _ *entry) {
		for range r.items {
			r.long()
		}
	},
	counts: func(r *reader, e *entry) {
		n := 0
		for range r.items {
			r.long()
			r.long()
			n++
		}
		e.columns = max(e.columns, n)
	},
	bounds: func(r *reader, e *entry) {
		n := 0
		for range r.items {
			r.long()
			r.bytes()
			n++
		}
		e.columns = max(e.columns, n)
	},
}

func newLayout(schema, spec []byte) (*layout, error) {
	root, err := parseAvroType(schema)
	if err != nil {
		return nil, err
	}
	l, ofFile := &layout{}, maps.Clone(fileFields)
	ofFile["partition"] = func(t *avroType) (_ step[entry], err error) {
		l.partition, err = newPartitionLayout(t, spec)
		return func(r *reader, e *entry) { e.tuple = r.encoded(t) }, err
	}
	l.read, err = recordStep(root, map[string]field[entry]{
		"status":               shaped(number, func(r *reader, e *entry) { e.status = r.long() }),
		"sequence_number":      shaped(number, func(r *reader, e *entry) { e.sequence = r.long() }),
		"snapshot_id":          shaped(number, func(r *reader, e *entry) { e.snapshotID = r.long() }),
		"file_sequence_number": shaped(number, func(r *reader, e *entry) { e.fileSequence = r.long() }),
		"data_file": func(t *avroType) (step[entry], error) {
			return recordStep(t, ofFile, "file_path", "file_format", "partition", "record_count", "file_size_in_bytes")
		},
	}, "status", "data_file")
	if err != nil {
		return nil, fmt.Errorf("its Avro schema %w", err)
	}
	return l, nil
}

// encoded passes over a value, and returns its bytes.
func (r *reader) encoded(t *avroType) []byte {
	start := r.at
	r.skip(t)
	return r.data[start:r.at]
}

func (e *entry) is(status iceberg.ManifestEntryStatus) bool { return e.status == int64(status) }

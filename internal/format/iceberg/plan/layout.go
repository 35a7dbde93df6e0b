package plan

import (
	"encoding/binary"
	"slices"

	"github.com/apache/iceberg-go/table"
	"github.com/twmb/avro"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// layout is how to read the entries of the manifests that have one Avro schema.
type layout struct {
	steps     []step
	partition partitionLayout
}

// step reads one field into the entry.
type step func(*reader, *entry)

// entry is one that is being read.
type entry struct {
	file
	status, content int64
	partition       []byte
	columns         int // the length of its longest list of statistics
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

// The shapes of the fields' types.
const (
	number  = "number"
	text    = "text"
	numbers = "list of numbers"
	counts  = "list of counts"
	bounds  = "list of bounds"
)

var optionalFields = map[string]struct {
	field optional
	shape string
}{
	"column_sizes": {columnSizes, counts}, "value_counts": {valueCounts, counts}, "null_value_counts": {nullCounts, counts},
	"nan_value_counts": {nanCounts, counts}, "distinct_counts": {distinctCounts, counts},
	"lower_bounds": {lowerBounds, bounds}, "upper_bounds": {upperBounds, bounds},
	"key_metadata": {keyMetadata, text}, "split_offsets": {splitOffsets, numbers}, "equality_ids": {equalityIDs, numbers},
	"sort_order_id": {sortOrderID, number}, "first_row_id": {firstRowID, number}, "referenced_data_file": {referencedFile, text},
	"content_offset": {contentOffset, number}, "content_size_in_bytes": {contentSize, number},
}

var otherFields = map[string]struct {
	shape string
	read  step
}{
	"status":             {number, func(r *reader, e *entry) { e.status = r.long() }},
	"sequence_number":    {number, func(r *reader, e *entry) { e.sequence = r.long() }},
	"content":            {number, func(r *reader, e *entry) { e.content = r.long() }},
	"file_path":          {text, func(r *reader, e *entry) { e.path = string(r.bytes()) }},
	"file_format":        {text, func(r *reader, e *entry) { e.format = formatOf(r.bytes()) }},
	"record_count":       {number, func(r *reader, e *entry) { e.rows = r.long() }},
	"file_size_in_bytes": {number, func(r *reader, e *entry) { e.size = r.long() }},
}

var skips = map[string]step{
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

// newLayout declines a schema that it does not fully understand.
func newLayout(schema, spec string) (*layout, error) {
	parsed, err := avro.Parse(schema)
	if err != nil {
		return nil, ErrDeclined
	}
	var fields, ofFile []avro.SchemaField
	for _, field := range parsed.Root().Fields {
		if field.Name == "data_file" && field.Type.Type == "record" {
			fields, ofFile = append(fields, field.Type.Fields...), field.Type.Fields // a record is only its fields, one after another
		} else {
			fields = append(fields, field)
		}
	}
	first := func(name string) int {
		return slices.IndexFunc(fields, func(f avro.SchemaField) bool { return f.Name == name })
	}
	for _, required := range []string{"status", "file_path", "file_format", "partition", "record_count", "file_size_in_bytes"} {
		if first(required) < 0 {
			return nil, errs.Errorf(table.ErrInvalidMetadata, "its schema has no field %s", required)
		}
	}
	if !slices.ContainsFunc(ofFile, func(f avro.SchemaField) bool { return f.Name == "partition" }) {
		return nil, ErrDeclined
	}
	l := &layout{}
	for i, field := range fields {
		read := l.stepFor(field, spec)
		if read == nil || first(field.Name) < i {
			return nil, ErrDeclined
		}
		l.steps = append(l.steps, read)
	}
	return l, nil
}

func (l *layout) stepFor(field avro.SchemaField, spec string) step {
	if field.Name == "partition" {
		var ok bool
		if l.partition, ok = newPartitionLayout(field.Type, spec); !ok {
			return nil
		}
		return func(r *reader, e *entry) { e.partition = l.partition.skip(r) }
	}
	node, nullable := withoutNull(field.Type)
	shape := shapeOf(node)
	read := skips[shape]
	if known, ok := otherFields[field.Name]; ok {
		read = known.read
		if shape != known.shape {
			return nil
		}
	} else if known, ok := optionalFields[field.Name]; ok {
		skip := read
		read = func(r *reader, e *entry) {
			e.at[known.field] = uint32(r.at) //nolint:gosec // a file's limit is at most 2GB
			skip(r, e)
		}
		if shape != known.shape {
			return nil
		}
	}
	if read == nil || !nullable {
		return read
	}
	return func(r *reader, e *entry) {
		if r.present() {
			read(r, e)
		}
	}
}

// withoutNull takes apart the union in which Iceberg writes an optional value.
func withoutNull(node avro.SchemaNode) (_ avro.SchemaNode, nullable bool) {
	if node.Type == "union" && len(node.Branches) == 2 && node.Branches[0].Type == "null" {
		return node.Branches[1], true
	}
	return node, false
}

// present reads which branch of such a union follows.
func (r *reader) present() bool {
	branch := r.long()
	if branch != 0 && branch != 1 {
		r.fail()
	}
	return branch == 1
}

func shapeOf(node avro.SchemaNode) string {
	switch node.Type {
	case "int", "long":
		return number
	case "string", "bytes":
		return text
	case "array":
		pair := node.Items.Fields
		if shapeOf(*node.Items) == number {
			return numbers
		} else if len(pair) == 2 && pair[0].Name == "key" && pair[1].Name == "value" && shapeOf(pair[0].Type) == number {
			return map[string]string{number: counts, text: bounds}[shapeOf(pair[1].Type)]
		}
	}
	return ""
}

// reader reads Avro's binary encoding in place. Once it is broken, it gives zeros.
type reader struct {
	data   []byte
	at     int
	broken bool
}

func (r *reader) fail() { r.broken, r.at = true, len(r.data) }

func (r *reader) long() int64 {
	if r.at < len(r.data) && r.data[r.at] < 0x80 {
		b := int64(r.data[r.at])
		r.at++
		return b>>1 ^ -(b & 1)
	}
	return r.longer()
}

func (r *reader) longer() int64 {
	n, size := binary.Varint(r.data[r.at:])
	r.at += size
	if size <= 0 {
		r.fail()
	}
	return n
}

func (r *reader) fixed(size int64) []byte {
	if size < 0 || size > int64(len(r.data)-r.at) {
		r.fail()
		return nil
	}
	r.at += int(size)
	return r.data[r.at-int(size) : r.at : r.at]
}

func (r *reader) bytes() []byte { return r.fixed(r.long()) }

// block returns how many items of an array or a map come next, or 0 at its end.
func (r *reader) block() int {
	n := r.long()
	if n < 0 {
		n = -n
		r.long() // their size
	}
	if n < 0 || n > int64(len(r.data)-r.at) {
		r.fail()
		return 0
	}
	return int(n)
}

// items yields once at each item of an array or a map, for the loop to read it.
func (r *reader) items(yield func() bool) {
	for n := r.block(); n > 0; n = r.block() {
		for range n {
			if !yield() {
				return
			}
		}
	}
}

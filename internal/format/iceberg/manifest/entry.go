package manifest

import (
	"encoding/binary"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
	"github.com/lakedial/lakedial/internal/wire/avrofile"
)

// entry is a file as the new snapshot's manifest will have it.
type entry struct {
	plan.Entry
	status iceberg.ManifestEntryStatus
}

// rowID is nil for a file that is to be given its row ids, as every added one is.
func (e entry) rowID() *int64 {
	if e.status == iceberg.EntryStatusADDED {
		return nil
	}
	return e.File.FirstRowID()
}

// encoder writes one record after another in Avro's binary encoding.
type encoder struct {
	version int
	out     []byte
	ids     []int // scratch
}

func (e *encoder) long(n int64)    { e.out = binary.AppendVarint(e.out, n) }
func (e *encoder) int(n int)       { e.long(int64(n)) }
func (e *encoder) string(s string) { e.out = avrofile.AppendBytes(e.out, s) }
func (e *encoder) bytes(b []byte)  { e.out = avrofile.AppendBytes(e.out, b) }

func (e *encoder) bool(b bool) {
	e.out = append(e.out, 0)
	if b {
		e.out[len(e.out)-1] = 1
	}
}

// present writes which branch of an optional value's union follows, and returns its argument.
func (e *encoder) present(is bool) bool {
	if is {
		e.long(1)
	} else {
		e.long(0)
	}
	return is
}

func (e *encoder) assigned(n int64) {
	if e.present(n != plan.Unassigned) {
		e.long(n)
	}
}

func (e *encoder) optionalBytes(b []byte) {
	if e.present(b != nil) {
		e.bytes(b)
	}
}

// laterRequired writes a number that is optional in format 1 only.
func (e *encoder) laterRequired(n int64) {
	if e.version > 1 || e.present(n != plan.Unassigned) {
		e.long(n)
	}
}

func encodeOptional[T any](e *encoder, value *T, write func(T)) {
	if e.present(value != nil) {
		write(*value)
	}
}

func encodeArray[T any](e *encoder, items []T, write func(T)) {
	if len(items) > 0 {
		e.int(len(items))
	}
	for _, item := range items {
		write(item)
	}
	e.long(0)
}

func encodeList[T any](e *encoder, items []T, write func(T)) {
	if e.present(len(items) > 0) {
		encodeArray(e, items, write)
	}
}

func encodeByColumn[T any](e *encoder, byID map[int]T, write func(T)) {
	e.ids = e.ids[:0]
	for id := range byID {
		e.ids = append(e.ids, id)
	}
	slices.Sort(e.ids)
	encodeList(e, e.ids, func(id int) {
		e.int(id)
		write(byID[id])
	})
}

// entry returns a record of entrySchema, which is valid until the next.
func (e *encoder) entry(en entry, partition tuple) []byte {
	e.out = e.out[:0]
	e.long(int64(en.status))
	if e.version == 1 {
		e.long(en.SnapshotID)
	} else {
		e.assigned(en.SnapshotID)
		e.assigned(en.Sequence)
		e.assigned(en.FileSequence)
		e.long(int64(en.File.ContentType()))
	}
	f := en.File
	e.string(f.FilePath())
	e.string(string(f.FileFormat()))
	for _, v := range partition {
		v.encode(e)
	}
	e.long(f.Count())
	e.long(f.FileSizeBytes())
	if e.version == 1 {
		const blockSize = 64 << 20 // which nobody reads
		e.long(blockSize)
	}
	e.statistics(f)
	e.optionalBytes(f.KeyMetadata())
	encodeList(e, f.SplitOffsets(), e.long)
	if e.version > 1 {
		encodeList(e, f.EqualityFieldIDs(), e.int)
	}
	encodeOptional(e, f.SortOrderID(), e.int)
	if e.version > 2 {
		encodeOptional(e, en.rowID(), e.long)
	}
	if e.version > 1 {
		encodeOptional(e, f.ReferencedDataFile(), e.string)
	}
	if e.version > 2 {
		encodeOptional(e, f.ContentOffset(), e.long)
		encodeOptional(e, f.ContentSizeInBytes(), e.long)
	}
	return e.out
}

func (e *encoder) statistics(f iceberg.DataFile) {
	encodeByColumn(e, f.ColumnSizes(), e.long)
	encodeByColumn(e, f.ValueCounts(), e.long)
	encodeByColumn(e, f.NullValueCounts(), e.long)
	encodeByColumn(e, f.NaNValueCounts(), e.long)
	encodeByColumn(e, f.LowerBoundValues(), e.bytes)
	encodeByColumn(e, f.UpperBoundValues(), e.bytes)
}

// listed returns a record of listSchema, which is valid until the next.
func (e *encoder) listed(m listed, partitioned bool) []byte {
	e.out = e.out[:0]
	e.string(m.Path)
	e.long(m.Length)
	e.long(m.SpecID)
	if e.version > 1 {
		e.long(int64(m.kind().content()))
		e.long(m.Sequence)
		e.long(m.MinSequence)
	}
	e.long(m.SnapshotID)
	for _, n := range []int64{m.Added.Files, m.Existing.Files, m.Deleted.Files, m.Added.Rows, m.Existing.Rows, m.Deleted.Rows} {
		e.laterRequired(n)
	}
	if e.present(len(m.Summaries) > 0 || !partitioned) {
		encodeArray(e, m.Summaries, e.summary)
	}
	e.optionalBytes(m.KeyMetadata)
	if e.version > 2 {
		e.assigned(m.FirstRowID)
	}
	return e.out
}

func (e *encoder) summary(s plan.Summary) {
	e.bool(s.Nulls)
	if e.present(s.NaNs || s.NoNaNs) {
		e.bool(s.NaNs)
	}
	e.optionalBytes(s.Lower)
	e.optionalBytes(s.Upper)
}

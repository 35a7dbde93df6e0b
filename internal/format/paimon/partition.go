package paimon

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/partition"
)

// Partition is the files that share the values of a table's partition keys.
type Partition struct {
	Rows, Files, Bytes int64
	values             []value
}

// value is one of a partition's. Paimon names its folder with the text that Java gives the value, which
// is not always one that can be read back or worked out.
type value struct {
	text, folder string
	null         bool
	folderKnown  bool
}

// WithSpec gives a partition its values, from the text that each has in a folder's name.
func (p Partition) WithSpec(spec map[string]string, s *Schema) Partition {
	for _, key := range s.PartitionKeys {
		text, given := spec[key]
		v := value{text: text, folder: text, folderKnown: true}
		switch kind, _ := s.field(key).Type.iceberg(0, 1); kind.(type) {
		case iceberg.DateType:
			if day, err := strconv.ParseInt(text, 10, 32); err == nil {
				v.text = iceberg.Date(day).ToTime().Format(time.DateOnly)
			}
		case iceberg.TimestampType:
			if at, err := time.Parse(toTheMinute, text); err == nil {
				v.text = at.Format(timestampText)
			}
		}
		if !given || text == s.nullName() {
			v = value{null: true, folderKnown: true}
		}
		p.values = append(p.values, v)
	}
	return p
}

const (
	timestampText = "2006-01-02T15:04:05.999999999"
	toTheMinute   = "2006-01-02T15:04"
)

func (s *Schema) nullName() string {
	return cmp.Or(s.Options["partition.default-name"], "__DEFAULT_PARTITION__")
}

func (s *Schema) hasLegacyNames() bool {
	return !strings.EqualFold(s.Options["partition.legacy-name"], "false")
}

func (p Partition) describe(table string, s *Schema) lake.Partition {
	d := lake.Partition{Rows: p.Rows, Files: p.Files, Bytes: p.Bytes}
	escape := func(text string) string { return strings.ReplaceAll(partition.Escape(text), "}", "%7D") }
	segments, located := make([]string, len(p.values)), s.Options["data-file.external-paths"] == ""
	for i, v := range p.values {
		if strings.TrimSpace(v.folder) == "" {
			v.folder = s.nullName()
		}
		key := s.PartitionKeys[i]
		d.Values = append(d.Values, lake.PartitionValue{Key: key, Value: v.text, Null: v.null})
		segments[i], located = escape(key)+"="+escape(v.folder), located && v.folderKnown
	}
	d.Name = strings.Join(segments, "/")
	if located {
		if data := s.Options["data-file.path-directory"]; data != "" {
			table = fileio.Join(table, data)
		}
		d.Location = fileio.Join(table, d.Name)
	}
	return d
}

// row is Paimon's binary row: a bit for each null, eight bytes for each field, and then what did not fit in those.
type row []byte

var errShortRow = errors.New("it is cut short")

// decodeRow reads a manifest entry's partition, which is a count of fields and then a row.
func decodeRow(encoded []byte, s *Schema) ([]value, error) {
	n := len(s.PartitionKeys)
	header := (n + 71) / 64 * 8
	if len(encoded) < 4+header+8*n || int(binary.BigEndian.Uint32(encoded)) != n {
		return nil, fmt.Errorf("a manifest has a partition that does not fit the table's %d partition keys", n)
	}
	r, values := row(encoded[4:]), make([]value, n)
	for i, key := range s.PartitionKeys {
		if r[1+i/8]>>(i%8)&1 == 1 {
			values[i] = value{null: true, folderKnown: true}
			continue
		}
		var err error
		if values[i], err = r.value(r[header+8*i:][:8], s.field(key).Type.form(), s.hasLegacyNames()); err != nil {
			return nil, fmt.Errorf("a manifest's value of the partition key %s cannot be read: %w", key, err)
		}
	}
	return values, nil
}

//nolint:gosec // each conversion takes the bits that the type has
func (r row) value(slot []byte, f form, legacy bool) (value, error) {
	const compactDecimal, compactTimestamp = 18, 3
	bits := binary.LittleEndian.Uint64(slot)
	exact := func(text string) value { return value{text: text, folder: text, folderKnown: true} }
	inexact := func(text string) value { return value{text: text, folder: text} }
	switch kind := f.primitive().(type) {
	case iceberg.BooleanType:
		return exact(strconv.FormatBool(slot[0] != 0)), nil
	case iceberg.Int32Type, iceberg.Int64Type:
		unused := map[string]int{"TINYINT": 56, "SMALLINT": 48, "INT": 32, "INTEGER": 32}[f.name]
		return exact(strconv.FormatInt(int64(bits)<<unused>>unused, 10)), nil
	case iceberg.Float32Type:
		return inexact(strconv.FormatFloat(float64(math.Float32frombits(uint32(bits))), 'g', -1, 32)), nil
	case iceberg.Float64Type:
		return inexact(strconv.FormatFloat(math.Float64frombits(bits), 'g', -1, 64)), nil
	case iceberg.DateType:
		v := exact(iceberg.Date(bits).ToTime().Format(time.DateOnly))
		if legacy {
			v.folder = strconv.Itoa(int(int32(bits)))
		}
		return v, nil
	case iceberg.TimeType:
		v := inexact(time.UnixMilli(int64(int32(bits))).UTC().Format("15:04:05.999"))
		if legacy {
			v.folder, v.folderKnown = strconv.Itoa(int(int32(bits))), true
		}
		return v, nil
	case iceberg.StringType:
		text, err := r.bytes(slot)
		return exact(string(text)), err
	case iceberg.BinaryType:
		content, err := r.bytes(slot)
		return inexact(hex.EncodeToString(content)), err
	case iceberg.DecimalType:
		unscaled := big.NewInt(int64(bits))
		if kind.Precision() > compactDecimal {
			content, err := r.at(bits>>32, bits&math.MaxUint32)
			if err != nil || len(content) == 0 {
				return value{}, errShortRow
			}
			unscaled.SetBytes(content)
			if content[0] >= 0x80 {
				unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(content))))
			}
		}
		scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(kind.Scale())), nil)
		return exact(new(big.Rat).SetFrac(unscaled, scale).FloatString(kind.Scale())), nil
	case iceberg.TimestampType, iceberg.TimestampNsType, iceberg.TimestampTzType, iceberg.TimestampTzNsType:
		at := time.UnixMilli(int64(bits))
		if f.precision() > compactTimestamp {
			millis, err := r.at(bits>>32, 8)
			if err != nil {
				return value{}, err
			}
			at = time.UnixMilli(int64(binary.LittleEndian.Uint64(millis))).Add(time.Duration(uint32(bits)))
		}
		v := value{text: at.UTC().Format(timestampText), folder: javaText(at.UTC()), folderKnown: legacy}
		if f.name != "TIMESTAMP" {
			v.text += "+00:00"
		}
		return v, nil
	}
	return value{}, fmt.Errorf("its type, %s, is %w", f.name, errors.ErrUnsupported)
}

// bytes reads a value of any length, which is in its slot if it is shorter than that.
func (r row) bytes(slot []byte) ([]byte, error) {
	if mark := slot[7]; mark >= 0x80 {
		return row(slot[:7]).at(0, uint64(mark&0x7f))
	}
	return r.at(uint64(binary.LittleEndian.Uint32(slot[4:])), uint64(binary.LittleEndian.Uint32(slot)))
}

func (r row) at(offset, length uint64) ([]byte, error) {
	if offset+length > uint64(len(r)) {
		return nil, errShortRow
	}
	return r[offset:][:length], nil
}

// javaText is how a LocalDateTime spells itself: with no seconds if they are zero, and its fraction in threes.
func javaText(at time.Time) string {
	layout := toTheMinute
	switch nanos := at.Nanosecond(); {
	case nanos%1e3 != 0:
		layout += ":05.000000000"
	case nanos%1e6 != 0:
		layout += ":05.000000"
	case nanos != 0:
		layout += ":05.000"
	case at.Second() != 0:
		layout += ":05"
	}
	return at.Format(layout)
}

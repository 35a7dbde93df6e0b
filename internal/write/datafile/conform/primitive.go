package conform

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/read/column"
)

// encoder returns one entry of an array in the layout of a field's type, or reports that it does not fit. It may use room.
type encoder func(entry int, room []byte) (value []byte, fits bool)

// encoding gives the encoder of an array.
type encoding func(arrow.Array) encoder

func primitive(given arrow.DataType, f *column.Field) (converter, error) {
	var e encoding
	switch t := f.Type.(type) {
	case iceberg.BooleanType:
		if given.ID() == arrow.BOOL {
			e = fromBoolean
		}
	case iceberg.Int32Type, iceberg.Int64Type:
		e = toInteger(given, column.Width(f.Arrow))
	case iceberg.Float32Type, iceberg.Float64Type:
		e = toFloat(given, column.Width(f.Arrow))
	case iceberg.DecimalType:
		e = toDecimal(given, t)
	case iceberg.DateType, iceberg.TimeType,
		iceberg.TimestampType, iceberg.TimestampNsType, iceberg.TimestampTzType, iceberg.TimestampTzNsType:
		return temporal(given, f)
	case iceberg.UnknownType:
		e = func(arrow.Array) encoder { return func(int, []byte) ([]byte, bool) { return nil, false } }
	default:
		e = toBytes(given, f)
	}
	if e == nil {
		return nil, mismatch(given, f, "")
	}
	return gathering(f, e), nil
}

// gathering's errors have no value in them, since it may be a secret.
func gathering(f *column.Field, e encoding) converter {
	width := column.Width(f.Arrow)
	return func(given arrow.Array, entries []int) (arrow.ArrayData, error) {
		entries = withNulls(given, entries)
		slots, err := slotsOf(f, entries)
		if err != nil {
			return nil, err
		}
		values, encode, room := column.NewValues(width, len(entries), 8*len(entries)), e(given), make([]byte, 0, 16)
		for _, entry := range entries {
			if entry < 0 {
				continue
			}
			value, fits := encode(entry, room)
			switch {
			case !fits && f.Arrow.ID() == arrow.STRING:
				return nil, fmt.Errorf("the column %s has a value that is not UTF-8", f.Path)
			case !fits:
				return nil, fmt.Errorf("the column %s has a value of %s that %s cannot hold exactly", f.Path, given.DataType(), f.Type)
			case len(values.Data)+len(value) > math.MaxInt32:
				return nil, fmt.Errorf("the column %s: %w", f.Path, ErrTooLarge)
			}
			values.Append(value)
		}
		return f.Primitive(slots, values)
	}
}

// isAsWanted reports whether a column can be passed on as it is. If not, its converter makes it fit, or says why it does not.
func isAsWanted(given arrow.Array, f *column.Field) bool {
	if len(f.Children) > 0 || !arrow.TypeEqual(given.DataType(), f.Arrow) || given.Data().Offset()%8 != 0 || given.Len() == 0 ||
		f.Required && given.NullN() > 0 {
		return false
	}
	switch given := given.(type) {
	case *array.String:
		return isText(given)
	case *array.Time64:
		return !slices.ContainsFunc(given.Values(), func(t arrow.Time64) bool { return !isTimeOfDay(int64(t)) })
	case *array.Decimal128:
		precision := f.Arrow.(*arrow.Decimal128Type).Precision
		return !slices.ContainsFunc(given.Values(), func(n decimal128.Num) bool { return !hasPrecision(n, precision) })
	}
	return true
}

// isText checks all values at once: each is valid if the whole is, and none starts within a character.
func isText(given *array.String) bool {
	offsets, all := given.ValueOffsets(), given.ValueBytes()
	return utf8.Valid(all) && slices.IsSorted(offsets) && !slices.ContainsFunc(offsets, func(offset int32) bool {
		at := int(offset - offsets[0])
		return at < len(all) && !utf8.RuneStart(all[at])
	})
}

func appendBoolean(room []byte, v bool) ([]byte, bool) {
	if v {
		return append(room, 1), true
	}
	return append(room, 0), true
}

func fromBoolean(given arrow.Array) encoder {
	booleans := given.(*array.Boolean)
	return func(entry int, room []byte) ([]byte, bool) { return appendBoolean(room, booleans.Value(entry)) }
}

func fromBool8(given arrow.Array) encoder {
	booleans := given.(*extensions.Bool8Array)
	return func(entry int, room []byte) ([]byte, bool) { return appendBoolean(room, booleans.Value(entry)) }
}

//nolint:gosec // two's complement
func appendInteger(room []byte, n int64, width int) (_ []byte, fits bool) {
	if width == 4 {
		return binary.NativeEndian.AppendUint32(room, uint32(n)), n == int64(int32(n))
	}
	return binary.NativeEndian.AppendUint64(room, uint64(n)), true
}

func toBytes(given arrow.DataType, f *column.Field) encoding {
	isString := given.ID() == arrow.STRING || given.ID() == arrow.LARGE_STRING || given.ID() == arrow.STRING_VIEW
	if _, varies := given.(arrow.BinaryDataType); !varies && given.ID() != arrow.FIXED_SIZE_BINARY {
		return nil
	}
	width := column.Width(f.Arrow)
	if fixed := column.Width(given); fixed > 0 && width > 0 && fixed != width {
		return nil
	}
	store := func(value, _ []byte) ([]byte, bool) { return value, width == 0 || len(value) == width }
	switch f.Type.(type) {
	case iceberg.StringType:
		store = func(value, _ []byte) ([]byte, bool) { return value, utf8.Valid(value) }
	case iceberg.UUIDType:
		if isString {
			store = parseUUID
		}
	case iceberg.GeometryType, iceberg.GeographyType:
		if isString { // it would be WKT
			return nil
		}
	}
	return func(given arrow.Array) encoder {
		if binaries, ok := given.(interface{ Value(int) []byte }); ok {
			return func(entry int, room []byte) ([]byte, bool) { return store(binaries.Value(entry), room) }
		}
		texts, copied := given.(array.StringLike), []byte(nil)
		return func(entry int, room []byte) ([]byte, bool) {
			copied = append(copied[:0], texts.Value(entry)...)
			return store(copied, room)
		}
	}
}

func parseUUID(text, room []byte) ([]byte, bool) {
	id, err := uuid.ParseBytes(text)
	return append(room, id[:]...), err == nil && len(text) == 36 && bytes.Count(text, []byte("-")) == 4
}

const day = 24 * time.Hour

func isTimeOfDay(micros int64) bool { return micros >= 0 && micros < day.Microseconds() }

// clock is what a date, a time or a timestamp counts.
type clock struct {
	meaning string
	unit    time.Duration
}

const (
	date      = "date"
	timeOfDay = "time"
	localTime = "local time"
	instant   = "instant"
)

func clockOf(t arrow.DataType) clock {
	switch t := t.(type) {
	case *arrow.Date32Type:
		return clock{date, day}
	case *arrow.Date64Type:
		return clock{date, time.Millisecond}
	case *arrow.Time32Type:
		return clock{timeOfDay, t.Unit.Multiplier()}
	case *arrow.Time64Type:
		return clock{timeOfDay, t.Unit.Multiplier()}
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return clock{localTime, t.Unit.Multiplier()}
		}
		return clock{instant, t.Unit.Multiplier()} // it counts from the epoch in UTC, whatever the zone
	}
	return clock{}
}

func temporal(given arrow.DataType, f *column.Field) (converter, error) {
	from, to := clockOf(given), clockOf(f.Arrow)
	switch {
	case from.meaning == to.meaning, from.meaning == date && to.meaning == localTime:
	case from.meaning == localTime && to.meaning == instant:
		return nil, mismatch(given, f, "; give the Arrow type a time zone")
	case from.meaning == instant && to.meaning == localTime:
		return nil, mismatch(given, f, "; give the Arrow type no time zone")
	default:
		return nil, mismatch(given, f, "")
	}
	times, over, width := max(1, int64(from.unit/to.unit)), max(1, int64(to.unit/from.unit)), column.Width(f.Arrow)
	least, most := math.MinInt64/times, math.MaxInt64/times
	return gathering(f, func(given arrow.Array) encoder {
		read := integersOf(given)
		return func(entry int, room []byte) ([]byte, bool) {
			n, _ := read(entry)
			scaled := n / over * times
			if n < least || n > most || n%over != 0 || to.meaning == timeOfDay && !isTimeOfDay(scaled) {
				return nil, false
			}
			return appendInteger(room, scaled, width)
		}
	}), nil
}

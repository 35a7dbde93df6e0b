package datafile

import (
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/twmb/murmur3"

	"github.com/lakedial/lakedial/internal/format/predicate"
)

// tuple is a partition of a spec.
type tuple struct {
	spec *iceberg.PartitionSpec
	// values are by field id, as [iceberg.DataFile.Partition] has them.
	values map[int]any
}

func (t tuple) describe(
	content iceberg.ManifestEntryContent, location string, format iceberg.FileFormat, rows, size int64,
) (*iceberg.DataFileBuilder, error) {
	return iceberg.NewDataFileBuilder(*t.spec, content, location, format, t.values, nil, nil, rows, size)
}

// partitionValue copies a value into the Go type that the planner gives it.
//
//nolint:gosec // an int or a date is of 32 bits already
func partitionValue(t iceberg.Type, v predicate.Value) any {
	if math.IsNaN(v.Float) {
		v.Float = math.Float64frombits(0x7ff8 << 48) // Java's
	}
	switch t := t.(type) {
	case iceberg.BooleanType:
		return v.Int != 0
	case iceberg.Int32Type:
		return int32(v.Int)
	case iceberg.Int64Type:
		return v.Int
	case iceberg.Float32Type:
		return float32(v.Float)
	case iceberg.Float64Type:
		return v.Float
	case iceberg.DateType:
		return iceberg.Date(v.Int)
	case iceberg.TimeType:
		return iceberg.Time(v.Int)
	case iceberg.TimestampType, iceberg.TimestampTzType:
		return iceberg.Timestamp(v.Int)
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return iceberg.TimestampNano(v.Int)
	case iceberg.DecimalType:
		return iceberg.DecimalLiteral{Val: v.Decimal, Scale: t.Scale()}
	case iceberg.StringType:
		return string(v.Bytes)
	case iceberg.UUIDType:
		return uuid.UUID(v.Bytes)
	}
	return predicate.Encode(t, v)
}

// folder is empty, or ends with a slash. It is only for people to read: a file's partition is what its manifest says.
func (t tuple) folder() string {
	const longest = 400 // of S3's 1,024 bytes for a key
	var b strings.Builder
	for _, f := range t.spec.Fields() {
		value := "null"
		if v := t.values[f.FieldID]; v != nil {
			text := partitionText(f.Transform, v)
			value = safeName(text, text == value)
		}
		step := safeName(f.Name, false) + "=" + value + "/"
		if b.Len()+len(step) > longest {
			break
		}
		b.WriteString(step)
	}
	return b.String()
}

func partitionText(transform iceberg.Transform, value any) string {
	const instant = "2006-01-02T15-04-05.999999999"
	switch v := value.(type) {
	case int32:
		switch transform.(type) {
		case iceberg.YearTransform:
			return fmt.Sprintf("%04d", 1970+int(v))
		case iceberg.MonthTransform:
			return time.Unix(0, 0).UTC().AddDate(0, int(v), 0).Format("2006-01")
		case iceberg.HourTransform:
			return time.Unix(int64(v)*3600, 0).UTC().Format("2006-01-02-15")
		}
	case iceberg.Date:
		return time.Unix(int64(v)*86400, 0).UTC().Format(time.DateOnly)
	case iceberg.Time:
		return time.UnixMicro(int64(v)).UTC().Format("15-04-05.999999")
	case iceberg.Timestamp:
		return time.UnixMicro(int64(v)).UTC().Format(instant)
	case iceberg.TimestampNano:
		return time.Unix(0, int64(v)).UTC().Format(instant)
	case []byte:
		return hex.EncodeToString(v)
	}
	return fmt.Sprint(value)
}

// safeName keeps only what every store, system and engine takes as it is, and so has no percent sign either.
// A name that it changes, or is told to, ends with a hash of what it was.
func safeName(text string, change bool) string {
	const longest = 48
	safe := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '-' || r == '.' {
			return r
		}
		return '_'
	}, text)
	if !change && safe == text && len(safe) <= longest && !strings.HasSuffix(safe, ".") {
		return safe
	}
	return fmt.Sprintf("%s-%08x", safe[:min(len(safe), longest)], murmur3.StringSum32(text))
}

package handmade

import (
	"math"
	"math/big"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/twmb/murmur3"
)

// Apply returns a partition value, as Java computes it: a result that overflows its type wraps around.
func Apply(transform iceberg.Transform, source iceberg.Type, v any) any {
	if v == nil {
		return nil
	}
	switch t := transform.(type) {
	case iceberg.IdentityTransform:
		return v
	case iceberg.BucketTransform:
		return int64(murmur3.Sum32(hashed(source, v))&math.MaxInt32) % int64(t.NumBuckets)
	case iceberg.TruncateTransform:
		return truncate(t.Width, source, v)
	case iceberg.YearTransform:
		return int64(Instant(source, v).Year() - 1970)
	case iceberg.MonthTransform:
		at := Instant(source, v)
		return int64((at.Year()-1970)*12 + int(at.Month()) - 1)
	case iceberg.DayTransform:
		return Date(floor(Instant(source, v).Unix(), 86400))
	case iceberg.HourTransform:
		return int64(int32(floor(Instant(source, v).Unix(), 3600)))
	}
	return nil
}

// ResultType is the type of what Apply gives.
func ResultType(transform iceberg.Transform, source iceberg.Type) iceberg.Type {
	switch transform.(type) {
	case iceberg.IdentityTransform, iceberg.TruncateTransform, iceberg.VoidTransform:
		return source
	case iceberg.DayTransform:
		return iceberg.DateType{}
	}
	return iceberg.Int32Type{}
}

// Instant is that of a date, a time or a timestamp.
func Instant(t iceberg.Type, v any) time.Time {
	if days, ok := v.(Date); ok {
		return time.Unix(int64(days)*86400, 0).UTC()
	}
	ticks, perSecond := v.(int64), TicksPerSecond(t)
	return time.Unix(ticks/perSecond, ticks%perSecond*(1e9/perSecond)).UTC()
}

func floor(n, by int64) int64 { return new(big.Int).Div(big.NewInt(n), big.NewInt(by)).Int64() }

func hashed(source iceberg.Type, v any) []byte {
	switch v.(type) {
	case int64, Date:
		n := integer(v)
		if TicksPerSecond(source) == 1e9 {
			n = floor(n, 1000)
		}
		return single(iceberg.Int64Type{}, n)
	}
	return single(source, v)
}

func truncate(width int, source iceberg.Type, v any) any {
	w := int64(width)
	switch source.(type) {
	case iceberg.Int32Type:
		return int64(int32(floor(v.(int64), w) * w))
	case iceberg.Int64Type:
		return floor(v.(int64), w) * w
	case iceberg.DecimalType:
		steps := new(big.Int).Div(v.(*big.Int), big.NewInt(w))
		return steps.Mul(steps, big.NewInt(w))
	case iceberg.StringType:
		letters := []rune(v.(string))
		return string(letters[:min(width, len(letters))])
	}
	return v.(string)[:min(width, len(v.(string)))]
}

package column

import "github.com/apache/arrow-go/v18/arrow"

// Values are the values of one primitive field, with no room left for nulls.
type Values struct {
	N int
	// Width is the size of each value. If it is 0, the value i is Data[Offsets[i]:Offsets[i+1]].
	Width   int
	Data    []byte
	Offsets []int32
}

// NewValues returns none, with room for n that take size bytes in all. A boolean takes a byte.
func NewValues(width, n, size int) Values {
	if width > 0 {
		return Values{Width: width, Data: make([]byte, 0, n*width)}
	}
	return Values{Data: make([]byte, 0, size), Offsets: make([]int32, 1, n+1)}
}

// Append adds one value.
func (v *Values) Append(value []byte) {
	v.N++
	v.Data = append(v.Data, value...)
	if v.Width == 0 {
		v.Offsets = append(v.Offsets, int32(len(v.Data))) //nolint:gosec // callers hold Data to a limit
	}
}

// At returns one value.
func (v *Values) At(i int) []byte {
	if v.Width == 0 {
		return v.Data[v.Offsets[i]:v.Offsets[i+1]]
	}
	return v.Data[i*v.Width:][:v.Width]
}

// Keep drops, in place, the values that are outside the runs.
func (v *Values) Keep(runs []Run) {
	n, size := 0, 0
	for _, r := range runs {
		if v.Width > 0 {
			size += copy(v.Data[size:], v.Data[r.Start*v.Width:r.End*v.Width])
			n += r.End - r.Start
			continue
		}
		// Offsets[r.Start] is still as it was, or was overwritten with itself.
		from := v.Offsets[r.Start]
		shift := from - v.Offsets[n]
		size += copy(v.Data[size:], v.Data[from:v.Offsets[r.End]])
		for _, end := range v.Offsets[r.Start+1 : r.End+1] {
			n++
			v.Offsets[n] = end - shift
		}
	}
	v.N, v.Data = n, v.Data[:size]
	if v.Width == 0 {
		v.Offsets = v.Offsets[:n+1]
	}
}

func valuesOf[T arrow.FixedWidthType](values []T, width int) Values {
	return Values{N: len(values), Width: width, Data: arrow.GetBytes(values)}
}

package column

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/wire/split"
)

// parseDefault reads a default as iceberg-go holds it: parsed JSON, or a Go value if the schema was built in this process.
func parseDefault(f *Field, initial any, constants map[int]split.Constant) (*value, error) {
	object, isObject := initial.(map[string]any)
	switch f.Type.(type) {
	case *iceberg.StructType:
		if !isObject {
			return nil, badDefault(f, initial)
		}
		return parseStruct(f, object, constants)
	case *iceberg.ListType:
		return parseEntries(f, initial)
	case *iceberg.MapType:
		return parseEntries(f, object["keys"], object["values"])
	}
	literal, err := parseLiteral(f.Type, initial)
	if err != nil {
		return nil, badDefault(f, initial)
	}
	content, err := literal.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return single(f, content)
}

func badDefault(f *Field, initial any) error {
	return errs.Errorf(errors.ErrUnsupported, "the default of column %s, %v, cannot be read exactly as %s", f.Path, initial, f.Type)
}

func parseStruct(f *Field, object map[string]any, constants map[int]split.Constant) (*value, error) {
	v := &value{}
	for _, child := range f.Children {
		initial, given := object[strconv.Itoa(child.ID)]
		if !given {
			initial = child.InitialDefault
		}
		part, err := absent(child, initial, constants)
		if err != nil {
			return nil, err
		}
		v.parts = append(v.parts, []*value{part})
	}
	return v, nil
}

func parseEntries(f *Field, lists ...any) (*value, error) {
	v := &value{parts: make([][]*value, len(lists))}
	for i, list := range lists {
		entries, ok := list.([]any)
		if !ok {
			return nil, badDefault(f, list)
		}
		for _, entry := range entries {
			part, err := absent(f.Children[i], entry, nil)
			if err != nil {
				return nil, err
			}
			v.parts[i] = append(v.parts[i], part)
		}
	}
	return v, nil
}

func parseLiteral(t iceberg.Type, initial any) (iceberg.Literal, error) {
	switch v := initial.(type) {
	case string:
		return parseText(t, v)
	case []byte:
		return iceberg.BinaryLiteral(v), nil
	case bool:
		return iceberg.BoolLiteral(v).To(t)
	case uuid.UUID:
		return iceberg.UUIDLiteral(v).To(t)
	case iceberg.Decimal:
		return iceberg.DecimalLiteral(v).To(t)
	case iceberg.Date:
		return iceberg.DateLiteral(v), nil
	case float32:
		return parseLiteral(t, float64(v))
	case float64:
		switch {
		case t.Equals(iceberg.Float32Type{}):
			return iceberg.Float32Literal(v), nil
		case t.Equals(iceberg.Float64Type{}):
			return iceberg.Float64Literal(v), nil
		case math.Abs(v) >= 1<<53: // the parser of the schema may have rounded it
			return nil, strconv.ErrRange
		}
		return parseNumber(t, strconv.FormatFloat(v, 'f', -1, 64))
	case json.Number:
		return parseNumber(t, v.String())
	}
	return parseNumber(t, fmt.Sprintf("%d", initial))
}

func parseNumber(t iceberg.Type, digits string) (iceberg.Literal, error) {
	switch t.(type) {
	case iceberg.Float32Type, iceberg.Float64Type, iceberg.DecimalType:
		return iceberg.StringLiteral(digits).To(t)
	case iceberg.Int32Type, iceberg.DateType:
		n, err := strconv.ParseInt(digits, 10, 32)
		return iceberg.Int32Literal(n), err
	case iceberg.Int64Type, iceberg.TimeType, iceberg.TimestampType, iceberg.TimestampTzType,
		iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		n, err := strconv.ParseInt(digits, 10, 64)
		return iceberg.Int64Literal(n), err
	}
	return nil, strconv.ErrSyntax
}

func parseText(t iceberg.Type, text string) (iceberg.Literal, error) {
	switch typed := t.(type) {
	case iceberg.BinaryType, iceberg.FixedType:
		content, err := hex.DecodeString(text)
		if fixed, ok := typed.(iceberg.FixedType); err != nil || ok && len(content) != fixed.Len() {
			content, err = base64.StdEncoding.DecodeString(text) // as iceberg-go once wrote it
		}
		return iceberg.BinaryLiteral(content), err
	case iceberg.TimestampType, iceberg.TimestampNsType:
		if len(text) == len("2006-01-02") { // from before a promotion
			t = iceberg.DateType{}
		}
	}
	return iceberg.StringLiteral(text).To(t)
}

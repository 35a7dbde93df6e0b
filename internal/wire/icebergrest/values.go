package icebergrest

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/wire/sqlfilter"
)

func hexOf(raw []byte) string { return strings.ToUpper(hex.EncodeToString(raw)) }

// encodeValue writes Iceberg's JSON form of a single value, from any of the Go types in which a DataFile gives one.
func encodeValue(value any, t iceberg.Type) (json.RawMessage, error) {
	switch v := value.(type) {
	case string:
		if !utf8.ValidString(v) { // JSON would carry another value in its place
			return nil, errs.Errorf(errors.ErrUnsupported, "the value %q is not UTF-8", v)
		}
	case []byte:
		value = hexOf(v)
	case float32:
		return encodeFloat(float64(v), t)
	case float64:
		return encodeFloat(v, t)
	case iceberg.Decimal:
		value = decimalText(v)
	case iceberg.DecimalLiteral:
		value = decimalText(iceberg.Decimal(v))
	case iceberg.Date:
		return encodeTime(v.ToTime(), int64(v), time.DateOnly)
	case iceberg.Time:
		value = time.UnixMicro(int64(v)).UTC().Format("15:04:05.999999")
	case iceberg.Timestamp:
		return encodeTime(v.ToTime(), int64(v), timestampLayout(t))
	case iceberg.TimestampNano:
		return encodeTime(v.ToTime(), int64(v), timestampLayout(t))
	}
	return json.Marshal(value)
}

func decimalText(d iceberg.Decimal) string {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(d.Scale)), nil)
	return new(big.Rat).SetFrac(d.Val.BigInt(), unit).FloatString(d.Scale)
}

// encodeFloat always writes an exponent, since Java takes no integer for a float. What JSON has no number for goes as Java's text.
func encodeFloat(f float64, t iceberg.Type) (json.RawMessage, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return json.Marshal(strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(f)))
	}
	bits := 64
	if _, narrow := t.(iceberg.Float32Type); narrow && float64(float32(f)) == f {
		bits = 32
	}
	return strconv.AppendFloat(nil, f, 'e', -1, bits), nil
}

func timestampLayout(t iceberg.Type) string {
	const local = "2006-01-02T15:04:05.999999999"
	switch t.(type) {
	case iceberg.TimestampTzType, iceberg.TimestampTzNsType:
		return local + "-07:00"
	}
	return local
}

// encodeTime falls back on the stored number for a year that has not four digits.
func encodeTime(instant time.Time, stored int64, layout string) (json.RawMessage, error) {
	if year := instant.UTC().Year(); year < 0 || year > 9999 {
		return json.Marshal(stored)
	}
	return json.Marshal(instant.UTC().Format(layout))
}

// textOf returns a JSON string's contents, or any other value as it is written.
func textOf(value json.RawMessage) (text string, quoted bool) {
	if json.Unmarshal(value, &text) != nil {
		return string(value), false
	}
	return text, true
}

// decodeValue reads Iceberg's JSON form of a single value. Numbers and booleans convert from their text, too.
func decodeValue(value json.RawMessage, t iceberg.Type) (iceberg.Literal, error) {
	text, quoted := textOf(value)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && !quoted { // Java has written the day transform's result as a number
		switch t.(type) {
		case iceberg.DateType:
			days, err := strconv.ParseInt(text, 10, 32)
			return iceberg.DateLiteral(days), err
		case iceberg.TimestampType, iceberg.TimestampTzType:
			return iceberg.TimestampLiteral(n), nil
		}
	}
	switch t := t.(type) {
	case iceberg.BinaryType, iceberg.FixedType:
		raw, err := hex.DecodeString(text)
		return iceberg.BinaryLiteral(raw), err
	case iceberg.DecimalType:
		return decodeDecimal(text, t)
	case iceberg.Int32Type:
		if day, err := iceberg.StringLiteral(text).To(iceberg.PrimitiveTypes.Date); err == nil {
			return iceberg.Int32Literal(day.(iceberg.DateLiteral)), nil
		}
		n, err := strconv.ParseInt(text, 10, 32)
		return iceberg.Int32Literal(n), err
	}
	return iceberg.StringLiteral(text).To(t)
}

// decodeDecimal is exact, where Arrow's parser goes by way of a binary fraction, and rounds.
func decodeDecimal(text string, t iceberg.DecimalType) (iceberg.Literal, error) {
	n, err := sqlfilter.ParseNumber(text)
	if err != nil {
		return nil, err
	}
	n.Exponent += t.Scale()
	unscaled := n.Rat()
	if !unscaled.IsInt() || unscaled.Num().BitLen() > 127 {
		return nil, fmt.Errorf("%s is not a %s", text, t)
	}
	return iceberg.DecimalLiteral{Val: decimal128.FromBigInt(unscaled.Num()), Scale: t.Scale()}, nil
}

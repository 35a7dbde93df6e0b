package sqlfilter

import (
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

// operand is a literal, or else a column.
type operand struct {
	literal iceberg.Literal
	column  iceberg.Reference
	at      int
}

var reserved = []string{"AND", "OR", "NOT", "IN", "IS", "BETWEEN", "LIKE"}

func (t token) isReserved() bool { return slices.ContainsFunc(reserved, t.is) }

func (p *parser) operand() (operand, error) {
	t := p.peek(0)
	switch {
	case t.is("("):
		return p.parenthesized()
	case t.is("NULL"):
		return operand{}, p.errorAt(t.at, "no comparison with NULL is ever true, nor is its negation; write IS NULL or IS NOT NULL")
	case t.is("TRUE") || t.is("FALSE"):
		return operand{literal: iceberg.BoolLiteral(p.next().is("TRUE")), at: t.at}, nil
	case t.kind == quotedText:
		return operand{literal: iceberg.StringLiteral(p.next().text), at: t.at}, nil
	case t.kind == hexBytes:
		return p.literal(t.at, p.next().text, bytesLiteral)
	case t.kind == digits:
		return p.literal(t.at, p.next().text, numberLiteral)
	case (t.is("-") || t.is("+")) && p.peek(1).kind == digits:
		return p.literal(t.at, p.next().text+p.next().text, numberLiteral)
	case t.kind == quotedName:
		return p.name()
	case t.kind != word || t.isReserved():
		return operand{}, p.unexpected("a column or a value")
	}
	if read := p.takeType(); read != nil {
		return p.literal(p.peek(0).at, p.next().text, read)
	}
	return p.name()
}

func (p *parser) parenthesized() (operand, error) {
	if err := p.descend(); err != nil {
		return operand{}, err
	}
	defer func() { p.depth-- }()
	p.next()
	o, err := p.operand()
	if err != nil {
		return operand{}, err
	}
	if !p.take(")") {
		return operand{}, p.unexpected(")")
	}
	return o, nil
}

func (p *parser) name() (operand, error) {
	at := p.peek(0).at
	var parts []string
	for more := true; more; more = p.take(".") {
		if t := p.peek(0); t.kind != word && t.kind != quotedName || t.text == "" {
			return operand{}, p.unexpected("a name")
		}
		parts = append(parts, p.next().text)
	}
	name := strings.Join(parts, ".")
	if p.peek(0).is("(") {
		return operand{}, p.unsupported(at, "the function %s is not supported; compare a column with a value", name)
	}
	return operand{column: iceberg.Reference(name), at: at}, nil
}

func (p *parser) literal(at int, text string, read func(string) (iceberg.Literal, error)) (operand, error) {
	literal, err := read(text)
	if err != nil {
		return operand{}, p.errorAt(at, "cannot read %.60q: %w", text, err)
	}
	return operand{literal: literal, at: at}, nil
}

var types = []struct {
	name []string
	read func(string) (iceberg.Literal, error)
}{
	{[]string{"DATE"}, dateLiteral},
	{[]string{"TIME"}, timeLiteral},
	{[]string{"TIMESTAMP"}, timestampLiteral},
	{[]string{"TIMESTAMPTZ"}, timestampLiteral},
	{[]string{"TIMESTAMP", "WITH", "TIME", "ZONE"}, timestampLiteral},
	{[]string{"UUID"}, uuidLiteral},
	{[]string{"DECIMAL"}, numberLiteral},
}

// takeType passes over the name of a type if text follows it. Elsewhere such a name is a column's.
func (p *parser) takeType() func(string) (iceberg.Literal, error) {
	for _, t := range types {
		if p.peek(len(t.name)).kind == quotedText && p.take(t.name...) {
			return t.read
		}
	}
	return nil
}

func bytesLiteral(text string) (iceberg.Literal, error) {
	raw, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		return nil, errors.New("write two hexadecimal digits for each byte")
	}
	return iceberg.BinaryLiteral(raw), nil
}

func uuidLiteral(text string) (iceberg.Literal, error) {
	id, err := uuid.Parse(text)
	return iceberg.UUIDLiteral(id), err
}

// Integer is a whole number that someone typed. A program's long may count days or microseconds, but 20260430 was not meant to.
type Integer struct{ iceberg.Int64Literal }

// To refuses the types of dates and times.
func (n Integer) To(t iceberg.Type) (iceberg.Literal, error) {
	switch t.(type) {
	case iceberg.DateType, iceberg.TimeType, iceberg.TimestampType, iceberg.TimestampTzType,
		iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return nil, ErrNumberForTime
	}
	return n.Int64Literal.To(t)
}

// Equals implements iceberg.Literal.
func (n Integer) Equals(other iceberg.Literal) bool {
	if typed, ok := other.(Integer); ok {
		return n == typed
	}
	return n.Int64Literal.Equals(other)
}

// ErrNumberForTime is the error of [Integer.To].
var ErrNumberForTime = errors.New("a number is not a date or a time; write one in quotes, such as '2026-04-30'")

// numberLiteral gives a long or a decimal if one holds the number, and else the double that prints as it.
func numberLiteral(text string) (iceberg.Literal, error) {
	const mostDigits = 38
	n, err := ParseNumber(text)
	if err != nil {
		return nil, err
	}
	scale := max(-n.Exponent, 0)
	if scale <= mostDigits && len(n.Digits)+max(n.Exponent, 0) <= mostDigits {
		n.Exponent += scale
		unscaled := n.Rat().Num()
		if scale == 0 && unscaled.IsInt64() {
			return Integer{iceberg.Int64Literal(unscaled.Int64())}, nil
		}
		return iceberg.DecimalLiteral{Val: decimal128.FromBigInt(unscaled), Scale: scale}, nil
	}
	nearest, _ := n.Rat().Float64()
	if !n.Names(nearest, 64) {
		return nil, errors.New("no type holds it: a decimal has 38 digits, and a double about 16")
	}
	return iceberg.Float64Literal(nearest), nil
}

func dateLiteral(text string) (iceberg.Literal, error) {
	if strings.Contains(text, ":") {
		return nil, errors.New("a DATE has no time; write TIMESTAMP")
	}
	instant, err := ParseTimestamp(text)
	return iceberg.DateLiteral(instant.Unix() / (24 * 60 * 60)), err //nolint:gosec // a year has four digits
}

func timeLiteral(text string) (iceberg.Literal, error) {
	sinceMidnight, err := ParseTime(text)
	if sinceMidnight%time.Microsecond != 0 {
		return iceberg.StringLiteral(text), err // which alone can hold it
	}
	return iceberg.TimeLiteral(sinceMidnight.Microseconds()), err
}

func timestampLiteral(text string) (iceberg.Literal, error) {
	instant, err := ParseTimestamp(text)
	switch {
	case instant.Nanosecond()%int(time.Microsecond) == 0:
		return iceberg.TimestampLiteral(instant.UnixMicro()), err
	case instant.Before(time.Unix(0, math.MinInt64)) || instant.After(time.Unix(0, math.MaxInt64)):
		return iceberg.StringLiteral(text), err // which alone can hold it
	}
	return iceberg.TimestampNsLiteral(instant.UnixNano()), err
}

package icebergrest

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// node is a predicate or one of its operands, in the protocol's present form or in its older one.
type node struct {
	Type               string
	Child, Left, Right *node
	Term               *node
	Value, Values      json.RawMessage
	ID                 *int
	Name               string

	bare json.RawMessage // set, alone, if it is not an object
}

func (n *node) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		n.bare = slices.Clone(text)
		return nil
	}
	type fields node
	return json.Unmarshal(text, (*fields)(n))
}

// DecodeFilter reads a client's filter as one to prune by: it is true of every row that the client could want.
//
// Clients differ on what a filter means. In Iceberg's own logic a negation is true of a null, and to Java NaN is the greatest number.
// So the result takes in those rows, and a part that it does not know, such as a function, keeps all rows.
func DecodeFilter(text json.RawMessage, schema *iceberg.Schema, caseSensitive bool) (iceberg.BooleanExpression, error) {
	if len(text) == 0 || string(text) == "null" {
		return iceberg.AlwaysTrue{}, nil
	}
	var root node
	if err := json.Unmarshal(text, &root); err != nil {
		return nil, malformed("%w", err)
	}
	return filterDecoder{schema, caseSensitive}.decode(&root, false)
}

func malformed(format string, args ...any) error {
	return errs.Errorf(iceberg.ErrInvalidArgument, "the filter cannot be read: "+format, args...)
}

type filterDecoder struct {
	schema        *iceberg.Schema
	caseSensitive bool
}

func (d filterDecoder) decode(n *node, negated bool) (iceberg.BooleanExpression, error) {
	if n == nil {
		return nil, malformed("an operand is missing")
	}
	kind := cmp.Or(n.Type, string(n.bare))
	if kind == "literal" {
		kind = string(n.Value)
	}
	switch kind {
	case "true", "false":
		if (kind == "true") == negated {
			return iceberg.AlwaysFalse{}, nil
		}
		return iceberg.AlwaysTrue{}, nil
	case "not":
		return d.decode(n.Child, !negated)
	case "and", "or":
		return d.decodeBoth(n, negated)
	}
	op, known := operations[kind]
	if !known {
		return nil, malformed("%.40q is no kind of predicate", kind)
	}
	return d.decodeTest(n, op, negated)
}

func (d filterDecoder) decodeBoth(n *node, negated bool) (iceberg.BooleanExpression, error) {
	left, err := d.decode(n.Left, negated)
	if err != nil {
		return nil, err
	}
	right, err := d.decode(n.Right, negated)
	if err != nil {
		return nil, err
	}
	if (n.Type == "or") == negated {
		return iceberg.NewAnd(left, right), nil
	}
	return iceberg.NewOr(left, right), nil
}

var operations = map[string]iceberg.Operation{
	"is-null": iceberg.OpIsNull, "not-null": iceberg.OpNotNull, "is-nan": iceberg.OpIsNan, "not-nan": iceberg.OpNotNan,
	"lt": iceberg.OpLT, "lt-eq": iceberg.OpLTEQ, "gt": iceberg.OpGT, "gt-eq": iceberg.OpGTEQ, "eq": iceberg.OpEQ, "not-eq": iceberg.OpNEQ,
	"starts-with": iceberg.OpStartsWith, "not-starts-with": iceberg.OpNotStartsWith, "in": iceberg.OpIn, "not-in": iceberg.OpNotIn,
}

var negations = []iceberg.Operation{iceberg.OpNotNan, iceberg.OpNEQ, iceberg.OpNotStartsWith, iceberg.OpNotIn}

func (d filterDecoder) decodeTest(n *node, op iceberg.Operation, negated bool) (iceberg.BooleanExpression, error) {
	field, err := d.column(n)
	if err != nil || field.Type == nil {
		return iceberg.AlwaysTrue{}, err
	}
	column := iceberg.Reference(field.Name)
	test := testOf(n, op, column, field.Type)
	if test == nil {
		return iceberg.AlwaysTrue{}, nil
	}
	if negated {
		test = iceberg.NewNot(test)
	}
	if op == iceberg.OpIsNull || op == iceberg.OpNotNull {
		return test, nil
	}
	if slices.Contains(negations, op) != negated {
		return iceberg.NewOr(test, iceberg.IsNull(column)), nil
	}
	if !negated && (op == iceberg.OpGT || op == iceberg.OpGTEQ) {
		return iceberg.NewOr(test, iceberg.IsNaN(column)), nil
	}
	return test, nil
}

// column returns the field that a predicate tests, under its full name. It has no type if something else is tested.
func (d filterDecoder) column(n *node) (field iceberg.NestedField, _ error) {
	operand := cmp.Or(n.Term, n.Child, n.Left)
	if operand == nil {
		return field, malformed("a predicate %s has no term", n.Type)
	}
	name, found := operand.Name, false
	switch {
	case operand.Type == "reference" && operand.ID != nil:
		name = strconv.Itoa(*operand.ID)
		field, found = d.schema.FindFieldByID(*operand.ID)
	case operand == n.Term && operand.bare != nil:
		name, _ = textOf(operand.bare)
		fallthrough
	case operand.Type == "reference" && name != "":
		if field, found = d.schema.FindFieldByName(name); !found && !d.caseSensitive {
			field, found = d.schema.FindFieldByNameCaseInsensitive(name)
		}
	default:
		return field, nil
	}
	if !found {
		return field, errs.Errorf(iceberg.ErrInvalidArgument, "the filter names the column %q, which the table lacks", name)
	}
	field.Name, _ = d.schema.FindColumnName(field.ID)
	return field, nil
}

// testOf returns nil unless the column is compared with plain values.
func testOf(n *node, op iceberg.Operation, column iceberg.Reference, t iceberg.Type) iceberg.BooleanExpression {
	if op <= iceberg.OpNotNan {
		return iceberg.UnaryPredicate(op, column)
	}
	if _, isString := t.(iceberg.StringType); !isString && (op == iceberg.OpStartsWith || op == iceberg.OpNotStartsWith) {
		return nil
	}
	if op != iceberg.OpIn && op != iceberg.OpNotIn {
		if literal := literalOf(cmp.Or(n.Right, &node{bare: n.Value}), t); literal != nil {
			return iceberg.LiteralPredicate(op, column, literal)
		}
		return nil
	}
	var (
		members []node
		typed   node
	)
	if json.Unmarshal(n.Values, &typed) == nil && typed.Type == "literals" {
		n = &typed
	}
	if json.Unmarshal(n.Values, &members) != nil {
		return nil
	}
	literals := make([]iceberg.Literal, len(members))
	for i := range members {
		if literals[i] = literalOf(&members[i], t); literals[i] == nil {
			return nil
		}
	}
	return iceberg.SetPredicate(op, column, literals)
}

// literalOf returns nil for what is not plainly a value of type t.
func literalOf(n *node, t iceberg.Type) iceberg.Literal {
	value := n.bare
	if n.Type == "literal" {
		value = n.Value
	}
	if len(value) == 0 || string(value) == "null" || value[0] == '{' || value[0] == '[' {
		return nil
	}
	switch t.(type) {
	case iceberg.Float32Type, iceberg.Float64Type:
		if _, quoted := textOf(value); quoted { // such as NaN, which to Java equals itself
			return nil
		}
	case iceberg.TimestampType, iceberg.TimestampTzType:
		if text, quoted := textOf(value); quoted && len(text) > len("2006-01-02T15:04:05.999999") && text[26] >= '0' && text[26] <= '9' {
			return nil // it has more digits than the column, and would be rounded
		}
	}
	literal, err := decodeValue(value, t)
	if err != nil {
		return nil
	}
	return literal
}

package partition

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog/lake"
)

// Select returns those of a table's partitions that may hold a row that matches filter, by name. It reorders all.
func Select(d *lake.TableInfo, all []lake.Partition, filter iceberg.BooleanExpression) ([]lake.Partition, error) {
	slices.SortStableFunc(all, func(a, b lake.Partition) int { return cmp.Compare(a.Name, b.Name) })
	if filter == nil {
		return all, nil
	}
	fields := make([]iceberg.NestedField, len(d.PartitionKeys))
	for i, key := range d.PartitionKeys {
		fields[i] = iceberg.NestedField{ID: i + 1, Name: key, Type: iceberg.UnknownType{}}
		if column, ok := d.Schema.FindFieldByName(key); ok {
			fields[i].Type = column.Type
		}
	}
	keys := iceberg.NewSchema(0, fields...)
	filter, err := Project(d.Schema, keys, filter)
	if err != nil {
		return nil, err
	}
	matches, err := Matcher(keys, filter)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(p lake.Partition) bool { return !matches(p.Values) }), nil
}

// Project checks a filter against a table's schema, and takes each of its conditions on a column that is not among
// keys to be true. The result has no negation.
func Project(schema, keys *iceberg.Schema, filter iceberg.BooleanExpression) (iceberg.BooleanExpression, error) {
	_, err := iceberg.BindExpr(schema, filter, false)
	if err == nil {
		filter, err = iceberg.RewriteNotExpr(filter)
	}
	if err != nil {
		return nil, err
	}
	return iceberg.VisitExpr(filter, projection{keys})
}

// Matcher evaluates a filter that Project returned on values in the order of keys.
func Matcher(keys *iceberg.Schema, filter iceberg.BooleanExpression) (func([]lake.PartitionValue) bool, error) {
	evaluate, err := iceberg.ExpressionEvaluator(keys, filter, false)
	fields := keys.Fields()
	return func(values []lake.PartitionValue) bool {
		typed := make(tuple, len(fields))
		for i, v := range values[:min(len(values), len(fields))] {
			if v.Null {
				continue
			}
			value, err := Parse(v.Value, fields[i].Type)
			if err != nil { // Hive does not check values, and Spark writes an instant without its zone
				return matchesWithout(i, keys, filter, values)
			}
			typed[i] = value.Any()
		}
		match, err := evaluate(typed)
		return match || err != nil
	}, err
}

// matchesWithout rules a partition out only by its other values.
func matchesWithout(unreadable int, keys *iceberg.Schema, filter iceberg.BooleanExpression, values []lake.PartitionValue) bool {
	others := iceberg.NewSchema(0, slices.Delete(slices.Clone(keys.Fields()), unreadable, unreadable+1)...)
	filter, err := Project(keys, others, filter)
	if err != nil {
		return true
	}
	matches, err := Matcher(others, filter)
	return err != nil || matches(slices.Delete(slices.Clone(values), unreadable, unreadable+1))
}

// Parse reads a value's text form.
func Parse(text string, kind iceberg.Type) (iceberg.Literal, error) {
	switch kind.(type) {
	case iceberg.TimestampType, iceberg.TimestampTzType:
		text = strings.Replace(text, " ", "T", 1)
	}
	return iceberg.StringLiteral(text).To(kind)
}

type tuple []any

func (t tuple) Size() int            { return len(t) }
func (t tuple) Get(i int) any        { return t[i] }
func (t tuple) Set(i int, value any) { t[i] = value }

type projection struct{ keys *iceberg.Schema }

type expression = iceberg.BooleanExpression

func (projection) VisitTrue() expression                        { return iceberg.AlwaysTrue{} }
func (projection) VisitFalse() expression                       { return iceberg.AlwaysFalse{} }
func (projection) VisitNot(expression) expression               { return iceberg.AlwaysTrue{} }
func (projection) VisitAnd(left, right expression) expression   { return iceberg.NewAnd(left, right) }
func (projection) VisitOr(left, right expression) expression    { return iceberg.NewOr(left, right) }
func (projection) VisitBound(iceberg.BoundPredicate) expression { return iceberg.AlwaysTrue{} }

func (p projection) VisitUnbound(predicate iceberg.UnboundPredicate) expression {
	if _, err := iceberg.BindExpr(p.keys, predicate, false); err != nil {
		return iceberg.AlwaysTrue{}
	}
	return predicate
}

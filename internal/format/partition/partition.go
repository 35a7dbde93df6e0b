// Package partition names and filters the partitions of the formats that keep their values as text, as Hive does.
package partition

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog/lake"
)

// Null is how Hive stores null, and the empty string.
const Null = "__HIVE_DEFAULT_PARTITION__"

var (
	// A URL's rules would be wrong here: spaces, plus signs and other alphabets stay as they are.
	mustEscape = regexp.MustCompile(`[\x00-\x1f\x7f"#%'*/:=?\\{\[\]^]`)
	anEscape   = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
)

// Escape spells a key or a value as Hive does in a folder's name.
func Escape(text string) string {
	return mustEscape.ReplaceAllStringFunc(text, func(s string) string { return fmt.Sprintf("%%%02X", s[0]) })
}

// Unescape undoes Escape, and leaves alone a "%" that starts no escape.
func Unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	return anEscape.ReplaceAllStringFunc(text, func(s string) string {
		code, _ := strconv.ParseUint(s[1:], 16, 8) // the pattern has checked it
		return string(rune(code))
	})
}

// Name is the path that Hive gives these values, with the keys in their own case.
func Name(values []lake.PartitionValue) string {
	segments := make([]string, len(values))
	for i, v := range values {
		segments[i] = Escape(v.Key) + "=" + Escape(cmp.Or(v.Value, Null))
	}
	return strings.Join(segments, "/")
}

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
	if _, err := iceberg.BindExpr(schema, filter, false); err != nil {
		return nil, err
	}
	filter, err := iceberg.RewriteNotExpr(filter)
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

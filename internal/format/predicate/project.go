package predicate

import (
	"math"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
)

// Project returns a filter on the partitions of spec that is true of each partition that can hold a row of which e is true.
// Its leaves have the ids and the types of partition fields.
//
// The strict projection is its mirror: e is true of all rows of a partition of which e.Complement().Project(spec) is not.
func (e *Expr) Project(spec *iceberg.PartitionSpec) *Expr {
	return e.rewrite(func(l *Leaf) *Expr {
		var parts []*Expr
		for _, field := range spec.Fields() {
			if len(field.SourceIDs) == 1 && field.SourceID() == l.FieldID {
				parts = append(parts, l.project(field))
			}
		}
		return And(parts...)
	})
}

func (l *Leaf) project(field iceberg.PartitionField) *Expr {
	p := *l
	p.FieldID, p.Name, p.Nested = field.FieldID, field.Name, false
	if _, ok := field.Transform.(iceberg.IdentityTransform); ok {
		return p.expr()
	}
	if !computes(field.Transform, l.Type) {
		return constant(true)
	}
	p.Type, p.Transform = field.Transform.ResultType(l.Type), nil
	p.Kind = KindOf(p.Type)
	switch {
	case l.Op == None || l.Op == All:
		return p.expr()
	case l.Transform == nil:
		p = l.through(field.Transform, p)
	case !l.Transform.Equals(field.Transform):
		return p.with(All).expr()
	}
	if _, ok := field.Transform.(iceberg.TimeTransform); ok {
		p = p.withOldRounding()
	}
	return Or(p.expr(), l.wrapped(field.Transform, p))
}

// through carries l's test through a transform, into the leaf p on the transform's result.
func (l *Leaf) through(transform iceberg.Transform, p Leaf) Leaf {
	switch l.Op {
	case NotIn:
		return p.with(All)
	case In:
		values := make([]Value, len(l.Values))
		for i, v := range l.Values {
			values[i], _ = apply(transform, l.Type, v)
		}
		return p.with(In, values...)
	}
	limit := l.inclusiveLimit()
	result, inOrder := apply(transform, l.Type, limit)
	switch {
	case !inOrder:
		return p.with(All)
	case l.Op == Less || l.Op == LessEqual:
		return p.with(LessEqual, result)
	case l.Op == Greater || l.Op == GreaterEqual:
		return p.with(GreaterEqual, result)
	case l.Op == NotStartsWith && len(result.Bytes) < len(limit.Bytes):
		return p.with(All)
	}
	return p.with(l.Op, result)
}

// inclusiveLimit steps an integer's strict limit inwards, so that "before midnight" leaves out the day that then starts.
func (l *Leaf) inclusiveLimit() Value {
	limit := l.Values[0]
	if l.Kind != Integer {
		return limit
	}
	least, most := rangeOf(l.Type)
	switch {
	case l.Op == Less && limit.Int > least:
		limit.Int--
	case l.Op == Greater && limit.Int < most:
		limit.Int++
	}
	return limit
}

// withOldRounding allows for Java's Iceberg before 0.11, which put a time before 1970 into the partition after its own.
func (l Leaf) withOldRounding() Leaf {
	switch l.Op {
	case Less, LessEqual:
		if limit := l.inclusiveLimit(); limit.Int < 0 {
			return l.with(LessEqual, Value{Int: limit.Int + 1})
		}
	case In:
		values := slices.Clone(l.Values)
		for _, v := range l.Values {
			if v.Int < 0 {
				values = append(values, Value{Int: v.Int + 1})
			}
		}
		return l.with(In, values...)
	case NotIn:
		if l.Values[0].Int <= 0 {
			return l.with(All)
		}
	}
	return l
}

// wrapped is true of the partitions of matching values whose transform overflowed, and so landed at the far end of its type.
func (l *Leaf) wrapped(transform iceberg.Transform, p Leaf) *Expr {
	switch t := transform.(type) {
	case iceberg.TruncateTransform:
		if l.Kind != Integer {
			break
		}
		// A long may have been an int when its file was written.
		var partitions []Value
		for _, source := range []iceberg.Type{iceberg.Int32Type{}, l.Type} {
			least, _ := rangeOf(source)
			partition, inOrder := truncate(t.Width, source, Value{Int: least})
			last := floorDiv(least+int64(t.Width), int64(t.Width))*int64(t.Width) - 1
			sources := Facts{Lower: Value{Int: least}, Upper: Value{Int: last}, HasLower: true, HasUpper: true, NoNulls: true}
			if !inOrder && l.MayMatch(sources) {
				partitions = append(partitions, partition)
			}
		}
		p.Null = false
		return p.with(In, partitions...).expr()
	case iceberg.HourTransform:
		const nearestWrapped = 1<<32 - math.MaxInt64/int64(time.Hour/time.Microsecond) - 1
		if l.Transform == nil && p.Op == GreaterEqual {
			return p.with(LessEqual, Value{Int: -nearestWrapped}).expr()
		}
		if l.Transform == nil && p.Op == LessEqual {
			return p.with(GreaterEqual, Value{Int: nearestWrapped}).expr()
		}
	}
	return constant(false)
}

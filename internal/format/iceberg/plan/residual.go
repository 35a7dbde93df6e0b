package plan

import (
	"math"

	"github.com/apache/iceberg-go"
)

// residual returns what is left of a filter for the rows of one partition, and whether that is less than all of it.
// iceberg-go's reader needs it: a file need not hold a column whose value its partition gives.
type residual func(p *partitionRecord) (left expression, simpler bool, _ error)

// residuals is a visitor that compiles a bound filter for one spec.
type residuals struct {
	spec          *iceberg.PartitionSpec
	schema        *iceberg.Schema // of its partitions
	caseSensitive bool
	projects      bool // some predicate says something of the partition
}

func unchanged(e expression) residual {
	return func(*partitionRecord) (expression, bool, error) { return e, false, nil }
}

func (*residuals) VisitTrue() residual                            { return unchanged(iceberg.AlwaysTrue{}) }
func (*residuals) VisitFalse() residual                           { return unchanged(iceberg.AlwaysFalse{}) }
func (*residuals) VisitUnbound(iceberg.UnboundPredicate) residual { panic(ErrDeclined) }
func (*residuals) VisitAnd(left, right residual) residual         { return joined(iceberg.NewAnd, left, right) }
func (*residuals) VisitOr(left, right residual) residual          { return joined(iceberg.NewOr, left, right) }

func (*residuals) VisitNot(child residual) residual {
	return func(p *partitionRecord) (expression, bool, error) {
		e, simpler, err := child(p)
		if err != nil {
			return nil, false, err
		}
		return iceberg.NewNot(e), simpler, nil
	}
}

func joined(join func(a, b expression, more ...expression) expression, left, right residual) residual {
	return func(p *partitionRecord) (expression, bool, error) {
		a, simplerA, err := left(p)
		if err != nil {
			return nil, false, err
		}
		b, simplerB, err := right(p)
		if err != nil {
			return nil, false, err
		}
		return join(a, b), simplerA || simplerB, nil
	}
}

func isNaN(value any) bool {
	narrow, _ := value.(float32)
	wide, _ := value.(float64)
	return math.IsNaN(float64(narrow)) || math.IsNaN(wide)
}

// proof settles a predicate for a partition that can hold no row of which some other predicate is true.
type proof struct {
	position  int
	mightHold func(iceberg.StructLike) (bool, error)
	otherwise expression
}

func (r *residuals) VisitBound(predicate iceberg.BoundPredicate) residual {
	if compared, ok := predicate.(iceberg.BoundLiteralPredicate); ok && isNaN(compared.Literal().Any()) {
		return unchanged(predicate)
	}
	var proofs []proof
	for position, field := range r.spec.Fields() {
		if field.SourceID() != predicate.Ref().Field().ID {
			continue
		}
		if opposite, ok := predicate.Negate().(iceberg.BoundPredicate); ok {
			proofs = append(proofs, r.prove(position, field, opposite, iceberg.AlwaysTrue{})...)
		}
		proofs = append(proofs, r.prove(position, field, predicate, iceberg.AlwaysFalse{})...)
	}
	aboutNulls := predicate.Op() == iceberg.OpIsNull || predicate.Op() == iceberg.OpNotNull
	return func(p *partitionRecord) (expression, bool, error) {
		for _, proof := range proofs {
			// The evaluator orders nulls and NaNs, which a row filter does not.
			if value := p.Get(proof.position); p.positions[proof.position] < 0 || !aboutNulls && (value == nil || isNaN(value)) {
				continue
			}
			if might, err := proof.mightHold(p); err != nil || !might {
				return proof.otherwise, true, err
			}
		}
		return predicate, false, nil
	}
}

func (r *residuals) prove(position int, field iceberg.PartitionField, predicate iceberg.BoundPredicate, otherwise expression) []proof {
	projected, err := field.Transform.Project(field.Name, predicate)
	if err == nil && projected == nil {
		return nil
	}
	p := proof{position: position, otherwise: otherwise}
	if err == nil {
		p.mightHold, err = iceberg.ExpressionEvaluator(r.schema, projected, r.caseSensitive)
	}
	if err != nil {
		panic(err)
	}
	r.projects = true
	return []proof{p}
}

package plan

import (
	"math"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// filter is a scan's row filter, in each of the forms that prune.
type filter struct {
	scan  table.ScanPlanningRequest
	bound iceberg.BooleanExpression
	files *sieve
	specs map[int32]*specFilter
}

// specFilter is what a row filter says of the partitions of one spec.
type specFilter struct {
	fields    []iceberg.NestedField
	manifests *sieve
	matches   func(iceberg.StructLike) (bool, error) // nil if every partition does
	residual  residual                               // nil if it is always the whole filter
}

func newFilter(scan table.ScanPlanningRequest) (f *filter, err error) {
	f = &filter{scan: scan, specs: map[int32]*specFilter{}}
	if f.bound, err = bind(scan.Schema, scan.RowFilter, *scan.CaseSensitive); err == nil {
		f.files, err = newSieve(f.bound)
	}
	return f, err
}

func bind(schema *iceberg.Schema, e iceberg.BooleanExpression, caseSensitive bool) (iceberg.BooleanExpression, error) {
	positive, err := iceberg.RewriteNotExpr(e)
	if err != nil {
		return nil, err
	}
	return iceberg.BindExpr(schema, positive, caseSensitive)
}

func (f *filter) isEmpty() bool { return f.scan.RowFilter.Equals(iceberg.AlwaysTrue{}) }

func (f *filter) spec(id int32) (*specFilter, error) {
	if s, ok := f.specs[id]; ok {
		return s, nil
	}
	spec := f.scan.Metadata.PartitionSpecByID(int(id))
	if spec == nil {
		return nil, ErrDeclined
	}
	projected, err := iceberg.VisitExpr[iceberg.BooleanExpression](f.bound, projection{spec})
	if err != nil {
		return nil, err
	}
	s := &specFilter{fields: spec.PartitionType(f.scan.Schema).FieldList}
	schema := iceberg.NewSchema(0, s.fields...)
	bound, err := bind(schema, projected, *f.scan.CaseSensitive)
	if err == nil {
		s.manifests, err = newSieve(bound)
	}
	if err == nil && !projected.Equals(iceberg.AlwaysTrue{}) {
		s.matches, err = iceberg.ExpressionEvaluator(schema, projected, *f.scan.CaseSensitive)
	}
	if err == nil {
		s.residual, err = f.residualFor(spec, schema)
	}
	f.specs[id] = s
	return s, err
}

func (f *filter) residualFor(spec *iceberg.PartitionSpec, schema *iceberg.Schema) (residual, error) {
	asGiven, err := iceberg.BindExpr(f.scan.Schema, f.scan.RowFilter, *f.scan.CaseSensitive)
	if err != nil || spec.NumFields() != schema.NumFields() {
		return nil, ErrDeclined
	}
	compiler := &residuals{spec: spec, schema: schema, caseSensitive: *f.scan.CaseSensitive}
	compiled, err := iceberg.VisitExpr[residual](asGiven, compiler)
	if !compiler.projects {
		return nil, err
	}
	return compiled, err
}

// candidate is a manifest that has to be read.
type candidate struct {
	*listedManifest
	// ifEmptyValue means that its summary rules it out, unless one of its partition values is empty.
	// iceberg-go writes such a bound as a missing one, which says that there is no value at all.
	ifEmptyValue bool
}

func (f *filter) candidates(l *list) (all []candidate, _ error) {
	for i := range l.manifests {
		m := &l.manifests[i]
		s, err := f.spec(m.specID)
		if err != nil {
			return nil, err
		} else if len(m.summaries) == 0 {
			all = append(all, candidate{m, false})
			continue
		}
		stated, mended := make([]facts, len(s.manifests.columns)), make([]facts, len(s.manifests.columns))
		for i, ref := range s.manifests.columns {
			if ref.Pos() >= len(m.summaries) {
				return nil, ErrDeclined
			}
			stated[i] = summaryFacts(m.summaries[ref.Pos()], ref.Type())
			mended[i] = stated[i]
			if ref.Type().Equals(iceberg.StringType{}) || ref.Type().Equals(iceberg.BinaryType{}) {
				mended[i].claims &^= noValue | allNull
			}
		}
		if surely := s.manifests.mightMatch(stated); surely || s.manifests.mightMatch(mended) {
			all = append(all, candidate{m, !surely})
		}
	}
	return all, nil
}

// projection turns a bound row filter with no Not into one that holds for the partition of every matching row.
type projection struct{ spec *iceberg.PartitionSpec }

type expression = iceberg.BooleanExpression

func (projection) VisitTrue() expression                            { return iceberg.AlwaysTrue{} }
func (projection) VisitFalse() expression                           { return iceberg.AlwaysFalse{} }
func (projection) VisitAnd(left, right expression) expression       { return iceberg.NewAnd(left, right) }
func (projection) VisitOr(left, right expression) expression        { return iceberg.NewOr(left, right) }
func (projection) VisitNot(expression) expression                   { panic(ErrDeclined) }
func (projection) VisitUnbound(iceberg.UnboundPredicate) expression { panic(ErrDeclined) }

func (p projection) VisitBound(predicate iceberg.BoundPredicate) expression {
	all := p.VisitTrue()
	for _, field := range p.spec.FieldsBySourceID(predicate.Ref().Field().ID) {
		projected, err := field.Transform.Project(field.Name, predicate)
		if err != nil {
			panic(err)
		} else if projected != nil {
			all = iceberg.NewAnd(all, projected)
		}
	}
	return all
}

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

package plan

import (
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

package plan

import (
	"bytes"
	"errors"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/wire/avrofile"
)

// claims is what is known for sure of a column's values, in a file or in a manifest's partitions.
type claims uint8

const (
	allNull claims = 1 << iota
	allNaN
	noValue // that can be compared
	noNull
	noNaN
	noNullListed // iceberg-go takes a column that is missing from a file's null counts to have no null
)

func (c claims) when(holds bool) claims {
	if holds {
		return c
	}
	return 0
}

type facts struct {
	claims
	lower, upper []byte // nil if there is none
}

// sieve tells whether a filter might match, given the facts of the columns that it names.
type sieve struct {
	columns    []iceberg.BoundReference
	mightMatch test
}

type test func(columns []facts) bool

// newSieve takes a bound filter that has no Not.
func newSieve(filter iceberg.BooleanExpression) (s *sieve, err error) {
	s = &sieve{}
	s.mightMatch, err = iceberg.VisitExpr[test](filter, s)
	return s, err
}

func always([]facts) bool { return true }

// Visitors end by panicking with an error, which VisitExpr returns.
func (*sieve) VisitNot(test) test                         { panic(ErrDeclined) }
func (*sieve) VisitUnbound(iceberg.UnboundPredicate) test { panic(ErrDeclined) }

func (*sieve) VisitTrue() test  { return always }
func (*sieve) VisitFalse() test { return func([]facts) bool { return false } }

func (*sieve) VisitAnd(left, right test) test {
	return func(columns []facts) bool { return left(columns) && right(columns) }
}

func (*sieve) VisitOr(left, right test) test {
	return func(columns []facts) bool { return left(columns) || right(columns) }
}

func (s *sieve) VisitBound(p iceberg.BoundPredicate) test {
	switch p.Term().(type) {
	case *iceberg.BoundTransform:
		return always
	case iceberg.BoundExtract:
		panic(ErrDeclined)
	}
	refutation, within := rulesOf(p)
	i := slices.IndexFunc(s.columns, func(ref iceberg.BoundReference) bool { return ref.Field().ID == p.Ref().Field().ID })
	if i < 0 {
		i, s.columns = len(s.columns), append(s.columns, p.Ref())
	}
	return func(columns []facts) bool {
		return columns[i].claims&refutation == 0 && (within == nil || within(&columns[i]))
	}
}

// maxIn is the longest list that bounds are compared with, here as in iceberg-go and Java.
const maxIn = 200

// rulesOf returns the claim that rules a predicate out, and the test of its bounds if it has one.
func rulesOf(p iceberg.BoundPredicate) (refutation claims, within func(*facts) bool) {
	switch p.Op() {
	case iceberg.OpIsNull:
		return noNull, nil
	case iceberg.OpNotNull:
		return allNull, nil
	case iceberg.OpIsNan:
		return noNaN, nil
	case iceberg.OpNotNan:
		return allNaN, nil
	case iceberg.OpNEQ, iceberg.OpNotIn: // a bound need not be a value
		return 0, nil
	case iceberg.OpIn:
		members := p.(iceberg.BoundSetPredicate).Literals().Members()
		if len(members) > maxIn {
			return noValue, nil
		}
		var orders []order
		for _, member := range members {
			orders = append(orders, orderOf(member, p.Term().Type()))
		}
		return noValue, func(f *facts) bool {
			return slices.ContainsFunc(orders, func(o order) bool { return o.between(f) })
		}
	}
	compared, ok := p.(iceberg.BoundLiteralPredicate)
	if !ok {
		panic(ErrDeclined)
	}
	return comparisonRules(compared)
}

func comparisonRules(p iceberg.BoundLiteralPredicate) (refutation claims, within func(*facts) bool) {
	o := orderOf(p.Literal(), p.Term().Type())
	switch p.Op() {
	case iceberg.OpLT:
		return noValue, func(f *facts) bool { return o(f.lower)&(above|equal) == 0 }
	case iceberg.OpLTEQ:
		return noValue, func(f *facts) bool { return o(f.lower) != above }
	case iceberg.OpGT:
		return noValue, func(f *facts) bool { return o(f.upper)&(below|equal) == 0 }
	case iceberg.OpGTEQ:
		return noValue, func(f *facts) bool { return o(f.upper) != below }
	case iceberg.OpEQ:
		return noValue, o.between
	}
	prefix, err := p.Literal().MarshalBinary()
	switch {
	case err != nil:
	case p.Op() == iceberg.OpStartsWith:
		start := func(bound []byte) int {
			if len(bound) == 0 {
				return 0
			}
			return bytes.Compare(bound[:min(len(bound), len(prefix))], prefix)
		}
		return noValue, func(f *facts) bool { return start(f.lower) <= 0 && start(f.upper) >= 0 }
	case p.Op() == iceberg.OpNotStartsWith:
		return 0, func(f *facts) bool {
			return f.claims&noNullListed == 0 || f.lower == nil || f.upper == nil || !bytes.HasPrefix(f.lower, prefix) ||
				!bytes.HasPrefix(f.upper, prefix)
		}
	}
	panic(ErrDeclined)
}

// sifted is the files of one manifest that may hold a matching row.
type sifted struct {
	files     []*file
	residuals []expression // for each of the manifest's partitions, or nil
}

// sift is safe for concurrent use.
func (f *filter) sift(c candidate, m *manifest) (kept sifted, err error) {
	if c.ifEmptyValue && !m.hasEmptyValue {
		return kept, nil
	}
	var partitions []bool
	if partitions, kept.residuals, err = f.specs[m.specID].siftPartitions(m); err != nil {
		return kept, err
	}
	statistics, columns := make([][]statistics, len(f.files.columns)), make([]facts, len(f.files.columns))
	for i, ref := range f.files.columns {
		statistics[i] = m.column(ref.Field().ID)
	}
	if len(columns) == 0 {
		kept.files = make([]*file, 0, len(m.files))
	}
	for i := range m.files {
		if partitions != nil && !partitions[m.files[i].partition] {
			continue
		}
		for column, all := range statistics {
			if all != nil {
				columns[column] = m.facts(all[i])
			}
		}
		if f.files.mightMatch(columns) {
			kept.files = append(kept.files, &m.files[i])
		}
	}
	return kept, nil
}

// siftPartitions returns nothing if the filter says nothing of them.
func (s *specFilter) siftPartitions(m *manifest) (matching []bool, residuals []expression, err error) {
	if s.matches == nil && s.residual == nil {
		return nil, nil, nil
	}
	record := m.layout.record(s.fields)
	matching, residuals = make([]bool, len(m.partitions)), make([]expression, len(m.partitions))
	for i, values := range m.partitions {
		record.values, matching[i] = values, true
		if s.matches != nil {
			if matching[i], err = s.matches(record); err != nil {
				return nil, nil, err
			}
		}
		if !matching[i] || s.residual == nil {
			continue
		}
		if left, simpler, err := s.residual(record); err != nil {
			return nil, nil, err
		} else if simpler {
			residuals[i] = left
		}
	}
	return matching, residuals, nil
}

// Screen is for a scan of s that iceberg-go will plan. It reads manifests on goroutines of its own, and panics on some
// schemas, which nothing could then recover from. So a manifest with a schema that we do not know is tried first.
func Screen(s *table.Snapshot) func(name string, content []byte) error {
	var known layouts
	return func(name string, content []byte) (err error) {
		if s != nil && name == s.ManifestList {
			err = tryList(name, content)
		} else if header := avrofile.Header(content); !known.isSafe(header) {
			err = tryManifest(name, header, content)
		}
		if err != nil {
			return errs.Errorf(table.ErrInvalidMetadata, "%s cannot be used: %w", name, err)
		}
		return nil
	}
}

func (l *layouts) isSafe(header map[string][]byte) bool {
	const widestDecimal = 16 // which holds one value that iceberg-go's decimals do not
	layout, err := l.of(header)
	return err == nil && !slices.ContainsFunc(layout.partition, func(f partitionField) bool { return f.size == widestDecimal })
}

func tryList(name string, content []byte) error {
	all, err := readList(content)
	if slices.ContainsFunc(all, func(m iceberg.ManifestFile) bool { return m.FilePath() == name }) {
		return errors.New("it lists itself")
	}
	return err
}

func readList(content []byte) (_ []iceberg.ManifestFile, err error) {
	defer errs.RefuseOnPanic(&err)
	return iceberg.ReadManifestList(bytes.NewReader(content))
}

func tryManifest(name string, header map[string][]byte, content []byte) (err error) {
	const newestVersion = 3
	defer errs.RefuseOnPanic(&err)
	listed := iceberg.NewManifestFile(newestVersion, name, int64(len(content)), 0, 0)
	if string(header["content"]) == "deletes" {
		listed.Content(iceberg.ManifestContentDeletes)
	}
	entries, err := iceberg.ReadManifest(listed.Build(), bytes.NewReader(content), false)
	for _, e := range entries {
		e.DataFile().Partition() // which converts the values
	}
	return err
}

package predicate_test

import (
	"math/rand/v2"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/format/predicate"
	model "github.com/lakedial/lakedial/internal/testing/filtermodel"
)

// trial is a filter on two columns, and rows that may have been written before those were widened.
type trial struct {
	*rand.Rand
	written []model.Column
	schema  *iceberg.Schema
	filter  model.Filter
	bound   *predicate.Expr
	rows    []model.Row
}

func eachTrial(t *testing.T, check func(trial)) {
	all := model.Columns()
	for seed := range uint64(20_000) {
		x := trial{Rand: rand.New(rand.NewPCG(seed, 2)), rows: []model.Row{{}, {}, {}}}
		var now []model.Column
		for _, i := range x.Perm(len(all))[:2] {
			x.written, now = append(x.written, all[i]), append(now, model.Pick(x.Rand, all[i], all[i].Widened()))
			for row, v := range all[i].Sample(x.Rand, len(x.rows)) {
				x.rows[row][all[i].ID] = v
			}
		}
		x.schema, x.filter = iceberg.NewSchema(0, now[0].NestedField, now[1].NestedField), model.Random(x.Rand, now, x.IntN(3))
		var err error
		x.bound, err = predicate.Bind(x.schema, x.filter.BooleanExpression, true)
		require.NoError(t, err, x.filter)
		check(x)
	}
}

func TestFilterMeansWhatItDoesInSQL(t *testing.T) {
	eachTrial(t, func(x trial) {
		again, err := predicate.Bind(x.schema, x.bound.Unbound(), true)
		require.NoError(t, err)
		for _, row := range x.rows {
			want := x.filter.Keeps(row)
			require.Equal(t, want, model.Holds(x.bound, row), "%s of %v", x.filter, row)
			require.Equal(t, want, model.Holds(again, row), "%s, spelled again, of %v", x.filter, row)
			require.Equal(t, !want, model.Holds(x.bound.Complement(), row), "the complement of %s of %v", x.filter, row)
		}
	})
}

// facts leaves out some of what it could say.
func (x trial) facts() func(*predicate.Leaf) predicate.Facts {
	all := map[int]predicate.Facts{}
	for _, field := range x.schema.Fields() {
		var values []iceberg.Literal
		for _, row := range x.rows {
			values = append(values, row[field.ID])
		}
		s := model.Measure(x.Rand, values)
		count := func(n int64) int64 { return model.Pick(x.Rand, n, n, n, -1) }
		f := predicate.Counted(count(int64(len(values))), count(s.Nulls), count(s.NaNs))
		f.SetBounds(field.Type, model.Pick(x.Rand, s.Lower, s.Lower, nil), model.Pick(x.Rand, s.Upper, s.Upper, nil))
		all[field.ID] = f
	}
	return func(l *predicate.Leaf) predicate.Facts { return all[l.FieldID] }
}

func TestStatisticsProveOnlyWhatIsSo(t *testing.T) {
	var ruledOut, provenWhole int
	eachTrial(t, func(x trial) {
		facts := x.facts()
		may, must, left := x.bound.MayMatch(facts), x.bound.MustMatch(facts), x.bound.Residual(facts)
		for _, row := range x.rows {
			kept := x.filter.Keeps(row)
			require.True(t, kept && may || !kept && !must, "%s of %v among %v", x.filter, row, x.rows)
			require.Equal(t, kept, model.Holds(left, row), "the residual of %s of %v", x.filter, row)
		}
		if !may {
			ruledOut++
		}
		if must {
			provenWhole++
		}
	})
	require.Greater(t, ruledOut, 4000)
	require.Greater(t, provenWhole, 2000)
}

func TestProjectionKeepsThePartitionOfEveryMatchingRow(t *testing.T) {
	ruledOut := map[string]int{}
	eachTrial(t, func(x trial) {
		c := x.written[0]
		transform, err := iceberg.ParseTransform(model.Pick(x.Rand, c.Transforms...))
		require.NoError(t, err)
		spec := iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{c.ID}, FieldID: 1000, Name: "p", Transform: transform})
		some, notAll := x.bound.Project(&spec), x.bound.Complement().Project(&spec)
		for _, row := range x.rows {
			partition := model.Row{1000: model.Apply(transform, row[c.ID])}
			projected := notAll
			if x.filter.Keeps(row) {
				projected = some
			}
			require.True(t, model.Holds(projected, partition), "%s of %v by %s", x.filter, row, transform)
			if !some.IsFalse() && !model.Holds(some, partition) {
				ruledOut[transform.String()]++
			}
		}
	})
	for _, name := range []string{"identity", "bucket[3]", "truncate[2]", "year", "month", "day", "hour"} {
		require.Greater(t, ruledOut[name], 50, name)
	}
}

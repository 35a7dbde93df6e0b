package read_test

import (
	"flag"
	"testing"

	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var plant = flag.Bool("model.planted", false, "build the model's test again with faults in the code, and check that it finds each")

// The faults' files are under internal.
var faults = []testkit.Fault{
	{"a bound is taken to be exclusive", "format/predicate/facts.go",
		"kind.Compare(f.Lower, v) <= 0", "kind.Compare(f.Lower, v) <= 0 && !(FAULT && kind.Compare(f.Lower, v) == 0)"},
	{"a column that is half null is taken to be all null", "format/predicate/facts.go",
		"max(nulls, 0)+max(nans, 0) == values", "(max(nulls, 0)+max(nans, 0) == values || FAULT && 2*nulls == values)"},
	{"a bloom filter is asked for one zero", "format/predicate/leaf.go",
		"if l.Kind != Floating {", "if l.Kind != Floating || FAULT {"},
	{"a row group is taken to have no NaN", "read/parquet/prune.go",
		"predicate.Counted(s.values, s.nulls, -1)", "predicate.Counted(s.values, s.nulls, map[bool]int64{false: -1}[FAULT])"},
	{"a bound keeps the file's unit", "read/parquet/prune.go",
		"converted, err := t.field.ConvertOne(t.leaf.node.stored(), stored)",
		"converted, err := t.field.ConvertOne(t.leaf.node.stored(), stored);" +
			"if FAULT && t.leaf.node.stored().Unit > 0 { converted = stored }"},
	{"a page is judged by the one before it", "read/parquet/index.go",
		".pageOf(start)]", ".pageOf(start-map[bool]int64{true: min(start, 1)}[FAULT])]"},
	{"a default is taken to be there under a null struct", "read/parquet/prune.go",
		"facts.NoNulls && parent.def == 0", "facts.NoNulls && (parent.def == 0 || FAULT)"},
	{"an equality delete reaches the rows of its own commit", "format/iceberg/plan/deletes.go",
		"x.global.equalities.since(f.sequence+1,", "x.global.equalities.since(f.sequence+map[bool]int64{false: 1}[FAULT],"},
	{"a position delete misses the rows of its own commit", "format/iceberg/plan/deletes.go",
		"case d.sequence < f.sequence:", "case d.sequence < f.sequence, FAULT && d.sequence == f.sequence:"},
	{"an equality delete of null is pruned", "format/predicate/facts.go",
		"if !f.NoNulls && !other.NoNulls ||", "if !f.NoNulls && !other.NoNulls && !FAULT ||"},
	{"a null equals an empty string", "read/equalities.go",
		"case v.IsNull(row):", "case v.IsNull(row), FAULT && len(v.At(row)) == 0:"},
	{"positions count from the row group", "read/split.go",
		"strike(r.kept, b.first)", "strike(r.kept, map[bool]int64{false: b.first}[FAULT])"},
	{"only one position delete file is applied", "read/deletes.go",
		"deleted != nil {", "deleted != nil && !(FAULT && len(all.positions) > 0) {"},
}

func TestModelFindsPlantedFaults(t *testing.T) {
	if !*plant {
		t.Skip("it needs -model.planted, since it builds a program")
	}
	testkit.RequireFound(t, "..", faults, "RowsOfTheModel", 4000)
}

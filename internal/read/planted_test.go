package read_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var plant = flag.Bool("model.planted", false, "build the model's test again with faults in the code, and check that it finds each")

// faults each replace one piece of a file under internal. FAULT is true where that fault is chosen.
var faults = []struct{ name, file, sound, faulty string }{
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
	program := filepath.Join(t.TempDir(), "planted.test")
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-overlay", plantFaults(t), "-o", program) //nolint:gosec // ours
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	run := func(fault, tables string) (string, error) {
		test := exec.CommandContext(t.Context(), program, "-test.run", "RowsOfTheModel", "-model.tables", tables) //nolint:gosec // ours
		test.Env = append(os.Environ(), "PLANTED_FAULT="+fault)
		output, err := test.CombinedOutput()
		return string(output), err
	}
	sound, err := run("", "40")
	require.NoError(t, err, "with no fault chosen: %s", sound)
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			output, err := run(fault.name, "4000")
			require.Error(t, err, "it was not found")
			require.Contains(t, output, "wrong rows")
			t.Logf("found at %s", regexp.MustCompile(`seed \d+`).FindString(output))
		})
	}
}

// plantFaults returns an overlay for the go command, which leaves the files themselves as they are.
func plantFaults(t *testing.T) string {
	const chooser = `; import "os"; var planted = os.Getenv("PLANTED_FAULT")`
	sources := map[string]string{}
	for _, fault := range faults {
		path, err := filepath.Abs(filepath.Join("..", fault.file))
		require.NoError(t, err)
		if sources[path] == "" {
			content, err := os.ReadFile(path) //nolint:gosec // ours
			require.NoError(t, err)
			sources[path] = string(content)
		}
		require.Equal(t, 1, strings.Count(sources[path], fault.sound), "the place of %q in %s", fault.name, fault.file)
		faulty := strings.ReplaceAll(fault.faulty, "FAULT", fmt.Sprintf("(planted == %q)", fault.name))
		sources[path] = strings.Replace(sources[path], fault.sound, faulty, 1)
		dir := filepath.Dir(path)
		sources[filepath.Join(dir, "planted.go")] = "package " + filepath.Base(dir) + chooser
	}
	dir, replaced := t.TempDir(), map[string]string{}
	for path, source := range sources {
		replaced[path] = filepath.Join(dir, fmt.Sprint(len(replaced), ".go"))
		require.NoError(t, writeLocal(replaced[path], []byte(source)))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replaced})
	require.NoError(t, err)
	require.NoError(t, writeLocal(filepath.Join(dir, "overlay.json"), overlay))
	return filepath.Join(dir, "overlay.json")
}

package testkit

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Fault replaces one piece of a file. In Faulty, FAULT is true where this fault is chosen.
type Fault = struct{ Name, File, Sound, Faulty string }

// RequireFound builds the calling package's tests with faults in the files under root, and checks that its test of the model
// passes with none chosen, and finds wrong rows within some tables with each.
func RequireFound(t *testing.T, root string, faults []Fault, modelTest string, within int) {
	program := filepath.Join(t.TempDir(), "planted.test")
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-overlay", plantFaults(t, root, faults), "-o", program)
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	run := func(fault, tables string) (string, error) {
		test := exec.CommandContext(t.Context(), program, "-test.run", modelTest, "-model.tables", tables)
		test.Env = append(os.Environ(), "PLANTED_FAULT="+fault)
		output, err := test.CombinedOutput()
		return string(output), err
	}
	sound, err := run("", "40")
	require.NoError(t, err, "with no fault chosen: %s", sound)
	for _, fault := range faults {
		t.Run(fault.Name, func(t *testing.T) {
			output, err := run(fault.Name, fmt.Sprint(within))
			require.Error(t, err, "it was not found")
			require.Contains(t, output, "wrong rows")
			t.Logf("found at %s", regexp.MustCompile(`seed \d+`).FindString(output))
		})
	}
}

// plantFaults returns an overlay for the go command, which leaves the files themselves as they are.
func plantFaults(t *testing.T, root string, faults []Fault) string {
	const chooser = `; import "os"; var planted = os.Getenv("PLANTED_FAULT")`
	sources := map[string]string{}
	for _, fault := range faults {
		path, err := filepath.Abs(filepath.Join(root, fault.File))
		require.NoError(t, err)
		if sources[path] == "" {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			sources[path] = string(content)
		}
		require.Equal(t, 1, strings.Count(sources[path], fault.Sound), "the place of %q in %s", fault.Name, fault.File)
		faulty := strings.ReplaceAll(fault.Faulty, "FAULT", fmt.Sprintf("(planted == %q)", fault.Name))
		sources[path] = strings.Replace(sources[path], fault.Sound, faulty, 1)
		dir := filepath.Dir(path)
		sources[filepath.Join(dir, "planted.go")] = "package " + filepath.Base(dir) + chooser
	}
	dir, replaced := t.TempDir(), map[string]string{}
	for path, source := range sources {
		replaced[path] = filepath.Join(dir, fmt.Sprint(len(replaced), ".go"))
		require.NoError(t, WriteLocal(replaced[path], []byte(source)))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replaced})
	require.NoError(t, err)
	require.NoError(t, WriteLocal(filepath.Join(dir, "overlay.json"), overlay))
	return filepath.Join(dir, "overlay.json")
}

// WriteLocal writes a file, and makes its folder if need be.
func WriteLocal(location string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(location), 0o700); err != nil {
		return err
	}
	return os.WriteFile(location, content, 0o600)
}

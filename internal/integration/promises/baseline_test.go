package promises_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	record = flag.Bool("record", false, "bring the baselines up to date, unless that takes a break with no upgrade step")
	root   = flag.String("root", "../../..", "the checkout whose Go API and changelog are read")
)

// A baseline is a sorted text file with one promise on each line. A line is a name, or a name, a colon and a fact about it.
// A line that is gone is a break, and a line that is new is an addition.
type baseline struct{ file, changelog string }

func requireRecorded(t *testing.T, file string, current []string) {
	require.NoError(t, baseline{file, filepath.Join(*root, "CHANGELOG.md")}.check(current, *record))
}

func (b baseline) check(current []string, record bool) error {
	released, err := readLines(b.file)
	if err != nil {
		return err
	}
	changelog, err := readLines(b.changelog)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if broken := unexplained(breaks(released, current), current, upgradeNames(changelog)); len(broken) > 0 {
		return fmt.Errorf("these were released, and no longer hold; restore them, or give each name in backticks, with its step, "+
			"under \"### Upgrade\" in the first release of CHANGELOG.md:\n%s", strings.Join(broken, "\n"))
	}
	current = slices.Compact(slices.Sorted(slices.Values(current)))
	if record {
		return os.WriteFile(b.file, []byte(strings.Join(current, "\n")+"\n"), 0o600)
	}
	if changed := slices.Concat(without(current, released), without(released, current)); len(changed) > 0 {
		return fmt.Errorf("these changes are allowed, and not yet recorded; run: go -C internal/integration test ./promises -record\n%s",
			strings.Join(changed, "\n"))
	}
	return nil
}

func readLines(file string) ([]string, error) {
	text, err := os.ReadFile(file)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }), err
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// stronger turns a fact into another that allows all that it does.
var stronger = strings.NewReplacer(": pointer method ", ": method ", ": promoted field ", ": field ")

func breaks(released, current []string) []string {
	return slices.DeleteFunc(without(released, current), func(line string) bool { return slices.Contains(current, stronger.Replace(line)) })
}

func nameOf(line string) string {
	name, _, _ := strings.Cut(line, ": ")
	return name
}

// unexplained leaves out the breaks whose names have a step. The step of a package or a type that is gone covers all that was in it.
func unexplained(broken, current, steps []string) []string {
	wasRemoved := func(name string) bool {
		named := func(line string) bool { return strings.HasPrefix(line, name+": ") }
		return slices.ContainsFunc(broken, named) && !slices.ContainsFunc(current, named)
	}
	return slices.DeleteFunc(slices.Clone(broken), func(line string) bool {
		return slices.ContainsFunc(steps, func(step string) bool {
			return step == nameOf(line) || strings.HasPrefix(line, step+".") && wasRemoved(step)
		})
	})
}

var (
	heading    = regexp.MustCompile(`^(#+) +(.*)`)
	backticked = regexp.MustCompile("`([^`]+)`")
)

// upgradeNames returns what stands in backticks under an "Upgrade" heading of the first release, which is the newest.
// A release has a heading of level 2. The step of an older release excuses no new break.
func upgradeNames(changelog []string) (names []string) {
	releases, upgradeLevel, fenced := 0, 0, false
	for _, line := range changelog {
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			fenced = !fenced
		}
		if fenced {
			continue
		}
		if match := heading.FindStringSubmatch(line); match != nil {
			level := len(match[1])
			if level == 2 {
				releases++
			}
			if level <= upgradeLevel {
				upgradeLevel = 0
			}
			if upgradeLevel == 0 && strings.HasPrefix(match[2], "Upgrade") {
				upgradeLevel = level
			}
		}
		if releases == 1 && upgradeLevel > 0 {
			for _, quoted := range backticked.FindAllStringSubmatch(line, -1) {
				names = append(names, quoted[1])
			}
		}
	}
	return names
}

func newBaseline(t *testing.T, released []string, changelog string) baseline {
	b := baseline{filepath.Join(t.TempDir(), "baseline.txt"), filepath.Join(t.TempDir(), "CHANGELOG.md")}
	require.NoError(t, os.WriteFile(b.file, []byte(strings.Join(released, "\n")), 0o600))
	if changelog != "" {
		require.NoError(t, os.WriteFile(b.changelog, []byte(changelog), 0o600))
	}
	return b
}

func TestBreakIsRecordedOnlyWithItsUpgradeStep(t *testing.T) {
	for _, gone := range []string{"catalog.Open: func()", "hive.metastore.uris", "GET /v1/{prefix}/namespaces"} {
		for changelog, taken := range map[string]bool{
			"": false,
			"# Changelog\n## Next\n### Upgrade\n- Replace `NAME`.":              true,
			"## Next\n### Upgrade steps\n#### Keys\n- `other` and `NAME`":       true,
			"## Next\n### Upgrade\n```sh\n# a comment\n```\n- `NAME`":           true,
			"## Next\n### Upgrade\n- NAME, `NAME2` and `catalog` and `hive`":    false,
			"## Next\n### New\n- `NAME`":                                        false,
			"## Next\n### Upgrade\n- Nothing.\n### Fixed\n- `NAME`":             false,
			"## Next\n### New\n- Much.\n## Before\n### Upgrade\n- Drop `NAME`.": false,
		} {
			released, current := []string{"kept", gone}, []string{"kept"}
			b := newBaseline(t, released, strings.ReplaceAll(changelog, "NAME", nameOf(gone)))
			require.ErrorContains(t, b.check(current, false), gone, "no change passes unrecorded")
			err := b.check(current, true)
			recorded, readErr := readLines(b.file)
			require.NoError(t, readErr)
			if !taken {
				require.ErrorContains(t, err, "no longer hold", changelog)
				require.Equal(t, released, recorded)
				continue
			}
			require.NoError(t, err, changelog)
			require.Equal(t, current, recorded)
			require.NoError(t, b.check(current, false))
		}
	}
}

func TestStepOfATypeCoversItsMembersOnlyIfTheTypeIsGone(t *testing.T) {
	released := []string{"p.T: type struct", "p.T.A: field int", "p.Two: type int"}
	const changelog = "## Next\n### Upgrade\n- `p.T`"
	require.NoError(t, newBaseline(t, released, changelog).check([]string{"p.Two: type int"}, true))
	require.ErrorContains(t, newBaseline(t, released, changelog).check([]string{"p.T: type struct", "p.Two: type int"}, true), "p.T.A")
	require.ErrorContains(t, newBaseline(t, released, changelog).check(nil, true), "p.Two")
}

func TestAdditionMustBeRecorded(t *testing.T) {
	b := newBaseline(t, []string{"old"}, "")
	require.ErrorContains(t, b.check([]string{"old", "new"}, false), "-record\nnew")
	require.NoError(t, b.check([]string{"old", "new"}, true))
	require.NoError(t, b.check([]string{"old", "new"}, false))
}

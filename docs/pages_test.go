// These tests hold the manual to the code: its Go compiles, its statements validate and its links lead somewhere.
package docs_test

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const readme = "../README.md"

func pages(t *testing.T) map[string]string {
	names, err := filepath.Glob("*.md")
	require.NoError(t, err)
	texts := map[string]string{}
	for _, name := range append(names, readme) {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		texts[name] = string(text)
	}
	return texts
}

type block struct {
	page string
	line int
	text string
}

func blocks(t *testing.T, language string) (found []block) {
	fenced := regexp.MustCompile("(?ms)^```" + language + "\n(.*?)^```")
	for page, text := range pages(t) {
		for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
			found = append(found, block{page, strings.Count(text[:at[2]], "\n") + 1, text[at[2]:at[3]]})
		}
	}
	require.NotEmpty(t, found)
	return found
}

func TestLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	all := pages(t)
	for page, text := range all {
		if page != readme {
			require.Contains(t, all[readme], "(docs/"+page+")", "the README lists every page")
		}
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := page
			if match[1] != "" {
				target = path.Join(path.Dir(page), match[1])
			}
			content, err := os.ReadFile(target)
			require.NoError(t, err, page)
			if match[2] != "" {
				require.Contains(t, anchors(string(content)), match[2], "%s links to %s", page, target)
			}
		}
	}
}

// anchors names a page's headings as GitHub does.
func anchors(text string) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(text, -1) {
		names = append(names, regexp.MustCompile(`[^\w-]`).ReplaceAllString(strings.ReplaceAll(strings.ToLower(heading[1]), " ", "-"), ""))
	}
	return names
}

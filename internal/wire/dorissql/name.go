package dorissql

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// A level is in backticks or double quotes, inside which that quote is doubled, or else it is bare.
var level = regexp.MustCompile("^\\s*(?:`((?:[^`]|``)+)`|\"((?:[^\"]|\"\")+)\"|([^\\s.`\"']+))\\s*")

// SplitName returns the levels of a dotted name.
func SplitName(name string) (levels []string, _ error) {
	for rest := name; ; rest = rest[1:] {
		match := level.FindStringSubmatch(rest)
		if match != nil {
			levels, rest = append(levels, strings.ReplaceAll(match[1], "``", "`")+strings.ReplaceAll(match[2], `""`, `"`)+match[3]), rest[len(match[0]):]
			if rest == "" {
				return levels, nil
			}
		}
		if match == nil || rest[0] != '.' {
			return nil, fmt.Errorf("it is malformed at character %d; put a level that holds a dot, a space or a quote in backticks or double quotes",
				utf8.RuneCountInString(name[:len(name)-len(rest)])+1)
		}
	}
}

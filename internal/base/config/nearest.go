package config

import (
	"fmt"
	"slices"
	"strings"
)

// Nearest returns the declared key that name is most likely a misspelling of, or "".
func Nearest(name string) string {
	if slices.ContainsFunc(groups, func(g *Group) bool { return g.knows(name) }) {
		return ""
	}
	best, bestDistance := "", min(len(name)/4, 3)+2
	for _, g := range groups {
		for _, d := range g.keys {
			for _, known := range d.names() {
				if d.prefix {
					_, rest, _ := strings.Cut(name, ".")
					known += rest
				}
				if n := distance(name, known, bestDistance); n < bestDistance {
					best, bestDistance = known, n
				}
			}
		}
	}
	return best
}

// Explain adds to err the keys of the block that look misspelt, since one of them is often its cause.
func (b *Properties) Explain(err error) error {
	for _, name := range b.Unused() {
		if near := Nearest(name); near != "" {
			err = fmt.Errorf("%w; the key %q is not known: did you mean %s?", err, name, near)
		}
	}
	return err
}

// distance is the Levenshtein distance without regard to case, or limit if it is plainly no less.
func distance(a, b string, limit int) int {
	if len(a)-len(b) >= limit || len(b)-len(a) >= limit {
		return limit
	}
	a, b = strings.ToLower(a), strings.ToLower(b)
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

package limit

import (
	"bytes"
	"strconv"
)

// Depth is a limit on nesting. The zero Depth allows anything.
type Depth struct {
	Levels  int
	Setting string // that raises it, if any does
}

// Check refuses a number of levels if they are too many.
func (d Depth) Check(levels int) error {
	if d.Levels > 0 && levels > d.Levels {
		return exceeded("it is nested more deeply than", strconv.Itoa(d.Levels)+" levels", d.Setting)
	}
	return nil
}

// CheckJSON comes before parsing. The parsers of schemas read each level's text again, so their time grows with
// the depth times the length.
func (d Depth) CheckJSON(text []byte) error {
	if d.Levels == 0 || bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) <= d.Levels {
		return nil
	}
	return d.Check(Nesting(text))
}

// Nesting is how deeply a JSON text's objects and arrays nest. It does not check the syntax.
func Nesting(text []byte) (deepest int) {
	for at, depth := 0, 0; at < len(text); at++ {
		switch text[at] {
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
		case '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		}
	}
	return deepest
}

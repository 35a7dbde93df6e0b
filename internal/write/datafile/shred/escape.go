package shred

import (
	"fmt"
	"strings"
	"unicode"
)

// Escape gives the name that Java stores for a field. Engines take a dot in a name for a step down, and PyIceberg looks for this name.
func Escape(name string) string {
	var b strings.Builder
	for i, r := range name {
		switch {
		case r == '_', unicode.IsLetter(r), unicode.IsDigit(r) && i > 0:
			b.WriteRune(r)
		case unicode.IsDigit(r):
			b.WriteString("_" + string(r))
		default:
			fmt.Fprintf(&b, "_x%X", r)
		}
	}
	return b.String()
}

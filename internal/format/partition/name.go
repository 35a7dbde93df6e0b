// Package partition names and filters the partitions of the formats that keep their values as text, as Hive does.
package partition

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/lakedial/lakedial/catalog/lake"
)

// Null is how Hive stores null, and the empty string.
const Null = "__HIVE_DEFAULT_PARTITION__"

var (
	// A URL's rules would be wrong here: spaces, plus signs and other alphabets stay as they are.
	mustEscape = regexp.MustCompile(`[\x00-\x1f\x7f"#%'*/:=?\\{\[\]^]`)
	anEscape   = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
)

// Escape spells a key or a value as Hive does in a folder's name.
func Escape(text string) string {
	return mustEscape.ReplaceAllStringFunc(text, func(s string) string { return fmt.Sprintf("%%%02X", s[0]) })
}

// Unescape undoes Escape, and leaves alone a "%" that starts no escape.
func Unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	return anEscape.ReplaceAllStringFunc(text, func(s string) string {
		code, _ := strconv.ParseUint(s[1:], 16, 8) // the pattern has checked it
		return string(rune(code))
	})
}

// Name is the path that Hive gives these values, with the keys in their own case.
func Name(values []lake.PartitionValue) string {
	segments := make([]string, len(values))
	for i, v := range values {
		segments[i] = Escape(v.Key) + "=" + Escape(cmp.Or(v.Value, Null))
	}
	return strings.Join(segments, "/")
}

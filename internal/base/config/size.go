package config

import (
	"regexp"
	"strconv"
	"strings"
)

var sizePattern = regexp.MustCompile(`^(\d+) *(?:([KMGTP]?)B)?$`)

// ParseSize reads a number of bytes, such as 4096 or 512MB. As in Doris, a KB is 1,024.
func ParseSize(text string) (int64, error) {
	match := sizePattern.FindStringSubmatch(strings.ToUpper(text))
	if match == nil {
		return 0, ErrMalformed
	}
	n, err := strconv.ParseInt(match[1], 10, 64)
	if err != nil {
		return 0, ErrMalformed
	}
	shift := 10 * strings.Index(" KMGTP", match[2])
	return min(n, (1<<56)>>shift) << shift, nil
}

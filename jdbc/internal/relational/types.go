package relational

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
)

var (
	types     = iceberg.PrimitiveTypes
	arguments = regexp.MustCompile(`(?s)\(.*\)`)
)

// split gives a type's words in lower case, and the numbers in its brackets: "numeric", 9 and 2 for NUMERIC(9, 2).
func split(text string) (name string, numbers []int) {
	for argument := range strings.SplitSeq(strings.Trim(arguments.FindString(text), "()"), ",") {
		if n, err := strconv.Atoi(strings.TrimSpace(argument)); err == nil {
			numbers = append(numbers, n)
		}
	}
	return strings.Join(strings.Fields(strings.ToLower(arguments.ReplaceAllString(text, " "))), " "), numbers
}

// decimal gives nil if Iceberg's cannot hold every value, as when there is no precision.
func decimal(numbers []int) iceberg.Type {
	const maxPrecision = 38
	numbers = append(numbers, 0, 0)
	if precision, scale := numbers[0], numbers[1]; precision > 0 && precision <= maxPrecision && scale >= 0 && scale <= precision {
		return iceberg.DecimalTypeOf(precision, scale)
	}
	return nil
}

// byName turns lists of names, separated by commas, into a table.
func byName(names map[iceberg.Type]string) map[string]iceberg.Type {
	table := map[string]iceberg.Type{}
	for t, list := range names {
		for name := range strings.SplitSeq(list, ", ") {
			table[name] = t
		}
	}
	return table
}

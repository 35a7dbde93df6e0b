package lake

import (
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/wire/sqlfilter"
)

// ParseFilter reads the WHERE clause of SQL, with or without that word:
//
//	status IN ('paid', 'sent') AND total >= 9.99 AND placed BETWEEN '2024-01-01' AND '2024-01-31 12:00+02:00'
//
// It takes comparisons of a column with a value, AND, OR, NOT, IN, BETWEEN, LIKE 'prefix%', IS NULL, IS NAN, IS TRUE, IS FALSE,
// IS DISTINCT FROM, and a boolean column alone. Text goes in single quotes, and a name that needs them in double quotes or
// backticks. A dot leads to a struct's field. Values may be marked as DATE, TIME, TIMESTAMP or UUID '...', or as bytes by X'...',
// but plain text will do for the first four. A time with no offset is in UTC.
//
// A number keeps its exact value, so "n < 1.5" is true of the int 1, and "price = 1.005" of no price in cents.
// Compared with a float or a double, it stands for the one that prints as it, if any does.
//
// An error matches [iceberg.ErrInvalidArgument], and gives the line and the column. The names are not looked up until a scan.
func ParseFilter(where string) (iceberg.BooleanExpression, error) { return sqlfilter.Parse(where) }

package sqlfilter

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Number is Digits times ten to the power of Exponent. Equal numbers are equal Numbers.
type Number struct {
	Negative bool
	// Digits is "0", or has no zero at either end.
	Digits   string
	Exponent int
}

// longestNumber bounds a number's digits and its exponent. The exact digits of any double fit.
const longestNumber = 1100

var numberForm = regexp.MustCompile(`^([+-]?)(\d*)\.?(\d*)(?:[eE]([+-]?\d+))?$`)

// ParseNumber reads decimal digits, with any sign, point and exponent.
func ParseNumber(text string) (Number, error) {
	m := numberForm.FindStringSubmatch(text)
	if m == nil || m[2]+m[3] == "" {
		return Number{}, errors.New("it is not a number")
	}
	exponent := 0
	if m[4] != "" {
		exponent, _ = strconv.Atoi(m[4]) // one that overflows comes back as the nearest int, and is refused below
	}
	if len(text) > longestNumber || exponent > longestNumber || exponent < -longestNumber {
		return Number{}, errors.New("the number is out of the range of every type")
	}
	all := strings.TrimLeft(m[2]+m[3], "0")
	digits := strings.TrimRight(all, "0")
	if digits == "" {
		return Number{Digits: "0"}, nil
	}
	return Number{Negative: m[1] == "-", Digits: digits, Exponent: exponent - len(m[3]) + len(all) - len(digits)}, nil
}

// Rat returns the number's exact value.
func (n Number) Rat() *big.Rat {
	r, _ := new(big.Rat).SetString(n.Digits + "e" + strconv.Itoa(n.Exponent))
	if n.Negative {
		r.Neg(r)
	}
	return r
}

// Names reports whether a float of so many bits prints as the number: at its shortest, or to as many digits as the number has.
func (n Number) Names(f float64, bits int) bool {
	for _, precision := range []int{-1, len(n.Digits) - 1} {
		if printed, err := ParseNumber(strconv.FormatFloat(f, 'e', precision, bits)); err == nil && printed == n {
			return true
		}
	}
	return false
}

const clockForm = `(\d\d?:\d\d)(:\d\d(?:\.\d{1,9})?)?`

var (
	timeForm      = regexp.MustCompile(`^` + clockForm + `$`)
	timestampForm = regexp.MustCompile(`(?i)^(\d{4}-\d\d?-\d\d?)(?:[ T]` + clockForm + ` ?(?:Z|UTC|([+-]\d\d)(?::?(\d\d))?)?)?$`)
)

// ParseTime reads a time of day, and returns how long after midnight it is.
func ParseTime(text string) (time.Duration, error) {
	if !timeForm.MatchString(strings.TrimSpace(text)) {
		return 0, errors.New("write a time as 13:45:00, with up to nine decimals and no zone")
	}
	instant, err := ParseTimestamp("1970-01-01 " + strings.TrimSpace(text))
	return time.Duration(instant.UnixNano()), err
}

// ParseTimestamp reads a date, which may be followed by a time and then by an offset. With no offset it is in UTC.
func ParseTimestamp(text string) (time.Time, error) {
	m := timestampForm.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return time.Time{}, errors.New("write a date as 2024-01-31, and a timestamp as 2024-01-31 13:45:00, " +
			"with up to nine decimals and any offset such as Z or +02:00")
	}
	for i, usual := range []string{2: "00:00", 3: ":00", 4: "+00", 5: "00"} {
		if m[i] == "" {
			m[i] = usual
		}
	}
	instant, err := time.Parse("2006-1-2 15:04:05 -0700", m[1]+" "+m[2]+m[3]+" "+m[4]+m[5])
	if err != nil {
		return time.Time{}, errors.New("there is no such date or time")
	}
	return instant, nil
}

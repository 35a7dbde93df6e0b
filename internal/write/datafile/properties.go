package datafile

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// properties reads a table's, and keeps the first that is malformed.
type properties struct {
	all iceberg.Properties
	// deletes puts the keys under write.delete before those under write.
	deletes bool
	err     error
}

// find returns the key that is in force, and its value in lower case.
func (p *properties) find(key string) (_, value string) {
	if rest, found := strings.CutPrefix(key, "write."); found && p.deletes && p.all["write.delete."+rest] != "" {
		key = "write.delete." + rest
	}
	return key, strings.ToLower(strings.TrimSpace(p.all[key]))
}

func (p *properties) refuse(key, accepted string) {
	p.err = cmp.Or(p.err,
		errs.Errorf(iceberg.ErrInvalidArgument, "the table's property %s is %q, and must be %s", key, p.all[key], accepted))
}

func (p *properties) number(key string, unset, least, most int) int {
	key, text := p.find(key)
	if text == "" {
		return unset
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		p.refuse(key, "a whole number from "+strconv.Itoa(least)+" to "+strconv.Itoa(most))
	}
	return n
}

func (p *properties) fraction(key string, unset float64) float64 {
	key, text := p.find(key)
	if text == "" {
		return unset
	}
	v, err := strconv.ParseFloat(text, 64)
	if within := v > 0 && v < 1; err != nil || !within {
		p.refuse(key, "a number between 0 and 1")
	}
	return v
}

// flag takes anything but true for false, as Java does.
func (p *properties) flag(key string, unset bool) bool {
	_, text := p.find(key)
	return text == "true" || text == "" && unset
}

func choose[T any](p *properties, key, unset string, choices map[string]T) T {
	key, text := p.find(key)
	choice, found := choices[cmp.Or(text, unset)]
	if !found {
		p.refuse(key, "one of "+strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
	}
	return choice
}

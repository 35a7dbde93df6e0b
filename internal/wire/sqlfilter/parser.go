// Package sqlfilter reads the WHERE clause of SQL as an iceberg-go expression.
//
// It knows no schema. So each literal keeps the exact value that was written, for package predicate to compare with a column's.
//
//	filter    = [WHERE] or [";"]
//	or        = and {OR and}
//	and       = not {AND not}
//	not       = NOT not | "(" or ")" [IS [NOT] (TRUE | FALSE)] | operand [test]
//	test      = comparison operand | IS [NOT] (NULL | NAN | TRUE | FALSE | DISTINCT FROM operand)
//	          | [NOT] (IN "(" operand {"," operand} ")" | BETWEEN operand AND operand | LIKE text [ESCAPE text])
//	operand   = name {"." name} | literal | "(" operand ")"
package sqlfilter

import (
	"errors"
	"fmt"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// deepest bounds the nesting of parentheses and NOTs.
const deepest = 100

// Parse reads a filter. An error matches [iceberg.ErrInvalidArgument], and for SQL that no filter can express, also
// [errors.ErrUnsupported].
func Parse(text string) (iceberg.BooleanExpression, error) {
	const byteOrderMark = "\uFEFF"
	p := &parser{source: source(strings.TrimPrefix(text, byteOrderMark))}
	var err error
	if p.rest, err = p.tokens(); err != nil {
		return nil, err
	}
	p.take("WHERE")
	if p.peek(0).kind == end {
		return nil, p.errorAt(p.peek(0).at, "the filter is empty; write TRUE for every row")
	}
	c, err := p.or()
	if err != nil {
		return nil, err
	}
	p.take(";")
	if p.peek(0).kind != end {
		return nil, p.unexpected("AND, OR or the end of the filter")
	}
	return c.value, nil
}

type parser struct {
	source
	rest  []token // never empty, since the last is not taken
	depth int
}

func (p *parser) peek(ahead int) token { return p.rest[min(ahead, len(p.rest)-1)] }

func (p *parser) next() token {
	t := p.rest[0]
	if t.kind != end {
		p.rest = p.rest[1:]
	}
	return t
}

// is takes a symbol, or a keyword in upper case.
func (t token) is(text string) bool {
	return (t.kind == word || t.kind == symbol) && len(t.text) == len(text) && strings.EqualFold(t.text, text)
}

// take passes over some keywords or symbols if all of them come next.
func (p *parser) take(texts ...string) bool {
	for i, text := range texts {
		if !p.peek(i).is(text) {
			return false
		}
	}
	p.rest = p.rest[len(texts):]
	return true
}

// hints say what to write in place of what people bring from other languages.
var hints = map[string]string{
	"&&": "write AND", "||": "write OR", "!": "write NOT", "<=>": "write IS NOT DISTINCT FROM",
	"::": "casts are not supported, and a literal needs none",
	"-":  `arithmetic is not supported; write ' around a date, and " around a name that has a hyphen`,
	"+":  noArithmetic, "*": noArithmetic, "/": noArithmetic, "%": noArithmetic,
}

const noArithmetic = "arithmetic is not supported"

func (p *parser) unexpected(wanted string) error {
	t := p.peek(0)
	found := fmt.Sprintf("%.40q", t.text)
	switch {
	case t.kind == end:
		found = "the end of the filter"
	case t.kind == symbol && hints[t.text] != "":
		found += "; " + hints[t.text]
	}
	return p.errorAt(t.at, "expected %s, and found %s", wanted, found)
}

func (p *parser) unsupported(at int, format string, args ...any) error {
	return errs.Tag(errors.ErrUnsupported, p.errorAt(at, format, args...))
}

// descend is undone by a decrement of p.depth.
func (p *parser) descend() error {
	p.depth++
	if p.depth > deepest {
		return p.errorAt(p.peek(0).at, "the filter is nested more than %d deep", deepest)
	}
	return nil
}

func (p *parser) or() (condition, error)  { return p.chain("OR", or, p.and) }
func (p *parser) and() (condition, error) { return p.chain("AND", and, p.not) }

func (p *parser) chain(keyword string, join func(a, b condition) condition, part func() (condition, error)) (condition, error) {
	var parts []condition
	for more := true; more; more = p.take(keyword) {
		c, err := part()
		if err != nil {
			return condition{}, err
		}
		parts = append(parts, c)
	}
	return balanced(join, parts), nil
}

func (p *parser) not() (condition, error) {
	negated := p.peek(0).is("NOT")
	if !negated && (!p.peek(0).is("(") || p.atOperand()) {
		return p.predicate()
	}
	if err := p.descend(); err != nil {
		return condition{}, err
	}
	defer func() { p.depth-- }()
	p.next()
	if !negated {
		return p.group()
	}
	c, err := p.not()
	if err != nil {
		return condition{}, err
	}
	return c.not(), nil
}

// atOperand tells "(a) = 1" from "(a = 1)".
func (p *parser) atOperand() bool {
	open := 0
	for open <= deepest && p.peek(open).is("(") {
		open++
	}
	inside := open
	inOperand := func(t token) bool {
		return t.kind != end && !t.isReserved() && (t.kind != symbol || t.is(".") || t.is("+") || t.is("-"))
	}
	for inOperand(p.peek(inside)) {
		inside++
	}
	for i := range open {
		if !p.peek(inside + i).is(")") {
			return false
		}
	}
	return true
}

// group reads what follows an opening parenthesis.
func (p *parser) group() (condition, error) {
	c, err := p.or()
	if err != nil {
		return condition{}, err
	}
	if !p.take(")") {
		return condition{}, p.unexpected("AND, OR or )")
	}
	if !p.take("IS") {
		return c, nil
	}
	negated := p.take("NOT")
	switch {
	case p.take("TRUE"):
		return certain(c.isTrue).notIf(negated), nil
	case p.take("FALSE"):
		return certain(c.isFalse).notIf(negated), nil
	}
	return condition{}, p.unexpected("TRUE or FALSE")
}

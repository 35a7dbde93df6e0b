package sqlfilter

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/iceberg-go"
)

var comparisons = map[string]iceberg.Operation{
	"=": iceberg.OpEQ, "==": iceberg.OpEQ, "!=": iceberg.OpNEQ, "<>": iceberg.OpNEQ,
	"<": iceberg.OpLT, "<=": iceberg.OpLTEQ, ">": iceberg.OpGT, ">=": iceberg.OpGTEQ,
}

var otherMatches = []string{"ILIKE", "RLIKE", "REGEXP", "SIMILAR", "GLOB"}

func (p *parser) predicate() (condition, error) {
	left, err := p.operand()
	if err != nil {
		return condition{}, err
	}
	if op, ok := comparisons[p.peek(0).text]; ok && p.peek(0).kind == symbol {
		p.next()
		return p.compareWithNext(left, op)
	}
	negated := p.take("NOT")
	var c condition
	switch t := p.peek(0); {
	case p.take("IN"):
		c, err = p.in(left)
	case p.take("BETWEEN"):
		c, err = p.between(left)
	case p.take("LIKE"):
		c, err = p.like(left)
	case slices.ContainsFunc(otherMatches, t.is):
		err = p.unsupported(t.at, "%s is not supported; a filter has LIKE 'prefix%%'", strings.ToUpper(t.text))
	case negated:
		err = p.unexpected("IN, BETWEEN or LIKE")
	case p.take("IS"):
		negated = p.take("NOT")
		c, err = p.is(left)
	default:
		c, err = p.truth(left)
	}
	if err != nil {
		return condition{}, err
	}
	return c.notIf(negated), nil
}

// truth is for an operand that stands alone.
func (p *parser) truth(o operand) (condition, error) {
	switch literal := o.literal.(type) {
	case nil:
		return unlessNull(o.column, iceberg.EqualTo(o.column, true)), nil
	case iceberg.BoolLiteral:
		return always(bool(literal)), nil
	}
	return condition{}, p.unexpected("a comparison")
}

func (p *parser) compareWithNext(left operand, op iceberg.Operation) (condition, error) {
	right, err := p.operand()
	if err != nil {
		return condition{}, err
	}
	return p.compare(left, op, right)
}

func (p *parser) compare(left operand, op iceberg.Operation, right operand) (condition, error) {
	switch {
	case left.literal != nil && right.literal != nil:
		return p.compareLiterals(left, op, right)
	case right.literal != nil:
		return unlessNull(left.column, iceberg.LiteralPredicate(op, left.column, right.literal)), nil
	case left.literal != nil && (op == iceberg.OpEQ || op == iceberg.OpNEQ):
		return p.compare(right, op, left)
	case left.literal != nil:
		return p.compare(right, op.FlipLR(), left)
	case strings.EqualFold(string(right.column), "NaN"):
		return condition{}, p.errorAt(right.at, "nothing equals NaN; write IS NAN or IS NOT NAN")
	}
	return condition{}, p.unsupported(right.at, "%.40q is a column's name, and comparing two columns is not supported; write ' around text",
		string(right.column))
}

// compareLiterals is for the 1 = 1 with which programs start a filter.
func (p *parser) compareLiterals(left operand, op iceberg.Operation, right operand) (condition, error) {
	if op != iceberg.OpEQ && op != iceberg.OpNEQ || left.literal.Type().Type() != right.literal.Type().Type() {
		return condition{}, p.unsupported(left.at, `comparing these two values is not supported; write " and not ' around a name`)
	}
	// It is far more often a slip than meant.
	if _, isText := left.literal.(iceberg.StringLiteral); isText && !left.literal.Equals(right.literal) {
		return condition{}, p.errorAt(left.at, `this compares text with text; write " and not ' around a name`)
	}
	return always(left.literal.Equals(right.literal) == (op == iceberg.OpEQ)), nil
}

func (p *parser) needColumn(o operand, test string) error {
	if o.literal != nil {
		return p.errorAt(o.at, `%s needs a column before it; write " and not ' around a name`, test)
	}
	return nil
}

// is reads what follows IS and any NOT.
func (p *parser) is(left operand) (condition, error) {
	if err := p.needColumn(left, "IS"); err != nil {
		return condition{}, err
	}
	switch column := left.column; {
	case p.take("NULL"):
		return certain(iceberg.IsNull(column)), nil
	case p.take("NAN"):
		return unlessNull(column, iceberg.IsNaN(column)), nil
	case p.peek(0).is("TRUE") || p.peek(0).is("FALSE"):
		return p.sameAsNext(left)
	case p.take("DISTINCT", "FROM", "NULL"):
		return certain(iceberg.NotNull(column)), nil
	case p.take("DISTINCT", "FROM"):
		same, err := p.sameAsNext(left)
		if err != nil {
			return condition{}, err
		}
		return same.not(), nil
	}
	return condition{}, p.unexpected("NULL, NAN, TRUE, FALSE or DISTINCT FROM")
}

// sameAsNext is an equality that is false, and not unknown, of a null.
func (p *parser) sameAsNext(left operand) (condition, error) {
	equal, err := p.compareWithNext(left, iceberg.OpEQ)
	if err != nil {
		return condition{}, err
	}
	return certain(equal.isTrue), nil
}

func (p *parser) between(left operand) (condition, error) {
	from, err := p.compareWithNext(left, iceberg.OpGTEQ)
	if err != nil {
		return condition{}, err
	}
	if !p.take("AND") {
		return condition{}, p.unexpected("the AND of BETWEEN")
	}
	to, err := p.compareWithNext(left, iceberg.OpLTEQ)
	if err != nil {
		return condition{}, err
	}
	return and(from, to), nil
}

func (p *parser) in(left operand) (condition, error) {
	if !p.take("(") {
		return condition{}, p.unexpected("( after IN")
	}
	var (
		literals []iceberg.Literal
		others   []condition
	)
	for more := true; more; more = p.take(",") {
		if t := p.peek(0); t.is("NULL") {
			return condition{}, p.errorAt(t.at,
				"NULL in a list matches no row, and makes NOT IN true of none; remove it, or add OR ... IS NULL")
		}
		member, err := p.operand()
		if err != nil {
			return condition{}, err
		}
		if left.literal == nil && member.literal != nil {
			literals = append(literals, member.literal)
			continue
		}
		equal, err := p.compare(left, iceberg.OpEQ, member)
		if err != nil {
			return condition{}, err
		}
		others = append(others, equal)
	}
	if !p.take(")") {
		return condition{}, p.unexpected("a comma or )")
	}
	if left.literal != nil {
		return balanced(or, others), nil
	}
	return unlessNull(left.column, iceberg.SetPredicate(iceberg.OpIn, left.column, literals)), nil
}

func (p *parser) like(left operand) (condition, error) {
	if err := p.needColumn(left, "LIKE"); err != nil {
		return condition{}, err
	}
	if p.peek(0).kind != quotedText {
		return condition{}, p.unexpected("a pattern between ' and '")
	}
	pattern, escape := p.next(), noEscape
	if p.take("ESCAPE") {
		if t := p.peek(0); t.kind != quotedText || utf8.RuneCountInString(t.text) != 1 {
			return condition{}, p.unexpected("one character between ' and '")
		}
		escape, _ = utf8.DecodeRuneInString(p.next().text)
	}
	if escape == noEscape && strings.Contains(pattern.text, `\`) {
		return condition{}, p.errorAt(pattern.at, `engines differ on a backslash in a pattern; add ESCAPE '\', or name another character`)
	}
	prefix, open, ok := prefixOf(pattern.text, escape)
	switch {
	case !ok:
		return condition{}, p.unsupported(pattern.at, "the LIKE pattern %.40q is not supported: only a prefix is, as in 'abc%%'; "+
			`for a plain _ or %%, write \_ or \%% and add ESCAPE '\'`, pattern.text)
	case open:
		return unlessNull(left.column, iceberg.StartsWith(left.column, prefix)), nil
	}
	return unlessNull(left.column, iceberg.EqualTo(left.column, prefix)), nil
}

const noEscape rune = -1

// prefixOf takes apart a pattern of plain characters, which is open if a % ends it.
func prefixOf(pattern string, escape rune) (prefix string, open, ok bool) {
	var plain strings.Builder
	escaped := false
	for _, r := range pattern {
		switch {
		case escaped:
			plain.WriteRune(r)
			escaped = false
		case r == '%' && r != escape:
			open = true
		case open || r == '_' && r != escape:
			return "", false, false
		case r == escape:
			escaped = true
		default:
			plain.WriteRune(r)
		}
	}
	return plain.String(), open, !escaped
}

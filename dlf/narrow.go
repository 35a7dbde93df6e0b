package dlf

import (
	"maps"
	"regexp"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/backend/metastore"
)

// plainValue means the same to a metastore that matches values as text, and to one that takes them for patterns.
var plainValue = regexp.MustCompile(`^[\w-]+$`)

// leadingValues returns the values to which a condition pins the first partition keys. Only keys of text count,
// since a number or a date may be stored in more than one spelling.
func leadingValues(t *metastore.Table, condition iceberg.BooleanExpression) []string {
	pinned, _ := iceberg.VisitExpr(condition, pinning{}) // with none, everything is listed
	values := []string{}
	for _, key := range t.PartitionKeys {
		value := pinned[strings.ToLower(key.Name)]
		if !plainValue.MatchString(value) {
			break
		}
		values = append(values, value)
	}
	return values
}

// pinning finds the keys that must have one value for a condition to hold.
type pinning struct{}

type pins = map[string]string

func (pinning) VisitTrue() pins                            { return pins{} }
func (pinning) VisitFalse() pins                           { return pins{} }
func (pinning) VisitNot(pins) pins                         { return pins{} }
func (pinning) VisitOr(_, _ pins) pins                     { return pins{} }
func (pinning) VisitUnbound(iceberg.UnboundPredicate) pins { return pins{} }

func (pinning) VisitAnd(left, right pins) pins {
	maps.Copy(left, right)
	return left
}

func (pinning) VisitBound(predicate iceberg.BoundPredicate) pins {
	if p, ok := predicate.(iceberg.BoundLiteralPredicate); ok && p.Op() == iceberg.OpEQ {
		if text, ok := p.Literal().(iceberg.StringLiteral); ok {
			return pins{strings.ToLower(p.Ref().Field().Name): text.Value()}
		}
	}
	return pins{}
}

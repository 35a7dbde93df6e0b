package glue

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/format/partition"
)

const maxExpression = 2048

// expression narrows a listing on the server. It may keep more than the condition does, and never less: what
// Glue could read in another way is left out. "" keeps everything.
func expression(t *metastore.Table, condition iceberg.BooleanExpression) string {
	sql, err := iceberg.VisitExpr(condition, narrower{t.PartitionKeys})
	if err != nil {
		return ""
	}
	return sql
}

type narrower struct{ keys []metastore.Column }

func (narrower) VisitTrue() string                            { return "" }
func (narrower) VisitFalse() string                           { return "" }
func (narrower) VisitNot(string) string                       { return "" }
func (narrower) VisitUnbound(iceberg.UnboundPredicate) string { return "" }

func (narrower) VisitAnd(left, right string) string {
	if both := "(" + left + ") AND (" + right + ")"; left != "" && right != "" && len(both) <= maxExpression {
		return both
	}
	return max(left, right)
}

func (narrower) VisitOr(left, right string) string {
	if either := "(" + left + ") OR (" + right + ")"; left != "" && right != "" && len(either) <= maxExpression {
		return either
	}
	return ""
}

var (
	plainKey = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	// The docs give no way to escape a quote, nor an order for other alphabets.
	plainValue = regexp.MustCompile(`^[ -&(-\[\]-~]+$`)

	keyTypes  = []string{"string", "date", "tinyint", "smallint", "int", "bigint"}
	operators = map[iceberg.Operation]string{iceberg.OpEQ: "=", iceberg.OpLT: "<", iceberg.OpLTEQ: "<=", iceberg.OpGT: ">", iceberg.OpGTEQ: ">=", iceberg.OpIn: "IN"}
)

func (n narrower) VisitBound(p iceberg.BoundPredicate) string {
	key := n.keys[p.Ref().Field().ID-1]
	if !plainKey.MatchString(key.Name) || !slices.Contains(keyTypes, strings.ToLower(key.Type)) || operators[p.Op()] == "" {
		return ""
	}
	var values []string
	switch p := p.(type) {
	case iceberg.BoundLiteralPredicate:
		values = append(values, literal(p.Literal()))
	case iceberg.BoundSetPredicate:
		for _, member := range p.Literals().Members() {
			values = append(values, literal(member))
		}
	}
	slices.Sort(values)
	operand := strings.Join(values, ", ")
	if p.Op() == iceberg.OpIn {
		operand = "(" + operand + ")"
	}
	sql := key.Name + " " + operators[p.Op()] + " " + operand
	if (p.Op() == iceberg.OpLT || p.Op() == iceberg.OpLTEQ) && strings.EqualFold(key.Type, "string") {
		sql += " OR " + key.Name + " = '" + partition.Null + "'" // the condition puts null first, and to Glue it is text
	}
	if len(values) > 0 && values[0] != "" && len(sql) <= maxExpression {
		return sql
	}
	return ""
}

// literal returns "" for a value that cannot be written safely.
func literal(value iceberg.Literal) string {
	switch value := value.(type) {
	case iceberg.Int32Literal:
		return strconv.FormatInt(int64(value), 10)
	case iceberg.Int64Literal:
		return strconv.FormatInt(int64(value), 10)
	case iceberg.DateLiteral:
		return "'" + iceberg.Date(value).ToTime().Format("2006-01-02") + "'"
	case iceberg.StringLiteral:
		if plainValue.MatchString(string(value)) {
			return "'" + string(value) + "'"
		}
	}
	return ""
}

package hivetype

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/limit"
)

var (
	typeTokens = regexp.MustCompile("`(?:[^`]|``)*`|[<>(),:]|[^<>(),:`]+")

	primitives = map[string]iceberg.Type{
		"boolean": iceberg.PrimitiveTypes.Bool, "tinyint": iceberg.PrimitiveTypes.Int32, "smallint": iceberg.PrimitiveTypes.Int32,
		"int": iceberg.PrimitiveTypes.Int32, "integer": iceberg.PrimitiveTypes.Int32, "bigint": iceberg.PrimitiveTypes.Int64,
		"float": iceberg.PrimitiveTypes.Float32, "double": iceberg.PrimitiveTypes.Float64, "double precision": iceberg.PrimitiveTypes.Float64,
		"string": iceberg.PrimitiveTypes.String, "char": iceberg.PrimitiveTypes.String, "varchar": iceberg.PrimitiveTypes.String,
		"binary": iceberg.PrimitiveTypes.Binary, "date": iceberg.PrimitiveTypes.Date, "timestamp": iceberg.PrimitiveTypes.Timestamp,
		"timestamp_ntz": iceberg.PrimitiveTypes.Timestamp, ZonedTimestamp: iceberg.PrimitiveTypes.TimestampTz,
	}
)

// parser reads Hive's spelling of a type. It numbers nested fields from lastID on.
type parser struct {
	lastID int
	tokens []string
	broken bool
}

// parse gives the unknown type for one that Iceberg lacks, or that is malformed: one column must not hide a table.
func (p *parser) parse(text string) iceberg.Type {
	p.tokens, p.broken = nil, false
	for _, token := range typeTokens.FindAllString(text, -1) {
		if token = strings.TrimSpace(token); token != "" {
			p.tokens = append(p.tokens, token)
		}
	}
	if t := p.anyType(0); !p.broken && len(p.tokens) == 0 {
		return t
	}
	return iceberg.UnknownType{}
}

func (p *parser) next() (token string) {
	if len(p.tokens) == 0 {
		p.broken = true
		return ""
	}
	token, p.tokens = p.tokens[0], p.tokens[1:]
	return token
}

func (p *parser) accept(token string) bool {
	return len(p.tokens) > 0 && p.tokens[0] == token && p.next() != ""
}

func (p *parser) expect(token string) { p.broken = !p.accept(token) || p.broken }

func (p *parser) id() int {
	p.lastID++
	return p.lastID
}

func (p *parser) anyType(depth int) (t iceberg.Type) {
	word := strings.ToLower(strings.Join(strings.Fields(p.next()), " "))
	if p.broken = p.broken || depth > limit.HiveType.Levels; p.broken || !p.accept("<") {
		return p.primitive(word)
	}
	switch word {
	case "array":
		t = &iceberg.ListType{ElementID: p.id(), Element: p.anyType(depth + 1)}
	case "map":
		m := &iceberg.MapType{KeyID: p.id(), ValueID: p.id(), KeyType: p.anyType(depth + 1)}
		p.expect(",")
		m.ValueType, t = p.anyType(depth+1), m
	case "struct":
		t = p.structType(depth)
	default: // uniontype
		t = iceberg.UnknownType{}
		for more := true; more; more = p.accept(",") {
			p.anyType(depth + 1)
		}
	}
	p.expect(">")
	return t
}

func (p *parser) structType(depth int) iceberg.Type {
	s := &iceberg.StructType{}
	for more := len(p.tokens) > 0 && p.tokens[0] != ">"; more && !p.broken; more = p.accept(",") {
		name := p.next()
		if len(name) > 1 && name[0] == '`' {
			name = strings.ReplaceAll(name[1:len(name)-1], "``", "`")
		}
		p.expect(":")
		p.broken = p.broken || name == ""
		s.FieldList = append(s.FieldList, iceberg.NestedField{ID: p.id(), Name: name, Type: p.anyType(depth + 1)})
	}
	return s
}

func (p *parser) primitive(word string) iceberg.Type {
	numbers := [2]int{10, 0} // of a bare decimal
	if p.accept("(") {
		for i := 0; i == 0 || i == 1 && p.accept(","); i++ {
			numbers[i], _ = strconv.Atoi(p.next())
		}
		p.expect(")")
	}
	if precision, scale := numbers[0], numbers[1]; (word == "decimal" || word == "numeric") && precision > 0 && precision <= 38 && scale >= 0 && scale <= precision {
		return iceberg.DecimalTypeOf(precision, scale)
	}
	if t, ok := primitives[word]; ok {
		return t
	}
	return iceberg.UnknownType{}
}

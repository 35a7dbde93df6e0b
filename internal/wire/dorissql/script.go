package dorissql

import "strings"

// Verb is what a statement does to a catalog.
type Verb int

// The verbs.
const (
	CreateCatalog Verb = iota
	DropCatalog
	RefreshCatalog
	RenameCatalog
	SetProperties
	SetComment
)

// Statement is any one about a catalog. Of Create, it has what its verb takes.
type Statement struct {
	Create
	Verb     Verb
	Line     int
	IfExists bool
	NewName  string
}

// ParseScript reads statements that semicolons separate.
func ParseScript(sql string) (all []Statement, _ error) {
	p := newParser(sql)
	for line, counted := 1, 0; p.err == nil; {
		if p.accept(";") {
			continue
		} else if p.current.kind == end && all != nil {
			return all, nil
		}
		line, counted = line+strings.Count(p.source[counted:p.current.offset], "\n"), p.current.offset
		s := p.statement()
		if s.Line = line; p.current.kind != end && !p.is(";") {
			p.fail("a semicolon")
		}
		all = append(all, s)
	}
	return nil, p.err
}

func (p *parser) statement() (s Statement) {
	const name = "the catalog's name"
	switch {
	case p.is("CREATE"):
		s.Create = p.create()
	case p.accept("DROP"):
		p.expect("CATALOG")
		if s.IfExists = p.accept("IF"); s.IfExists {
			p.expect("EXISTS")
		}
		s.Verb, s.Name = DropCatalog, p.text(name)
	case p.accept("REFRESH"):
		p.expect("CATALOG")
		if s.Verb, s.Name = RefreshCatalog, p.text(name); p.accept("PROPERTIES") {
			s.Properties = p.properties()
		}
	case p.accept("ALTER"):
		p.expect("CATALOG")
		s.Name = p.text(name)
		p.alteration(&s)
	default:
		p.fail("CREATE, ALTER, DROP or REFRESH CATALOG")
	}
	return s
}

func (p *parser) alteration(s *Statement) {
	switch {
	case p.accept("RENAME"):
		p.accept("TO") // which Doris does not have, and most write
		s.Verb, s.NewName = RenameCatalog, p.text("the new name")
	case p.accept("SET"):
		p.expect("PROPERTIES")
		s.Verb, s.Properties = SetProperties, p.properties()
	case p.accept("MODIFY"):
		p.expect("COMMENT")
		s.Verb, s.Comment = SetComment, p.text("a comment in quotes")
	default:
		p.fail("RENAME, SET PROPERTIES or MODIFY COMMENT")
	}
}

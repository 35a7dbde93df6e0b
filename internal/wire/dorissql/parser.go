// Package dorissql parses Apache Doris's statements about catalogs, and qualified names.
package dorissql

import (
	"fmt"
	"log/slog"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lakedial/lakedial/internal/base/config"
)

// Create is a CREATE CATALOG statement.
type Create struct {
	Name, Comment string
	IfNotExists   bool
	Properties    map[string]string
}

// shownCreate has none of Create's methods.
type shownCreate Create

func (s Create) shown() shownCreate {
	s.Properties = config.Hide(s.Properties)
	return shownCreate(s)
}

// Format prints the statement with its secrets hidden.
func (s Create) Format(f fmt.State, verb rune) {
	fmt.Fprintf(f, fmt.FormatString(f, verb), s.shown())
}

// LogValue is the statement with its secrets hidden.
func (s Create) LogValue() slog.Value { return slog.AnyValue(s.shown()) }

// parser keeps its first error, and reads nothing after it.
type parser struct {
	lexer
	current token
	err     error
}

func newParser(sql string) *parser {
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), sql)
	p := &parser{lexer: lexer{source: strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)}, err: err}
	if i := strings.IndexAny(p.source, "\x00"+string(utf8.RuneError)); i >= 0 {
		p.err = p.errorAt(i, "this is not UTF-8 text; save the file as UTF-8")
	}
	p.advance()
	return p
}

// Parse reads one CREATE CATALOG.
func Parse(sql string) (Create, error) {
	p := newParser(sql)
	s := p.create()
	for p.accept(";") {
	}
	if p.current.kind != end {
		p.fail("the end: only one statement is read")
	}
	return s, p.err
}

func (p *parser) create() (s Create) {
	p.expect("CREATE")
	p.expect("CATALOG")
	if p.accept("IF") {
		s.IfNotExists = true
		p.expect("NOT")
		p.expect("EXISTS")
	}
	if p.is("PROPERTIES") {
		p.fail("the catalog's name")
	}
	s.Name = p.text("the catalog's name")
	if p.is("WITH") {
		p.fail("PROPERTIES: a resource is stored in Doris, so copy its properties here")
	}
	if p.accept("COMMENT") {
		s.Comment = p.text("a comment in quotes")
	}
	p.expect("PROPERTIES")
	s.Properties = p.properties()
	return s
}

func (p *parser) properties() map[string]string {
	properties := map[string]string{}
	p.expect("(")
	for p.err == nil && !p.accept(")") {
		at := p.current.offset
		key := p.text("a key in quotes, or )")
		p.expect("=")
		value := p.text("a value in quotes")
		if earlier, ok := properties[key]; ok && earlier != value && p.err == nil {
			p.err = p.errorAt(at, fmt.Sprintf("%q is given twice, with different values; keep one", key))
		}
		properties[key] = value
		if !p.accept(",") && !p.is(")") {
			p.fail("a comma or ); check the quotes before this, too")
		}
	}
	return properties
}

func (p *parser) advance() {
	if p.err == nil {
		p.current, p.err = p.next()
	}
}

func (p *parser) is(text string) bool {
	return p.err == nil && p.current.kind != quoted && strings.EqualFold(p.current.text, text)
}

func (p *parser) accept(text string) bool {
	if !p.is(text) {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.fail(text)
	}
}

func (p *parser) text(what string) string {
	t := p.current
	if t.kind != word && t.kind != quoted {
		p.fail(what)
	}
	p.advance()
	return t.text
}

func (p *parser) fail(expected string) {
	switch {
	case p.err != nil:
	case p.current.kind != end:
		p.err = p.errorAt(p.current.offset, "expected "+expected)
	case blank.FindString(p.source) == p.source:
		p.err = p.errorAt(p.current.offset, "the text is empty, or all comments: expected "+expected)
	default:
		p.err = p.errorAt(p.current.offset, "the text ends too soon: expected "+expected)
	}
}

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
		}
		if p.current.kind == end && all != nil {
			return all, nil
		}
		line, counted = line+strings.Count(p.source[counted:p.current.offset], "\n"), p.current.offset
		s := p.statement()
		s.Line = line
		if p.current.kind != end && !p.is(";") {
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
		if p.accept("IF") {
			s.IfExists = true
			p.expect("EXISTS")
		}
		s.Verb, s.Name = DropCatalog, p.text(name)
	case p.accept("REFRESH"):
		p.expect("CATALOG")
		s.Verb, s.Name = RefreshCatalog, p.text(name)
		if p.accept("PROPERTIES") {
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

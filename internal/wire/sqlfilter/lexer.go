package sqlfilter

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
)

type kind uint8

const (
	end kind = iota
	word
	quotedName
	quotedText
	hexBytes
	digits
	symbol
)

type token struct {
	kind kind
	text string // with its quotes undone
	at   int
}

// source is a filter's text.
type source string

// errorAt points at a byte of the source by its line and column. Columns count characters.
func (s source) errorAt(at int, format string, args ...any) error {
	before := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(s[:at]))
	line := 1 + strings.Count(before, "\n")
	column := 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	return errs.Errorf(iceberg.ErrInvalidArgument, "filter: line %d, column %d: "+format, append([]any{line, column}, args...)...)
}

// tokens ends with one of the kind end.
func (s source) tokens() (all []token, _ error) {
	for at, r := range s {
		if r == utf8.RuneError && !strings.HasPrefix(string(s[at:]), string(utf8.RuneError)) {
			return nil, s.errorAt(at, "the text is not UTF-8")
		}
	}
	for at := 0; ; {
		start, err := s.skipBlanks(at)
		if err != nil {
			return nil, err
		}
		if start == len(s) {
			return append(all, token{end, "", start}), nil
		}
		t, size, err := s.tokenAt(start)
		if err != nil {
			return nil, err
		}
		all, at = append(all, t), start+size
	}
}

// skipBlanks passes over white space and comments.
func (s source) skipBlanks(at int) (int, error) {
	for {
		rest := strings.TrimLeftFunc(string(s[at:]), unicode.IsSpace)
		at = len(s) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--"):
			at += lengthOf(rest, func(r rune) bool { return r != '\n' && r != '\r' })
		case strings.HasPrefix(rest, "/*"):
			inside, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				return 0, s.errorAt(at, "this comment has no closing */")
			}
			at += len("/*") + len(inside) + len("*/")
		default:
			return at, nil
		}
	}
}

// lengthOf measures the start of text in which every character fits.
func lengthOf(text string, fits func(rune) bool) int {
	return len(text) - len(strings.TrimLeftFunc(text, fits))
}

func inWord(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

var (
	digitsForm = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`)
	symbols    = []string{"<=>", "<=", ">=", "<>", "!=", "==", "&&", "||", "::", "=", "<", ">", "(", ")", ",", ".", ";", "+", "-", "*", "/",
		"%", "!"}
)

const typographicQuotes = "‘’‚‛“”„‟«»‹›´′″＇＂"

func (s source) tokenAt(at int) (_ token, size int, _ error) {
	rest := string(s[at:])
	first, _ := utf8.DecodeRuneInString(rest)
	switch {
	case first == '\'':
		return s.quotedAt(at, 0, quotedText)
	case first == '"' || first == '`':
		return s.quotedAt(at, 0, quotedName)
	case strings.HasPrefix(rest, "x'") || strings.HasPrefix(rest, "X'"):
		return s.quotedAt(at, 1, hexBytes)
	case strings.ContainsRune(typographicQuotes, first):
		return token{}, 0, s.errorAt(at, `%c is a typographic quote; write ' around text, and " around a name`, first)
	}
	if number := digitsForm.FindString(rest); number != "" {
		if tail := lengthOf(rest[len(number):], inWord); tail > 0 {
			return token{}, 0, s.errorAt(at, `%s is not a number; write ' around text, and " around a name`, rest[:len(number)+tail])
		}
		return token{digits, number, at}, len(number), nil
	}
	if size := lengthOf(rest, inWord); size > 0 {
		return token{word, rest[:size], at}, size, nil
	}
	for _, known := range symbols {
		if strings.HasPrefix(rest, known) {
			return token{symbol, known, at}, len(known), nil
		}
	}
	return token{}, 0, s.errorAt(at, "the character %#U has no meaning here", first)
}

// quotedAt reads what is between two quotes, in which a doubled quote is one. prefix counts the bytes before the first.
func (s source) quotedAt(at, prefix int, k kind) (_ token, size int, _ error) {
	var inside strings.Builder
	quote, rest := string(s[at+prefix]), string(s[at+prefix+1:])
	for {
		part, after, closed := strings.Cut(rest, quote)
		if !closed {
			return token{}, 0, s.unclosed(at, quote)
		}
		inside.WriteString(part)
		if !strings.HasPrefix(after, quote) {
			return token{k, inside.String(), at}, len(s) - at - len(after), nil
		}
		inside.WriteString(quote)
		rest = after[1:]
	}
}

func (s source) unclosed(at int, quote string) error {
	if strings.ContainsAny(string(s[at:]), typographicQuotes) {
		return s.errorAt(at, "this %s is not closed; a typographic quote does not close it", quote)
	}
	return s.errorAt(at, "this %s is not closed; to have one inside, write it twice, with no backslash", quote)
}

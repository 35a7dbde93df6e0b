package dorissql

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

type kind int

const (
	end    kind = iota
	word        // bare
	quoted      // in single or double quotes, or backticks
	symbol
)

type token struct {
	kind   kind
	text   string
	offset int
}

// lexer never puts the statement's text in an error: after a missing quote, any part of it may be a secret.
type lexer struct {
	source string
	offset int
}

func (l *lexer) errorAt(offset int, message string) error {
	before := l.source[:offset]
	line, column := strings.Count(before, "\n")+1, utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:])+1
	return fmt.Errorf("line %d, column %d: %s", line, column, message)
}

var (
	// Text that is pasted from a web page brings no-break and zero-width spaces with it.
	blank = regexp.MustCompile(`^(?:[\s\p{Z}\x{200B}\x{FEFF}]+|(?:--|#)[^\n]*|(?s:/\*.*?\*/))*`)
	bare  = regexp.MustCompile(`^[\pL\pN_$]+(?:[.-][\pL\pN_$]+)*|^-\d+`)
)

func (l *lexer) next() (token, error) {
	l.offset += len(blank.FindString(l.source[l.offset:]))
	start, rest := l.offset, l.source[l.offset:]
	first, size := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
		return token{end, "", start}, nil
	case strings.HasPrefix(rest, "/*"):
		return token{}, l.errorAt(start, "this comment is not closed with */")
	case strings.ContainsRune("'\"`", first):
		text, err := l.readQuoted(rest[0])
		return token{quoted, text, start}, err
	case strings.ContainsRune("‘’“”„", first):
		return token{}, l.errorAt(start, `this is a typographic quote; use ' or "`)
	case strings.ContainsRune("，（）＝；", first):
		return token{}, l.errorAt(start, "this is full-width punctuation; use the ASCII form")
	}
	if text := bare.FindString(rest); text != "" {
		l.offset += len(text)
		return token{word, text, start}, nil
	}
	l.offset += size
	return token{symbol, rest[:size], start}, nil
}

var windowsPath = regexp.MustCompile(`^(?:[a-z]+:)*[A-Za-z]:\\[^\\]`)

// readQuoted follows Doris: a quote is doubled or follows a backslash. Where Doris would silently drop a
// backslash that was probably meant to stay, this fails.
func (l *lexer) readQuoted(quote byte) (string, error) {
	const ambiguous = `this backslash may be text or an escape; write \\ for a backslash, or / in a path`
	start := l.offset
	if quote != '`' && windowsPath.MatchString(l.source[start+1:]) {
		return "", l.errorAt(start+strings.IndexByte(l.source[start:], '\\'), ambiguous)
	}
	var text strings.Builder
	for i := start + 1; i < len(l.source); i++ {
		c := l.source[i]
		following, _ := utf8.DecodeRuneInString(l.source[i+1:])
		switch {
		case c == quote && following == rune(quote):
			i++
		case c == quote:
			l.offset = i + 1
			return text.String(), nil
		case c != '\\' || quote == '`' || following == '%' || following == '_' || i+1 == len(l.source):
		case strings.ContainsRune("nrt", following):
			i, c = i+1, "\n\r\t"[strings.IndexRune("nrt", following)]
		case unicode.IsLetter(following) || unicode.IsDigit(following):
			return "", l.errorAt(i, ambiguous)
		default:
			i, c = i+1, l.source[i+1]
		}
		text.WriteByte(c)
	}
	return "", l.errorAt(start, "this quote is not closed; one may be missing here or earlier")
}

// A level is in backticks or double quotes, inside which that quote is doubled, or else it is bare.
var level = regexp.MustCompile("^\\s*(?:`((?:[^`]|``)+)`|\"((?:[^\"]|\"\")+)\"|([^\\s.`\"']+))\\s*")

// SplitName returns the levels of a dotted name.
func SplitName(name string) (levels []string, _ error) {
	for rest := name; ; rest = rest[1:] {
		match := level.FindStringSubmatch(rest)
		if match != nil {
			levels = append(levels, strings.ReplaceAll(match[1], "``", "`")+strings.ReplaceAll(match[2], `""`, `"`)+match[3])
			rest = rest[len(match[0]):]
			if rest == "" {
				return levels, nil
			}
		}
		if match == nil || rest[0] != '.' {
			return nil, fmt.Errorf(
				"it is malformed at character %d; put a level that holds a dot, a space or a quote in backticks or double quotes",
				utf8.RuneCountInString(name[:len(name)-len(rest)])+1)
		}
	}
}

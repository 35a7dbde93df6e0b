package metadata

import (
	"encoding/json"
	"iter"
	"strings"
)

// cursor reads the plain JSON in which engines write a table's history, and checks it in the same pass.
// At anything else, valid or not, it gives up: iceberg-go's parser then has the last word.
type cursor struct {
	text    string
	at      int
	gaveUp  bool
	deepest int // nesting inside any raw value
}

func (c *cursor) giveUp() { c.gaveUp, c.at = true, len(c.text) }

// peek passes over white space, and returns the next byte, or 0 at the end.
func (c *cursor) peek() byte {
	for ; c.at < len(c.text); c.at++ {
		if b := c.text[c.at]; b > ' ' || b != ' ' && b != '\n' && b != '\t' && b != '\r' {
			return b
		}
	}
	return 0
}

// ended reports whether the whole text has been read.
func (c *cursor) ended() bool { return c.peek() == 0 && c.at == len(c.text) && !c.gaveUp }

func (c *cursor) take(b byte) bool {
	if c.peek() != b {
		return false
	}
	c.at++
	return true
}

func (c *cursor) need(b byte) {
	if !c.take(b) {
		c.giveUp()
	}
}

func (c *cursor) null() bool {
	if c.peek() != 'n' || !strings.HasPrefix(c.text[c.at:], "null") {
		return false
	}
	c.at += len("null")
	return true
}

// elements yields once at each element of an array, for the loop to read it. A null is an empty array.
func (c *cursor) elements(yield func() bool) {
	if c.null() {
		return
	}
	c.need('[')
	if c.take(']') {
		return
	}
	for more := true; more; {
		more = !c.gaveUp && yield() && c.take(',')
	}
	c.need(']')
}

// members yields the name of each member of an object, for the loop to read its value.
func (c *cursor) members() iter.Seq[string] {
	return func(yield func(string) bool) {
		c.need('{')
		if c.take('}') {
			return
		}
		for more := true; more; more = c.take(',') {
			name := c.string()
			c.need(':')
			if c.gaveUp || !yield(name) {
				return
			}
		}
		c.need('}')
	}
}

// literal marks the bytes that stand for themselves in a string.
var literal = func() (is [256]bool) {
	for b := ' '; b <= '~'; b++ {
		is[b] = b != '"' && b != '\\'
	}
	return is
}()

// string returns a part of the text, where it can.
func (c *cursor) string() (value string) {
	c.need('"')
	text, start := c.text, c.at
	end := start
	for end < len(text) && literal[text[end]] {
		end++
	}
	if end < len(text) && text[end] == '"' {
		c.at = end + 1
		return text[start:end]
	}
	if c.gaveUp {
		return ""
	}
	c.skipString()
	return c.unquote(text[start-1 : c.at])
}

func (c *cursor) unquote(quoted string) (value string) {
	if json.Unmarshal([]byte(quoted), &value) != nil {
		c.giveUp()
	}
	return value
}

// skipString starts inside a string.
func (c *cursor) skipString() {
	for at := c.at; at < len(c.text); at++ {
		switch c.text[at] {
		case '\\':
			at++
		case '"':
			c.at = at + 1
			return
		}
	}
	c.giveUp()
}

func (c *cursor) integer() int64 {
	const mostDigits = 19 // which cannot overflow 64 bits
	negative := c.take('-')
	text, n, digits := c.text[c.at:], uint64(0), 0
	for ; digits < len(text) && text[digits]-'0' <= 9; digits++ {
		n = n*10 + uint64(text[digits]-'0')
	}
	value := int64(n) // an overflow shows in its sign
	if negative {
		value = -value
	}
	c.at += digits
	if digits == 0 || digits > mostDigits || digits > 1 && text[0] == '0' || value != 0 && value < 0 != negative {
		c.giveUp()
	}
	return value
}

// optional reads an integer or a null. It returns nil or into.
func (c *cursor) optional(into *int64) *int64 {
	if c.null() {
		return nil
	}
	*into = c.integer()
	return into
}

// raw returns the next value without checking it, so a full parser must read it as well.
func (c *cursor) raw() string {
	c.peek()
	start := c.at
	for depth := 0; c.at < len(c.text); {
		b := c.text[c.at]
		if depth == 0 && (b == ',' || b == '}' || b == ']') {
			break
		}
		c.at++
		switch b {
		case '"':
			c.skipString()
		case '{', '[':
			depth++
			c.deepest = max(c.deepest, depth)
		case '}', ']':
			depth--
		}
	}
	return c.text[start:c.at]
}

// unknown is for a member's name that is not ours. encoding/json ignores case, and might take it for one that is.
func (c *cursor) unknown(name string) {
	if strings.ContainsFunc(name, func(r rune) bool { return r > 'z' || r >= 'A' && r <= 'Z' }) {
		c.giveUp()
	}
}

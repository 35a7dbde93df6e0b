package model

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/lakedial/lakedial/internal/testing/handmade"
)

// Spell gives two values the same text just if they are the same. Every NaN is the same, and the two zeros are not.
func Spell(v any) string { return string(appendValue(nil, v)) }

func appendValue(to []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(to, "null"...)
	case string:
		return strconv.AppendQuoteToASCII(to, v)
	case int64:
		return strconv.AppendInt(to, v, 10)
	case handmade.Row:
		to = append(to, '{')
		for _, id := range slices.Sorted(maps.Keys(v)) {
			to = append(appendValue(append(strconv.AppendInt(to, int64(id), 10), ':'), v[id]), ' ')
		}
		return append(to, '}')
	case handmade.Entry:
		return appendValue(append(appendValue(to, v.Key), '='), v.Value)
	case []handmade.Entry:
		return appendList(to, v)
	case []handmade.Row:
		return appendList(to, v)
	case []any:
		return appendList(to, v)
	}
	return fmt.Append(to, v)
}

func appendList[T any](to []byte, items []T) []byte {
	to = append(to, '[')
	for _, item := range items {
		to = append(appendValue(to, item), ' ')
	}
	return append(to, ']')
}

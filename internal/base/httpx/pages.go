package httpx

import (
	"fmt"
	"iter"
)

// maxBarrenPages ends a listing that goes on without a new item. Some empty pages are normal where a server filters them.
const maxBarrenPages = 500

// Pages yields the items of each page of a listing, each name once. fetch is given "" for the first page.
func Pages[T any](name func(T) string, fetch func(token string) (items []T, next string, _ error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		seen, tokens, token := map[string]bool{}, map[string]bool{}, ""
		for barren := 1; ; barren++ {
			items, next, err := fetch(token)
			if err != nil {
				yield(none, err)
				return
			}
			for _, item := range items {
				if seen[name(item)] {
					continue
				}
				if seen[name(item)], barren = true, 0; !yield(item, nil) {
					return
				}
			}
			if next == "" {
				return
			}
			if tokens[next] || barren == maxBarrenPages {
				yield(none, fmt.Errorf("the server's paging is in a loop: after %d pages it repeats a token or gives nothing new, so the listing may be incomplete", len(tokens)+1))
				return
			}
			tokens[next], token = true, next
		}
	}
}

// Itself is the name of an item that is one.
func Itself(name string) string { return name }

// Collect returns all of a listing, or its error.
func Collect[T any](items iter.Seq2[T, error]) (all []T, _ error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

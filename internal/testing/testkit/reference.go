package testkit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/internal/base/config"
)

// KeyReference renders every linked group as a Markdown section, ordered by title.
func KeyReference() string {
	var page strings.Builder
	byTitle := func(a, b *config.Group) int { return cmp.Compare(a.Title, b.Title) }
	for _, g := range slices.SortedFunc(slices.Values(config.Groups()), byTitle) {
		fmt.Fprintf(&page, "\n## %s\n\n", g.Title)
		page.WriteString("| Key | Aliases | Accepts | Default | Meaning |\n|---|---|---|---|---|\n")
		for _, d := range g.Keys {
			page.WriteString(keyRow(d))
		}
		if len(g.Ignored) > 0 {
			fmt.Fprintf(&page, "\nAccepted and ignored: %s.\n", quoted(g.Ignored...))
		}
	}
	return page.String()
}

func keyRow(d config.Declaration) string {
	name, fallback, help := d.Name, quoted(d.Default), d.Help
	if d.Prefix {
		name += "*"
	}
	if d.Required {
		fallback = "required"
	}
	if d.Reserved {
		d.Accepts = "nothing: it is reserved"
	}
	if d.Immutable {
		help += " Immutable."
	}
	if d.Secret {
		help += " Secret."
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s |\n", quoted(name), quoted(d.Aliases...), d.Accepts, fallback, help)
}

func quoted(names ...string) string {
	if text := strings.Join(names, "`, `"); text != "" {
		return "`" + text + "`"
	}
	return ""
}

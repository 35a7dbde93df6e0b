package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Reference renders every linked group as a Markdown section, ordered by title.
func Reference() string {
	var page strings.Builder
	byTitle := func(a, b *Group) int { return cmp.Compare(a.title, b.title) }
	for _, g := range slices.SortedFunc(slices.Values(groups), byTitle) {
		fmt.Fprintf(&page, "\n## %s\n\n", g.title)
		page.WriteString("| Key | Aliases | Accepts | Default | Meaning |\n|---|---|---|---|---|\n")
		for _, d := range g.keys {
			page.WriteString(d.row())
		}
		if len(g.ignored) > 0 {
			fmt.Fprintf(&page, "\nAccepted and ignored: %s.\n", code(g.ignored...))
		}
	}
	return page.String()
}

func (d declaration) row() string {
	name, fallback, help := d.Name, code(d.Default), d.Help
	if d.prefix {
		name += "*"
	}
	if d.Required {
		fallback = "required"
	}
	if d.Reserved {
		d.accepts = "nothing: it is reserved"
	}
	if d.Immutable {
		help += " Immutable."
	}
	if d.Secret {
		help += " Secret."
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s |\n", code(name), code(d.Aliases...), d.accepts, fallback, help)
}

func code(names ...string) string {
	if text := strings.Join(names, "`, `"); text != "" {
		return "`" + text + "`"
	}
	return ""
}

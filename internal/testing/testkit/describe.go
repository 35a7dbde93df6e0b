package testkit

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
)

// Formats returns the format of each entry of a namespace.
func Formats(t testing.TB, c catalog.Catalog, ns catalog.Identifier) map[string]catalog.Format {
	t.Helper()
	formats := map[string]catalog.Format{}
	for _, entry := range All(t, c.ListEntries(t.Context(), ns)) {
		formats[entry.Identifier[len(ns)]] = entry.Format
	}
	return formats
}

// Describe describes an entry that must exist.
func Describe(t testing.TB, c catalog.Catalog, id ...string) *catalog.TableInfo {
	t.Helper()
	info, err := c.DescribeTable(t.Context(), id)
	require.NoError(t, err)
	return info
}

// Columns spells each column as "name|raw type|type", with "!" after a required one and "|comment" if there is one.
func Columns(info *catalog.TableInfo) (columns []string) {
	for i, f := range info.Schema.Fields() {
		column := fmt.Sprintf("%s|%s|%s", f.Name, info.RawTypes[i], f.Type)
		if f.Required {
			column += "!"
		}
		if f.Doc != "" {
			column += "|" + f.Doc
		}
		columns = append(columns, column)
	}
	return columns
}

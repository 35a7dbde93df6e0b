package config

import (
	"cmp"
	"slices"
)

// IcebergBackends are the values of iceberg.catalog.type that lakedial's own drivers have.
var IcebergBackends = []string{"hms", "glue", "rest", "jdbc", "hadoop", "s3tables", "dlf"}

// OfDriver returns the keys of a driver from outside the library. Its registration makes the first call, which starts the group.
func OfDriver(catalogType string) *Group {
	title := "Driver: " + catalogType
	if i := slices.IndexFunc(groups, func(g *Group) bool { return g.title == title }); i >= 0 {
		return groups[i]
	}
	return NewGroup(title)
}

// Checked declares a key of such a driver. check may be nil. Its error says what the key accepts.
func (g *Group) Checked(k Key, check func(string) error) {
	if check == nil {
		g.String(k)
		return
	}
	g.keys = append(g.keys, declaration{Key: k, check: check})
}

// Values returns, by name, the group's keys that b gives or that have a default, and those of the values that are secret.
func (g *Group) Values(b *Properties) (values map[string]string, secrets []string) {
	values = map[string]string{}
	for _, d := range g.keys {
		_, value := b.lookup(d.Key)
		if value = cmp.Or(value, d.Default); value == "" {
			continue
		}
		values[d.Name] = value
		if d.Secret {
			secrets = append(secrets, value)
		}
	}
	return values, secrets
}

package names

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
)

var (
	keys = config.NewGroup("Catalog: names")

	includeKey = keys.List(config.Key{Name: "include_database_list",
		Help: "Show only these namespaces, and what is inside them. Levels are joined by dots, and spelt as the backend has them."})
	excludeKey = keys.List(config.Key{Name: "exclude_database_list",
		Help: "Hide these namespaces, even if they are included."})
	includeTablesKey = keys.List(config.Key{Name: "include_table_list",
		Help: "Entries of the form namespace.table. A namespace that is named here shows only those tables and views."})
	tableCaseKey = keys.Enum(config.Key{Name: "lower_case_table_names", Aliases: []string{"only_test_lower_case_table_names"},
		Default: string(exactCase),
		Help: "0: exact case. 1: names are shown and created in lower case, and match in any. 2: names are shown as they are, " +
			"and match in any case."},
		string(exactCase), string(lowerCase), string(anyCase))
	namespaceCaseKey = keys.Enum(config.Key{Name: "lower_case_database_names", Default: string(exactCase),
		Help: "The same, for namespaces."}, string(exactCase), string(lowerCase), string(anyCase))
	lowerAllKey = keys.Bool(config.Key{Name: "lower_case_meta_names", Default: "false",
		Help: "Mode 1 for both, and lower-case column names in DescribeTable."})
	mappingKey = config.Declare(keys, config.Key{Name: "meta_names_mapping",
		Help: "Other names for namespaces, tables and DescribeTable's columns, to tell apart those that differ only in case."},
		`JSON with the lists "databases", "tables" and "columns", `+
			`whose items have "remoteDatabase", "remoteTable", "remoteColumn" and "mapping"`, parseMapping)
	rootKey = keys.String(config.Key{Name: "external_catalog.name",
		Help: "A top-level namespace of the backend that serves as this catalog's root."})
)

// Configure reads a block's naming keys. Like Doris, it passes over malformed entries of include_table_list, and returns them.
func Configure(b *config.Properties) (r Rules, skipped []string, _ error) {
	if err := b.Bind(keys); err != nil {
		return Rules{}, nil, err
	}
	r = Rules{
		filter:     filter{include: includeKey.Get(b), exclude: excludeKey.Get(b), tables: map[string][]string{}},
		namespaces: caseMode(namespaceCaseKey.Get(b)),
		tables:     caseMode(tableCaseKey.Get(b)),
		columns:    exactCase,
		mapping:    mappingKey.Get(b),
	}
	if lowerAllKey.Get(b) {
		r.namespaces, r.tables, r.columns = lowerCase, lowerCase, lowerCase
	}
	if root := rootKey.Get(b); root != "" {
		r.root = []string{root}
	}
	for _, entry := range includeTablesKey.Get(b) {
		if dot := strings.LastIndex(entry, "."); dot > 0 && dot < len(entry)-1 {
			r.filter.tables[entry[:dot]] = append(r.filter.tables[entry[:dot]], entry[dot+1:])
		} else {
			skipped = append(skipped, entry)
		}
	}
	return r, skipped, nil
}

// scope is where a name is unique. Its parts are spelt as the backend has them.
type scope struct {
	kind             string
	namespace, table string
}

// mapping gives, for each scope, the shown name of each backend name.
type mapping map[scope]map[string]string

func parseMapping(text string) (mapping, error) {
	type item struct{ RemoteDatabase, RemoteTable, RemoteColumn, Mapping string }
	var document struct{ Databases, Tables, Columns []item }
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&document); err != nil {
		return nil, err
	}
	m := mapping{}
	var errs []error
	for _, i := range document.Databases {
		dot := strings.LastIndex(i.RemoteDatabase, ".")
		errs = append(errs, m.add(scope{kind: "namespace", namespace: i.RemoteDatabase[:max(dot, 0)]}, i.RemoteDatabase[dot+1:], i.Mapping))
	}
	for _, i := range document.Tables {
		errs = append(errs, m.add(scope{kind: "table", namespace: i.RemoteDatabase}, i.RemoteTable, i.Mapping))
	}
	for _, i := range document.Columns {
		errs = append(errs, m.add(scope{kind: "column", namespace: i.RemoteDatabase, table: i.RemoteTable}, i.RemoteColumn, i.Mapping))
	}
	return m, errors.Join(errs...)
}

func (m mapping) add(s scope, remote, shown string) error {
	if remote == "" || shown == "" {
		return errors.New("a " + s.kind + " item lacks its remote name or its mapping")
	}
	for otherRemote, otherShown := range m[s] {
		if otherRemote == remote || otherShown == shown {
			return errors.New("two " + s.kind + " items share a name")
		}
	}
	if m[s] == nil {
		m[s] = map[string]string{}
	}
	m[s][remote] = shown
	return nil
}

// filter is the include and exclude lists. A namespace is its levels, joined by dots.
type filter struct {
	include, exclude []string
	tables           map[string][]string
}

func within(namespace, outer string) bool {
	return namespace == outer || strings.HasPrefix(namespace, outer+".")
}

// opens reports whether the namespace and its tables are shown.
func (f filter) opens(namespace string) bool {
	inside := func(outer string) bool { return within(namespace, outer) }
	return !slices.ContainsFunc(f.exclude, inside) && (len(f.include) == 0 || slices.ContainsFunc(f.include, inside))
}

// resembles reports whether a backend that folds or trims names would take namespace for another, which a list hides or limits.
func (f filter) resembles(namespace string) bool {
	folded := strings.ToLower(strings.TrimSpace(namespace))
	alike := func(listed string) bool { return listed != namespace && strings.ToLower(listed) == folded }
	for limited := range f.tables {
		if alike(limited) {
			return true
		}
	}
	return slices.ContainsFunc(f.exclude, alike)
}

// shows also admits a namespace that only leads to an included one.
func (f filter) shows(namespace string) bool {
	leadsTo := func(inner string) bool { return within(inner, namespace) && f.opens(inner) }
	return f.opens(namespace) || slices.ContainsFunc(f.include, leadsTo)
}

func (f filter) showsTable(namespace, name string) bool {
	only, limited := f.tables[namespace]
	return f.opens(namespace) && (!limited || slices.Contains(only, name))
}

// Rules is what a block says about names.
type Rules struct {
	root                        backend.Namespace
	filter                      filter
	namespaces, tables, columns caseMode
	mapping                     mapping
}

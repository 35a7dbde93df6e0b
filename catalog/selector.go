package catalog

import (
	"strings"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
)

var (
	selectorKeys = config.NewGroup("Catalog: backend")

	typeKey = selectorKeys.Enum(config.Key{Name: "type", Immutable: true,
		Help: "Doris's family, or Iceberg's own name for a backend. It may be left out when iceberg.catalog.type, hive.metastore.type or paimon.catalog.type is given."},
		"iceberg", "hms", "paimon", "hudi", "unity", "hive", "glue", "rest", "jdbc", "sql", "hadoop")
	icebergTypeKey = selectorKeys.Enum(config.Key{Name: "iceberg.catalog.type", Immutable: true, Help: "The backend of an Iceberg catalog."},
		icebergBackends...)

	metastoreTypeKey = selectorKeys.Enum(config.Key{Name: "hive.metastore.type", Immutable: true, Default: "hms", Help: "The backend of a catalog of type hms or hudi."},
		"hms", "glue", "dlf", "default")

	paimonTypeKey = selectorKeys.Enum(config.Key{Name: "paimon.catalog.type", Immutable: true, Aliases: []string{"metastore"}, Default: "filesystem", Help: "The backend of a catalog of type paimon."},
		"filesystem", "hms", "dlf", "jdbc", "rest", "hive")

	icebergBackends = []string{"hms", "glue", "rest", "jdbc", "hadoop", "s3tables", "dlf"}
)

// selectBackend reads which family and backend a block asks for.
func selectBackend(b *config.Properties) (family, backend string, _ error) {
	if err := b.Bind(selectorKeys); err != nil {
		return "", "", err
	}
	kind, named := typeKey.Get(b), icebergTypeKey.Get(b)
	if kind == "" && named == "" && metastoreTypeKey.Given(b) != "" {
		kind = "hms"
	} else if kind == "" && named == "" && b.Has(paimonTypeKey.Name) {
		kind = "paimon"
	}
	switch kind {
	case "hms", "hudi":
		return kind, strings.Replace(metastoreTypeKey.Get(b), "default", "hms", 1), nil
	case "paimon":
		return kind, strings.Replace(paimonTypeKey.Get(b), "hive", "hms", 1), nil
	case "unity":
		return kind, "rest", nil
	case "hive":
		backend = "hms"
	case "", "iceberg":
		if named == "" {
			return "", "", config.Invalid("%s is required: it accepts %s", icebergTypeKey.Name, config.Choices(icebergBackends))
		}
		return "iceberg", named, nil
	case "jdbc": // Iceberg's catalog, or Doris's for a database's own tables
		switch backend = kind; {
		case !b.Has("jdbc_url") && !b.Has("jdbc-url") && !b.Has("jdbc.jdbc_url"):
		case b.Has("uri"):
			return "", "", config.Invalid("type=jdbc is ambiguous here: keep uri for Iceberg's JDBC catalog, or jdbc_url for a database's own tables")
		default:
			return kind, kind, nil
		}
	case "sql":
		backend = "jdbc"
	default:
		backend = kind
	}
	if named != "" && named != backend {
		return "", "", config.Invalid("type=%s and %s=%s name different backends; keep one", kind, icebergTypeKey.Name, named)
	}
	return "iceberg", backend, nil
}

// driverName is the name under which the driver of a family's backend is registered.
func driverName(family, backend string) string {
	switch {
	case family == "iceberg", family == "hms":
		return backend
	case backend == "rest":
		return "rest/" + family
	case backend == "filesystem":
		return "hadoop " + family
	case family == "jdbc":
		return "jdbc relational"
	}
	return backend + " " + family
}

func (c *client) CatalogType() ice.Type { return backend.CatalogType(c.summary.Backend) }

// Package jdbc links Iceberg's JDBC catalog into the program, for PostgreSQL, MySQL, MariaDB and SQLite.
// It shares its two SQL tables with Java's JdbcCatalog and PyIceberg's SqlCatalog. The package also links two
// catalogs that are only read: Paimon's JDBC catalog, and a relational database's own tables.
//
//	import _ "github.com/lakedial/lakedial/jdbc"
package jdbc

import (
	"errors"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/sqldb"
)

func init() {
	backend.Register("jdbc", configure)
	backend.Register("jdbc relational", configureRelational)
	backend.Register("jdbc paimon", configurePaimon)
}

var (
	keys = config.NewGroup("Driver: jdbc").Ignoring("iceberg.jdbc.driver_url", "iceberg.jdbc.driver_class", "sql.driver", "sql.dialect")

	uriKey = keys.String(config.Key{Name: "uri", Aliases: []string{"iceberg.jdbc.uri"}, Required: true,
		Help: "The database, such as jdbc:postgresql://host:5432/db, jdbc:mysql://host:3306/db or jdbc:sqlite:/data/catalog.db."})
	catalogNameKey = keys.String(config.Key{Name: "iceberg.jdbc.catalog_name", Immutable: true, Aliases: []string{"jdbc.catalog_name"}, Default: "default",
		Help: "The value of the catalog_name column. Clients see each other's tables only if they use the same."})
	userKey = keys.String(config.Key{Name: "iceberg.jdbc.user", Aliases: []string{"jdbc.user"},
		Help: "The database user, in place of the URI's."})
	passwordKey = keys.String(config.Key{Name: "iceberg.jdbc.password", Aliases: []string{"jdbc.password"}, Secret: true,
		Help: "The password, in place of the URI's."})
	initKey = keys.Bool(config.Key{Name: "iceberg.jdbc.init-catalog-tables", Aliases: []string{"jdbc.init-catalog-tables", "init_catalog_tables"}, Default: "true",
		Help: "Create the two SQL tables if they are missing."})
	layoutKey = keys.Enum(config.Key{Name: "iceberg.jdbc.schema-version", Aliases: []string{"jdbc.schema-version"},
		Help: "V1 has the column that views need. New SQL tables are V1 unless this is V0; existing ones are changed only if it is V1."}, "V0", "V1")
	strictKey = keys.Bool(config.Key{Name: "iceberg.jdbc.strict-mode", Aliases: []string{"jdbc.strict-mode"}, Default: "true",
		Help: "Refuse to create a table in a namespace that does not exist."})
	poolKey = keys.Int(config.Key{Name: "clients", Default: "10", Help: "The most connections to hold."}, 1)

	parameterKeys = declareParameters(keys, "iceberg.")
)

// driverConfig is what the properties say.
type driverConfig struct {
	source      *sqldb.Source
	catalogName string
	create      bool
	layout      string
	strict      bool
	poolSize    int
}

func configure(b *config.Properties, _ backend.Options) (backend.Opener, error) {
	warehouse, err := backend.RequireWarehouse(b)
	plan := backend.Opener{Warehouse: warehouse}
	if err = errors.Join(b.Bind(keys), err); err != nil {
		return plan, err
	}
	c := driverConfig{catalogName: catalogNameKey.Get(b), create: initKey.Get(b), layout: layoutKey.Get(b), strict: strictKey.Get(b), poolSize: poolKey.Get(b)}
	if err := fits(catalogNameKey.Name, c.catalogName, nameLimit); err != nil {
		return plan, config.Invalid("%s", err.Error())
	}
	c.source, err = sqldb.Parse(sqldb.Config{URL: uriKey.Get(b), User: userKey.Get(b), Password: passwordKey.Get(b), Parameters: parameterKeys.get(b), Advice: sqldb.Advice{
		URL: uriKey.Given(b), User: userKey.Name, Password: passwordKey.Name, Tables: "iceberg_tables and iceberg_namespace_properties",
		MissingTable: "holds no Iceberg catalog; check " + uriKey.Given(b) + ", or open it once with " + initKey.Name + "=true and without read_only",
	}})
	if err != nil {
		return plan, err
	}
	plan.OpenStore = func(env backend.Env) (backend.PointerStore, error) { return open(c, env) }
	return plan, nil
}

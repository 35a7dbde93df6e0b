package catalog

import (
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
)

var (
	behaviourKeys = config.NewGroup("Catalog: behaviour").Ignoring(
		"enable.mapping.*", "use_meta_cache", "create_time", "comment", "list-all-tables", "catalog-impl", "py-io-impl")

	testConnectionKey = behaviourKeys.Bool(config.Key{Name: "test_connection", Default: "true",
		Help: "Open pings the backend and the storage. If false, Open makes no request."})
	readOnlyKey = behaviourKeys.Bool(config.Key{Name: "read_only", Aliases: []string{"read-only"}, Default: "false",
		Help: "Refuse every change, to the catalog and to the files of its tables."})
	tableDefaultsKey = behaviourKeys.Prefix(config.Key{Name: "table-default.",
		Help: "A property of new tables, unless the creator gives it."})
	tableOverridesKey = behaviourKeys.Prefix(config.Key{Name: "table-override.",
		Help: "A property of new tables, whatever the creator gives."})
	uniqueLocationKey = behaviourKeys.Bool(config.Key{Name: "unique-table-location", Default: "false",
		Help: "End each new table's folder with a random id, so that it never shares one with a renamed or dropped table. No effect on hadoop."})
	statusTimeoutKey = behaviourKeys.Millis(config.Key{Name: backend.StatusTimeoutKey, Default: "15000",
		Help: "How long to look for the outcome of a change whose reply was lost. A table's property of this name takes precedence."})
)

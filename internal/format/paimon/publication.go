package paimon

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/versionhint"
)

const (
	icebergPrefix = "metadata.iceberg."
	storageOption = icebergPrefix + "storage"
	layoutOption  = icebergPrefix + "storage-location"
	restPrefix    = icebergPrefix + "rest."
)

var storages = []string{"disabled", "table-location", "hadoop-catalog", "hive-catalog", "rest-catalog"}

// choice reads an option as Paimon does, in any case.
func choice(options map[string]string, name string) string {
	return strings.ToLower(strings.TrimSpace(options[name]))
}

// Publishes reports whether a table's options, or a copy of them, turn publication on.
func Publishes(options map[string]string) bool {
	return cmp.Or(choice(options, storageOption), "disabled") != "disabled"
}

// publication is nil for a table that does not publish. Paimon publishes no branch.
func (t *Table) publication(s *Schema) *backend.Publication {
	if !Publishes(s.Options) || t.onBranch {
		return nil
	}
	p := &backend.Publication{Storage: choice(s.Options, storageOption)}
	home, err := icebergFolder(t.Location, p.Storage, choice(s.Options, layoutOption))
	if p.Err = err; err == nil {
		p.Location = fileio.Join(home, "metadata")
		p.Reader, p.Identifier = reader(home, p.Storage, s.Options)
	}
	return p
}

// icebergFolder returns the folder that holds the published metadata's. Only the table's path counts, and not its name.
func icebergFolder(table, storage, layout string) (string, error) {
	switch {
	case !slices.Contains(storages, storage):
		return "", config.Invalid("the table's option %s is %q; it accepts %s", storageOption, storage, config.Choices(storages))
	case layout == "table-location", layout == "" && storage == "table-location":
		return strings.TrimRight(table, "/"), nil
	case layout != "" && layout != "catalog-location":
		return "", config.Invalid("the table's option %s is %q; it accepts table-location or catalog-location", layoutOption, layout)
	}
	parent, name := split(table)
	warehouse, folder := split(parent)
	database, ok := strings.CutSuffix(folder, DatabaseSuffix)
	if !ok {
		return "", config.Invalid("with %s=%s, Paimon publishes beside the table's database, whose folder must end in %s, and %s does not; set the table's option %s=table-location",
			storageOption, storage, DatabaseSuffix, parent, layoutOption)
	}
	return fileio.Join(warehouse, "iceberg", database, name), nil
}

// split gives no name for the root of a bucket or a disk.
func split(location string) (parent, name string) {
	l, err := fileio.Parse(location)
	key := strings.TrimRight(l.Key, "/")
	if name = key[strings.LastIndex(key, "/")+1:]; err != nil || name == "" {
		return location, ""
	}
	parent = strings.TrimSuffix(strings.TrimRight(location, "/"), name)
	if key != "/"+name {
		parent = strings.TrimSuffix(parent, "/")
	}
	return parent, name
}

// reader returns the block and the identifier by which an Iceberg reader finds the table. An empty level is the Paimon table's own.
func reader(home, storage string, options map[string]string) (block map[string]string, id []string) {
	block, id = map[string]string{"type": "iceberg"}, []string{options[icebergPrefix+"database"], options[icebergPrefix+"table"]}
	const backend = "iceberg.catalog.type"
	switch storage {
	case "rest-catalog":
		maps.Copy(block, config.Hide(restSettings(options)))
		block["type"], block[backend] = "iceberg", "rest"
	case "hive-catalog":
		id[0], _, _ = strings.Cut(id[0], ";") // it is registered in each
		if block[backend] = "hms"; strings.Contains(options[icebergPrefix+"hive-client-class"], ".glue.") {
			block[backend] = "glue"
		} else if uri := options[icebergPrefix+"uri"]; uri != "" {
			block["hive.metastore.uris"] = config.Hide(map[string]string{"uri": uri})["uri"]
		}
	default:
		var parent string
		parent, id[1] = split(home)
		if block["warehouse"], id[0] = split(parent); id[0] == "" {
			return nil, nil
		}
		block[backend] = "hadoop"
	}
	return block, id
}

func restSettings(options map[string]string) map[string]string {
	settings := map[string]string{}
	for name, value := range options {
		if setting, ok := strings.CutPrefix(name, restPrefix); ok {
			settings[setting] = value
		}
	}
	return settings
}

// Published is backend.Publisher's verb. Paimon writes the files wherever else it registers them, so it reads those.
func (t *Table) Published(ctx context.Context) (backend.Pointer, *fileio.FileSystem, error) {
	s, err := t.Metadata.Schema(ctx)
	if err != nil {
		return backend.Pointer{}, nil, err
	}
	notIceberg := backend.IcebergTable.ErrOther(backend.Paimon)
	p := t.publication(s)
	switch {
	case t.onBranch:
		return backend.Pointer{}, nil, fmt.Errorf("%w. Paimon publishes no branch as Iceberg, whatever its option %s", notIceberg, storageOption)
	case p == nil:
		return backend.Pointer{}, nil, fmt.Errorf("%w. To read it as Iceberg, have Paimon publish it, by its option %s", notIceberg, storageOption)
	case p.Err != nil:
		return backend.Pointer{}, nil, fmt.Errorf("%w. It cannot publish as Iceberg: %w", notIceberg, p.Err)
	}
	home, _ := split(p.Location)
	current, err := versionhint.Of(t.Files, home).Current(ctx)
	if err == nil && current.Path == "" {
		err = fmt.Errorf("%w: the Paimon table has %s=%s, but has published nothing in %s; it does at its next commit", ice.ErrNoSuchTable, storageOption, p.Storage, p.Location)
	}
	return current.Pointer(), t.Files, err
}

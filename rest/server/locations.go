package server

import (
	"encoding/json"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// The storage itself refuses what lies outside the allowed locations. These checks keep such a location from
// being stored, where another reader would follow it, and cover a backend that does its own reading and writing.

// permit checks a location, unless it is empty, and the properties that place files.
func permit(allowed fileio.Folders, location string, props iceberg.Properties) error {
	if location != "" {
		if err := allowed.Permit(location); err != nil {
			return err
		}
	}
	return metadata.PermitProperties(allowed, props)
}

func permitUpdates(allowed fileio.Folders, updates []table.Update) error {
	locations := metadata.StatisticsFiles(updates)
	for _, s := range metadata.AddedSnapshots(updates) {
		locations = append(locations, s.ManifestLocations...)
		if s.ManifestList != "" {
			locations = append(locations, s.ManifestList)
		}
	}
	for _, u := range updates {
		if u.Action() == table.UpdateSetLocation {
			locations = append(locations, locationSetBy(u))
		} else if set, ok := metadata.As(table.NewSetPropertiesUpdate(nil), u); ok {
			if err := metadata.PermitProperties(allowed, set.Updates); err != nil {
				return err
			}
		}
	}
	return allowed.Permit(locations...)
}

func permitViewUpdates(allowed fileio.Folders, updates []view.Update) (err error) {
	for _, u := range updates {
		if set, ok := metadata.As(view.NewSetLocationUpdate(""), u); ok {
			err = allowed.Permit(set.Location)
		} else if set, ok := metadata.As(view.NewSetPropertiesUpdate(nil), u); ok {
			err = metadata.PermitProperties(allowed, set.Updates)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// locationSetBy reads a set-location update, whose constructor, unlike the others, hides its field.
func locationSetBy(u table.Update) string {
	var set struct{ Location string }
	text, _ := json.Marshal(u)
	_ = json.Unmarshal(text, &set) // a location that is left empty is refused
	return set.Location
}

func (c *call) allowedLocations() []string {
	if folders := c.server.catalogLocations[c.catalogName()]; folders != nil {
		return folders
	}
	if c.server.locations != nil {
		return c.server.locations
	}
	if warehouse := c.unconfined.Properties()["warehouse"]; fileio.IsAbsolute(warehouse) {
		return []string{warehouse}
	}
	return nil
}

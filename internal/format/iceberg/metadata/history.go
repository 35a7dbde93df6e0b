package metadata

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// history is the part of a table's metadata that grows with each commit.
type history struct {
	snapshots   []storedSnapshot
	snapshotLog []table.SnapshotLogEntry
	metadataLog []table.MetadataLogEntry
}

// storedSnapshot is a snapshot's JSON, which a cursor has checked.
type storedSnapshot struct {
	id, sequence int64
	text         string
}

func storeSnapshot(s table.Snapshot) (storedSnapshot, error) {
	text, err := json.Marshal(s)
	if err != nil {
		return storedSnapshot{}, err
	}
	c := cursor{text: string(text)}
	c.snapshot(new(snapshotParts), false)
	if c.gaveUp {
		return storedSnapshot{}, fmt.Errorf("snapshot %d has an empty operation", s.SnapshotID)
	}
	return storedSnapshot{s.SnapshotID, s.SequenceNumber, c.text}, nil
}

// decode reads a copy of the text, so that a caller who keeps one string does not keep the whole document.
func (s storedSnapshot) decode() *table.Snapshot {
	c, parts := cursor{text: strings.Clone(s.text)}, new(snapshotParts)
	c.snapshot(parts, true)
	return &parts.Snapshot
}

// snapshotParts is a snapshot and what it points to, in one allocation.
type snapshotParts struct {
	table.Snapshot
	summary                     table.Summary
	parent, firstRow, addedRows int64
	schema                      int
}

// snapshot checks all of one, but leaves out the summary's properties unless it is asked for the whole.
func (c *cursor) snapshot(s *snapshotParts, whole bool) {
	*s = snapshotParts{}
	var hasID, hasTime bool
	for name := range c.members() {
		switch name {
		case "snapshot-id":
			s.SnapshotID, hasID = c.integer(), true
		case "timestamp-ms":
			s.TimestampMs, hasTime = c.integer(), true
		case "sequence-number":
			c.optional(&s.SequenceNumber)
		case "parent-snapshot-id":
			s.ParentSnapshotID = c.optional(&s.parent)
		case "first-row-id":
			s.FirstRowID = c.optional(&s.firstRow)
		case "added-rows":
			s.AddedRows = c.optional(&s.addedRows)
		case "schema-id":
			s.SchemaID = nil
			if !c.null() {
				s.schema, s.SchemaID = int(c.integer()), &s.schema
			}
		case "manifest-list":
			if !c.null() {
				s.ManifestList = c.string()
			}
		case "manifests":
			s.ManifestLocations = c.strings()
		case "summary":
			s.Summary = nil
			if !c.null() {
				s.summary, s.Summary = c.summary(whole), &s.summary
			}
		default:
			c.unknown(name)
			if !json.Valid([]byte(c.raw())) {
				c.giveUp()
			}
		}
	}
	if s.ManifestList != "" {
		s.ManifestLocations = nil
	}
	if !hasID || !hasTime {
		c.giveUp()
	}
}

func (c *cursor) strings() []string {
	if c.null() {
		return nil
	}
	values := []string{}
	for range c.elements {
		values = append(values, c.string())
	}
	return values
}

func (c *cursor) summary(whole bool) (s table.Summary) {
	if whole {
		const usual = 14 // what engines write for an append, and the most that a map of 16 slots holds
		s.Properties = make(iceberg.Properties, usual)
	}
	for name := range c.members() {
		switch value := c.string(); {
		case name == "operation":
			s.Operation = table.Operation(value)
			if value == "" {
				c.giveUp()
			}
		case whole:
			s.Properties[name] = value
		}
	}
	if s.Operation == "" && len(s.Properties) > 0 { // as Java and iceberg-go read it
		s.Operation = table.OpOverwrite
	}
	return s
}

func (c *cursor) snapshots() (all []storedSnapshot) {
	var s snapshotParts
	for range c.elements {
		c.peek()
		start := c.at
		c.snapshot(&s, false)
		if s.firstRow < 0 {
			c.giveUp()
		}
		all = append(all, storedSnapshot{s.SnapshotID, s.SequenceNumber, c.text[start:c.at]})
	}
	return all
}

func (c *cursor) snapshotLog() (log []table.SnapshotLogEntry) {
	for range c.elements {
		var entry table.SnapshotLogEntry
		for name := range c.members() {
			switch name {
			case "snapshot-id":
				entry.SnapshotID = c.integer()
			case "timestamp-ms":
				entry.TimestampMs = c.integer()
			default:
				c.giveUp()
			}
		}
		log = append(log, entry)
	}
	return log
}

func (c *cursor) metadataLog() (log []table.MetadataLogEntry) {
	for range c.elements {
		var entry table.MetadataLogEntry
		for name := range c.members() {
			switch name {
			case "metadata-file":
				entry.MetadataFile = strings.Clone(c.string()) // it is handed down to the next hundred documents
			case "timestamp-ms":
				entry.TimestampMs = c.integer()
			default:
				c.giveUp()
			}
		}
		log = append(log, entry)
	}
	return log
}

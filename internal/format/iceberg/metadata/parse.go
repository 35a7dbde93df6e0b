package metadata

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
)

// ParseTable parses a table's metadata. It accepts and refuses what iceberg-go does, but for what Paimon publishes.
func ParseTable(text []byte) (*Document, error) { return parseTableWithin(text, limit.Depth{}) }

func parseTableWithin(text []byte, depth limit.Depth) (*Document, error) {
	d, err := parse(text, depth)
	if errors.Is(err, limit.ErrExceeded) {
		return nil, err
	}
	if err != nil {
		if d = parseRepaired(text); d == nil {
			return nil, err
		}
	}
	d.notePaimon()
	return d, nil
}

func parse(text []byte, depth limit.Depth) (_ *Document, err error) {
	defer errs.RefuseOnPanic(&err)
	if d := parsePlain(string(text), depth); d != nil {
		return d, nil
	}
	if err := depth.CheckJSON(text); err != nil {
		return nil, err
	}
	native, err := table.ParseMetadataBytes(text)
	if err != nil {
		return nil, err
	}
	d := &Document{Metadata: native, updated: native.LastUpdatedMillis(), text: string(text), headSize: len(text)}
	d.snapshotLog, d.metadataLog = slices.Collect(native.SnapshotLogs()), slices.Collect(native.PreviousFiles())
	for _, s := range native.Snapshots() {
		stored, err := storeSnapshot(s)
		if err != nil {
			return nil, err
		}
		d.snapshots = append(d.snapshots, stored)
	}
	return d, d.index()
}

// parsePlain checks the history itself, and gives iceberg-go the rest. It returns nil unless both are sound.
func parsePlain(text string, depth limit.Depth) *Document {
	d, c, members := &Document{text: text}, cursor{text: text}, map[string]string{}
	for name := range c.members() {
		c.unknown(name)
		if members[name] != "" {
			c.giveUp()
		}
		members[name] = "[]"
		switch name {
		case "snapshots":
			d.snapshots = c.snapshots()
		case "snapshot-log":
			d.snapshotLog = c.snapshotLog()
		case "metadata-log":
			d.metadataLog = c.metadataLog()
		default:
			if members[name] = c.raw(); members[name] == "" {
				c.giveUp()
			}
			d.headSize += len(name) + len(members[name])
		}
	}
	const around = 3 // the most levels that enclose a raw value
	if !c.ended() || depth.Check(c.deepest+around) != nil || d.index() != nil {
		return nil
	}
	if len(d.snapshots) > 0 {
		members["snapshots"] = d.stubs(members["current-snapshot-id"], members["refs"])
	}
	// iceberg-go checks a sort order against the schema, and in format v1 it compares the schemas' two forms.
	if strings.TrimSpace(members["default-sort-order-id"]) == "0" && members["schema"] == "" {
		var ok bool
		if members["schemas"], ok = d.takeSchemas(members["schemas"]); !ok {
			return nil
		}
	}
	head := []byte{'{'}
	for name, value := range members {
		head = appendMember(head, name, value)
	}
	var err error
	if d.Metadata, err = table.ParseMetadataBytes(append(head, '}')); err != nil {
		return nil
	}
	d.updated = d.Metadata.LastUpdatedMillis()
	if d.checkHistory() != nil {
		return nil
	}
	return d
}

// stubs stands for the snapshots that the refs are at, so that iceberg-go can check that they exist.
// It may miss one in an odd document, which iceberg-go then refuses until it is given the whole.
func (d *Document) stubs(current, refs string) string {
	var named map[string]struct {
		ID int64 `json:"snapshot-id"`
	}
	_ = json.Unmarshal([]byte(refs), &named)
	ids := []int64{(&cursor{text: current}).integer()}
	for _, ref := range named {
		ids = append(ids, ref.ID)
	}
	slices.Sort(ids)
	var stubs []string
	for _, id := range slices.Compact(ids) {
		if _, ok := d.positions[id]; ok {
			stubs = append(stubs, `{"timestamp-ms":0,"snapshot-id":`+strconv.FormatInt(id, 10)+"}")
		}
	}
	return "[" + strings.Join(stubs, ",") + "]"
}

// appendMember adds to an object that is not yet closed.
func appendMember(object []byte, name, value string) []byte {
	if len(object) > 1 {
		object = append(object, ',')
	}
	return append(append(strconv.AppendQuote(object, name), ':'), value...)
}

func (d *Document) index() error {
	d.positions = make(map[int64]int, len(d.snapshots))
	for i, s := range d.snapshots {
		d.positions[s.id] = i
		if len(d.positions) <= i {
			return fmt.Errorf("two snapshots have the id %d", s.id)
		}
	}
	return nil
}

// checkHistory makes the checks that iceberg-go would, had it been given the history.
func (d *Document) checkHistory() error {
	if last := d.LastSequenceNumber(); d.Version() > 1 {
		for _, s := range d.snapshots {
			if s.sequence > last {
				return fmt.Errorf("the sequence number of snapshot %d is above the table's last, %d", s.id, last)
			}
		}
	}
	if !inOrder(d.snapshotLog, d.updated, func(e table.SnapshotLogEntry) int64 { return e.TimestampMs }) ||
		!inOrder(d.metadataLog, d.updated, func(e table.MetadataLogEntry) int64 { return e.TimestampMs }) {
		return errors.New("a log goes back in time")
	}
	return nil
}

func inOrder[E any](log []E, last int64, timeOf func(E) int64) bool {
	const clockSkew = 60_000
	for _, entry := range slices.Backward(log) {
		if last-timeOf(entry) < -clockSkew {
			return false
		}
		last = timeOf(entry)
	}
	return true
}

package server

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/base/limit"
	icebergformat "github.com/lakedial/lakedial/internal/format/iceberg"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// ticket is a scan to plan, pinned to a snapshot and a schema. It needs no signature: it grants nothing,
// and says no more than a request to plan could.
type ticket struct {
	Table    uuid.UUID       `json:"table"`
	Snapshot *int64          `json:"snapshot,omitempty"`
	Schema   int             `json:"schema"`
	Filter   json.RawMessage `json:"filter,omitempty"`
	AnyCase  bool            `json:"any-case,omitempty"`
	Counted  []int           `json:"counted,omitempty"`
	Part     *plan.Part      `json:"part,omitempty"`
}

func newTicket(meta table.Metadata, body icebergrest.PlanRequest) (ticket, error) {
	v, err := icebergformat.AtHead(meta, body.SnapshotID, body.UseSnapshotSchema)
	if err != nil {
		return ticket{}, err
	}
	k := ticket{Table: meta.TableUUID(), Schema: v.Schema.ID, Filter: body.Filter,
		AnyCase: body.CaseSensitive != nil && !*body.CaseSensitive}
	if v.Snapshot != nil {
		k.Snapshot = &v.Snapshot.SnapshotID
	}
	for _, name := range body.StatsFields {
		field, ok := v.Schema.FindFieldByName(name)
		if !ok && k.AnyCase {
			field, ok = v.Schema.FindFieldByNameCaseInsensitive(name)
		}
		if !ok {
			return k, badRequest("stats-fields names the column %q, which the table lacks", name)
		}
		k.Counted = append(k.Counted, field.ID)
	}
	slices.Sort(k.Counted)
	k.Counted = slices.Compact(k.Counted)
	return k, nil
}

// encode leaves out the filter, and then the counts, if the ticket would be too long. Its plan then has more files, and no fewer rows.
func (k ticket) encode(longest int) string {
	text, _ := json.Marshal(k) // its filter has been read as JSON
	switch {
	case len(text) > longest && k.Filter != nil:
		k.Filter = nil
	case len(text) > longest && k.Counted != nil:
		k.Counted = nil
	default:
		return base64.RawURLEncoding.EncodeToString(text)
	}
	return k.encode(longest)
}

// find returns nil for what the table no longer has.
func (k ticket) find(meta table.Metadata) (snapshot *table.Snapshot, schema *iceberg.Schema) {
	if k.Snapshot != nil {
		snapshot = meta.SnapshotByID(*k.Snapshot)
	}
	if current := meta.CurrentSchema(); current.ID == k.Schema {
		return snapshot, current
	}
	for _, old := range meta.Schemas() {
		if old.ID == k.Schema {
			return snapshot, old
		}
	}
	return snapshot, nil
}

// redeem loads the request's table, and reads a ticket for it. missing is the type of the error for one that is no good.
func (c *call) redeem(ctx context.Context, encoded, missing string) (t *icebergformat.Table, k ticket, err error) {
	if t, err = c.planning(ctx); err != nil {
		return nil, k, err
	}
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	depth := limit.Depth{Levels: c.server.maxDepth}
	if err != nil || depth.CheckJSON(text) != nil || json.Unmarshal(text, &k) != nil || k.Table != t.Metadata.TableUUID() {
		return nil, k, &problem{http.StatusNotFound, missing, "this is no plan of this table"}
	}
	if snapshot, schema := k.find(t.Metadata); schema == nil || snapshot == nil && k.Snapshot != nil {
		return nil, k, &problem{http.StatusNotFound, missing, "the plan's snapshot has expired; plan the scan again"}
	}
	return t, k, nil
}

package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/metrics"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/metadata"
	"github.com/lakedial/lakedial/internal/restapi"
)

func listTables(ctx context.Context, c *call) error {
	return c.sendIdentifiers(c.catalog.ListTables(ctx, c.namespace))
}

func tableExists(ctx context.Context, c *call) error {
	exists, err := c.catalog.CheckTableExists(ctx, c.entry)
	return c.found(exists, err, catalog.ErrNoSuchTable)
}

func loadTable(ctx context.Context, c *call) error {
	t, err := c.catalog.LoadTable(ctx, c.entry)
	if err != nil {
		return err
	}
	tag := etag(t.Metadata(), t.MetadataLocation())
	for held := range strings.SplitSeq(c.r.Header.Get("If-None-Match"), ",") {
		if strings.TrimPrefix(strings.TrimSpace(held), "W/") == tag {
			c.w.Header().Set("ETag", tag)
			c.w.WriteHeader(http.StatusNotModified)
			return nil
		}
	}
	return c.sendTable(t.Metadata(), t.MetadataLocation())
}

// etag takes more than the location, which the hadoop catalog uses again for a new table of the same name.
func etag(meta table.Metadata, location string) string {
	state := fmt.Append(nil, meta.TableUUID(), " ", meta.LastUpdatedMillis(), " ", location)
	if metadata.IsPublished(meta) { // Paimon writes its files again in place
		state = append(state, meta.(*metadata.Document).Text()...)
	}
	sum := sha256.Sum256(state)
	return fmt.Sprintf(`"%x"`, sum[:16])
}

// textOf returns metadata as it is stored, with the fields that iceberg-go does not know.
func textOf(meta table.Metadata) ([]byte, error) {
	if document, ok := meta.(*metadata.Document); ok {
		return []byte(document.Text()), nil
	}
	return json.Marshal(meta)
}

func (c *call) sendTable(meta table.Metadata, location string) error {
	text, err := textOf(meta)
	if err != nil {
		return err
	}
	// Format v3 writes null here, which the protocol's schema does not allow. Absent means the same.
	var fields map[string]json.RawMessage
	if meta.CurrentSnapshot() == nil && json.Unmarshal(text, &fields) == nil && string(fields["current-snapshot-id"]) == "null" {
		delete(fields, "current-snapshot-id")
		if text, err = json.Marshal(fields); err != nil {
			return err
		}
	}
	if location != "" {
		c.w.Header().Set("ETag", etag(meta, location))
	}
	return send(c, restapi.Loaded{Location: location, Metadata: text})
}

func createTable(ctx context.Context, c *call) error {
	body, err := receive[restapi.NewTable](c)
	if err = cmp.Or(err, permit(ctx, body.Location, body.Properties)); err != nil {
		return err
	}
	opts := []catalog.CreateTableOpt{catalog.WithLocation(body.Location), catalog.WithProperties(body.Properties)}
	if body.Spec != nil {
		opts = append(opts, catalog.WithPartitionSpec(&body.Spec.PartitionSpec))
	}
	if body.Order != nil {
		opts = append(opts, catalog.WithSortOrder(body.Order.SortOrder))
	}
	create := c.catalog.CreateTable
	if body.Stage {
		create = c.catalog.StageTable
	}
	t, err := create(ctx, inside(c.namespace, body.Name), body.Schema, opts...)
	if err != nil {
		return err
	}
	return c.sendTable(t.Metadata(), t.MetadataLocation())
}

func registerTable(ctx context.Context, c *call) error {
	body, err := receive[restapi.Registration](c)
	if err = cmp.Or(err, permit(ctx, body.Location, nil)); err != nil {
		return err
	}
	var opts []catalog.RegisterOption
	if body.Overwrite {
		opts = append(opts, catalog.WithOverwrite())
	}
	t, err := c.catalog.RegisterTable(ctx, inside(c.namespace, body.Name), body.Location, opts...)
	if err != nil {
		return err
	}
	return c.sendTable(t.Metadata(), t.MetadataLocation())
}

func renameTable(ctx context.Context, c *call) error {
	body, err := receive[restapi.Rename](c)
	if err == nil { // a rename ends with a load, and by then it is too late to refuse
		_, err = c.catalog.LoadTable(ctx, identifierOf(body.Source))
	}
	if err == nil {
		_, err = c.catalog.RenameTable(ctx, identifierOf(body.Source), identifierOf(body.Destination))
	}
	return c.done(err)
}

func identifierOf(id restapi.Identifier) catalog.Identifier { return inside(id.Namespace, id.Name) }

func dropTable(ctx context.Context, c *call) error {
	switch purge, err := strconv.ParseBool(cmp.Or(c.r.URL.Query().Get("purgeRequested"), "false")); {
	case err != nil:
		return badRequest("purgeRequested must be true or false")
	case purge:
		return c.done(c.catalog.PurgeTable(ctx, c.entry))
	}
	return c.done(c.catalog.DropTable(ctx, c.entry))
}

func reportMetrics(ctx context.Context, c *call) error {
	body, err := receive[metrics.ReportMetricsRequest](c)
	if err == nil {
		c.server.log.DebugContext(ctx, "metrics report", "table", driver.Namespace(c.entry).String(), "principal", c.principal, "report", body)
	}
	return c.done(err)
}

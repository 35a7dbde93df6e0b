package server

import (
	"context"
	"errors"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/fileio"
	icebergformat "github.com/lakedial/lakedial/internal/format/iceberg"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// A plan is worked out while its request waits, and nothing is kept of it. Its id, and each of its plan tasks, is a ticket
// from which any replica works out the same again.

// defaultPartFiles is about how many files one reply has.
const defaultPartFiles = 5000

func planScan(ctx context.Context, c *call, body icebergrest.PlanRequest) error {
	if body.StartSnapshotID != nil || body.EndSnapshotID != nil {
		return errs.Errorf(errors.ErrUnsupported, "this server does not plan incremental scans")
	}
	t, err := c.planning(ctx)
	if err != nil {
		return err
	}
	asked, err := newTicket(t.Metadata, body)
	if err != nil {
		return err
	}
	return c.sendPlan(ctx, t, asked)
}

func fetchPlan(ctx context.Context, c *call) error {
	t, asked, err := c.redeem(ctx, c.planID, "NoSuchPlanIdException")
	if err != nil {
		return err
	}
	return c.sendPlan(ctx, t, asked)
}

func cancelPlan(ctx context.Context, c *call) error {
	_, _, err := c.redeem(ctx, c.planID, "NoSuchPlanIdException")
	return c.done(err)
}

func fetchTasks(ctx context.Context, c *call, body icebergrest.TasksRequest) error {
	t, asked, err := c.redeem(ctx, body.PlanTask, "NoSuchPlanTaskException")
	if err != nil {
		return err
	}
	r, err := asked.request(t)
	if err != nil {
		return err
	}
	tasks, err := planTasks(ctx, t, r, asked.Counted)
	if err != nil {
		return err
	}
	return send(c, tasks)
}

// planning loads the request's table. With an authorizer, only manifests in the table's home are read: its writer may have
// listed another table's, whose files and partition values the plan would then show.
func (c *call) planning(ctx context.Context) (*icebergformat.Table, error) {
	loaded, err := c.catalog.LoadTable(ctx, c.entry)
	if err != nil {
		return nil, err
	}
	t, err := core.Planning(ctx, loaded)
	if err != nil {
		return nil, err
	}
	folders := c.allowed
	if c.guardsPlaces() {
		folders = fileio.Folders{homeOf(loaded.MetadataLocation())}
		if err := c.allowed.Permit(folders...); err != nil {
			return nil, err
		}
	}
	t.Files = t.Files.Confined(folders)
	if t.Server != nil && !t.Server.Required() {
		t.Server = nil
	}
	return t, nil
}

// sendPlan answers with the tasks of the first part, and a ticket for each of the others.
func (c *call) sendPlan(ctx context.Context, t *icebergformat.Table, asked ticket) error {
	asked.Part = nil
	r, err := asked.request(t)
	if err != nil {
		return err
	}
	var parts []plan.Part
	if t.Server == nil { // the plan of a server behind this one comes whole
		if parts, err = t.Parts(ctx, r, c.server.partFiles); err != nil {
			return err
		}
	}
	if len(parts) > 0 {
		r.Part, parts = &parts[0], parts[1:]
	}
	const longestInURL, longestInAll = 1 << 10, 4 << 20
	reply := icebergrest.Plan{Status: icebergrest.PlanCompleted, ID: asked.encode(longestInURL)}
	if reply.Tasks, err = planTasks(ctx, t, r, asked.Counted); err != nil {
		return err
	}
	for i := range parts {
		asked.Part = &parts[i]
		reply.More = append(reply.More, asked.encode(longestInAll/len(parts)))
	}
	return send(c, reply)
}

func planTasks(ctx context.Context, t *icebergformat.Table, r plan.Request, counted []int) (icebergrest.Tasks, error) {
	result, err := t.Plan(ctx, r)
	if err != nil {
		return icebergrest.Tasks{}, err
	}
	codec := icebergrest.NewTaskCodec(t.Metadata, r.Schema)
	codec.Counted = counted
	return codec.Encode(result.Tasks)
}

// request gives each file all of its deletes, since a client may read the whole of it, whatever its filter.
func (k ticket) request(t *icebergformat.Table) (plan.Request, error) {
	r := plan.Request{Source: t.Source, Metadata: t.Metadata, Part: k.Part}
	r.Snapshot, r.Schema = k.find(t.Metadata)
	filter, err := icebergrest.DecodeFilter(k.Filter, r.Schema, !k.AnyCase)
	if err != nil {
		return r, err
	}
	r.Filter, err = predicate.Bind(r.Schema, filter, true)
	if errors.Is(err, errors.ErrUnsupported) { // such as a test inside a list, which is left to the client
		return r, nil
	}
	return r, err
}

package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"

	"github.com/lakedial/lakedial/internal/base/credential"
	"github.com/lakedial/lakedial/internal/base/httpx"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/fileio/settings"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// planTimeout bounds a plan whose caller has set no deadline.
const planTimeout = 10 * time.Minute

// planner returns nil unless the server is to plan the table's scans.
func (r remote) planner(vending settings.Vending) func(context.Context, table.ScanPlanningRequest) (table.ScanPlanningResult, error) {
	if mode := r.settings[planningKey.Name]; mode == "client" || mode != "server" && !r.session.Load().routes[icebergrest.PlanScan] {
		return nil
	}
	return func(ctx context.Context, scan table.ScanPlanningRequest) (result table.ScanPlanningResult, err error) {
		if scan.SnapshotID == nil { // the server would take the newest, which may not be the handle's
			current := scan.Metadata.CurrentSnapshot()
			if current == nil {
				return result, nil
			}
			scan.SnapshotID = &current.SnapshotID
		}
		if _, bounded := ctx.Deadline(); !bounded {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, planTimeout)
			defer cancel()
		}
		var plan icebergrest.Plan
		if err = r.awaitPlan(ctx, scan, &plan); err == nil {
			result.Tasks, err = r.gatherTasks(ctx, scan, plan.Tasks)
		}
		if err != nil {
			r.cancelPlan(ctx, plan)
			return table.ScanPlanningResult{}, err
		}
		result.IO = r.planIO(plan, vending)
		return result, nil
	}
}

func (r remote) awaitPlan(ctx context.Context, scan table.ScanPlanningRequest, plan *icebergrest.Plan) error {
	body := icebergrest.PlanRequest{SnapshotID: *scan.SnapshotID, Select: scan.SelectedFields, MinRows: scan.MinRowsRequested,
		CaseSensitive: scan.CaseSensitive, UseSnapshotSchema: scan.UseSnapshotSchema}
	if scan.RowFilter != nil {
		bound, err := iceberg.BindExpr(scan.Schema, scan.RowFilter, scan.CaseSensitive == nil || *scan.CaseSensitive)
		if err != nil {
			return err
		}
		// Binding gives each value its column's type. A filter that has no JSON form only prunes nothing: the scan applies it.
		if body.Filter, err = json.Marshal(bound); err != nil {
			body.Filter, body.MinRows = nil, nil
		}
	}
	request, err := r.withToken(newPost(ctx, r.client, icebergrest.PlanScan, target{Key: r.key}, body))
	for n := 1; err == nil; n++ {
		if _, err = r.read(ctx, request, plan); err != nil {
			break
		}
		switch plan.Status {
		case "completed":
			return nil
		case "submitted":
		default:
			problem := cmp.Or(plan.Error, &icebergrest.Problem{})
			return fmt.Errorf("the server's plan ended as %q: %s", httpx.Tidy(plan.Status, nil), httpx.Tidy(problem.Type+" "+problem.Message, r.auth.secrets))
		}
		if err = retry.Sleep(ctx, retry.Poll.Delay(n)); err == nil {
			request, err = r.withToken(r.newRequest(ctx, icebergrest.FetchPlan, target{Key: r.key, planID: plan.ID}))
		}
	}
	return err
}

// gatherTasks follows a plan's parts, and theirs, level by level.
func (r remote) gatherTasks(ctx context.Context, scan table.ScanPlanningRequest, first icebergrest.Tasks) (all []table.FileScanTask, _ error) {
	decoder, asked := newTaskDecoder(scan), map[string]bool{}
	for level := []icebergrest.Tasks{first}; len(level) > 0; {
		var parts []string
		for _, tasks := range level {
			decoded, err := decoder.decode(tasks)
			if err != nil {
				return nil, fmt.Errorf("the server's plan cannot be used: %w", err)
			}
			all, parts = append(all, decoded...), append(parts, tasks.More...)
		}
		for _, part := range parts {
			if asked[part] { // going on would repeat rows, or never end
				return nil, errors.New("the server's plan names one of its parts twice")
			}
			asked[part] = true
		}
		level = make([]icebergrest.Tasks, len(parts))
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(fileio.Parallelism)
		for i, part := range parts {
			group.Go(func() error {
				request, err := r.withToken(newPost(ctx, r.client, icebergrest.FetchTasks, target{Key: r.key}, icebergrest.TasksRequest{PlanTask: part}))
				if err == nil {
					_, err = r.read(ctx, request, &level[i])
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// cancelPlan lets the server release a plan that will not be read. It times the plan out if this fails.
func (r remote) cancelPlan(ctx context.Context, plan icebergrest.Plan) {
	if plan.ID == "" || plan.Status != "submitted" && plan.Status != "completed" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportTimeout)
	defer cancel()
	if request, err := r.withToken(r.newRequest(ctx, icebergrest.CancelPlan, target{Key: r.key, planID: plan.ID})); err == nil {
		_ = r.sendOnce(ctx, request)
	}
}

// planIO returns nil unless the plan comes with credentials for its files.
func (r remote) planIO(plan icebergrest.Plan, vending settings.Vending) table.PlanIO {
	lease := settings.Usable(plan.Grants)
	if len(lease.Value) == 0 || r.delegation == never {
		return nil
	}
	id := plan.ID
	vending.Grants = &credential.Source[[]settings.Grant]{Fetch: func(ctx context.Context, _ *grantsLease) (grantsLease, error) { return r.renewGrants(ctx, id) }}
	vending.Grants.Set(lease)
	return &planFiles{r.env.Files.Vended(vending)}
}

type planFiles struct{ store *fileio.FileSystem }

func (p *planFiles) Load(ctx context.Context) (icebergio.IO, error) { return p.store.IO(ctx) }

func (p *planFiles) Close() error { return nil }

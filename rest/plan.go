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
func (r tableClient) planner(vending settings.Vending) func(context.Context, table.ScanPlanningRequest) (table.ScanPlanningResult, error) {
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
		if result.Tasks, err = r.planTasks(ctx, scan, &plan); err != nil {
			r.cancelPlan(ctx, plan)
			return table.ScanPlanningResult{}, err
		}
		result.IO = r.planIO(plan, vending)
		return result, nil
	}
}

// planTasks submits a plan and waits for its tasks. Even if it fails, it leaves the server's last account of the plan in plan.
func (r tableClient) planTasks(ctx context.Context, scan table.ScanPlanningRequest, plan *icebergrest.Plan) ([]table.FileScanTask, error) {
	body := icebergrest.PlanRequest{SnapshotID: *scan.SnapshotID, Select: scan.SelectedFields, MinRows: scan.MinRowsRequested,
		CaseSensitive: scan.CaseSensitive, UseSnapshotSchema: scan.UseSnapshotSchema}
	if scan.RowFilter != nil {
		bound, err := iceberg.BindExpr(scan.Schema, scan.RowFilter, scan.CaseSensitive == nil || *scan.CaseSensitive)
		if err != nil {
			return nil, err
		}
		// Binding gives each value its column's type. A filter that has no JSON form only prunes nothing: the scan applies it.
		if body.Filter, err = json.Marshal(bound); err != nil {
			body.Filter, body.MinRows = nil, nil
		}
	}
	if err := r.get(ctx, icebergrest.PlanScan, target{Key: r.key, bearer: r.bearer, body: body}, plan); err != nil {
		return nil, err
	}
	for n := 1; plan.Status == "submitted"; n++ {
		if err := retry.Sleep(ctx, retry.Poll.Delay(n)); err != nil {
			return nil, err
		}
		if err := r.get(ctx, icebergrest.FetchPlan, target{Key: r.key, bearer: r.bearer, planID: plan.ID}, plan); err != nil {
			return nil, err
		}
	}
	if plan.Status != "completed" {
		problem := cmp.Or(plan.Error, &icebergrest.Problem{})
		return nil, fmt.Errorf("the server's plan ended as %q: %s",
			httpx.Tidy(plan.Status, nil), httpx.Tidy(problem.Type+" "+problem.Message, r.auth.secrets))
	}
	return r.gatherTasks(ctx, scan, plan.Tasks)
}

// gatherTasks follows a plan's parts, and theirs, level by level.
func (r tableClient) gatherTasks(ctx context.Context, scan table.ScanPlanningRequest, first icebergrest.Tasks,
) (all []table.FileScanTask, _ error) {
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
		err := fileio.InParallel(ctx, parts, func(ctx context.Context, i int, part string) error {
			t := target{Key: r.key, bearer: r.bearer, body: icebergrest.TasksRequest{PlanTask: part}}
			return r.get(ctx, icebergrest.FetchTasks, t, &level[i])
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// cancelPlan lets the server release a plan that will not be read. It times the plan out if this fails.
func (r tableClient) cancelPlan(ctx context.Context, plan icebergrest.Plan) {
	if plan.ID == "" || plan.Status != "submitted" && plan.Status != "completed" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportTimeout)
	defer cancel()
	_ = r.sendOnce(ctx, icebergrest.CancelPlan, target{Key: r.key, bearer: r.bearer, planID: plan.ID})
}

// planIO returns nil unless the plan comes with credentials for its files.
func (r tableClient) planIO(plan icebergrest.Plan, vending settings.Vending) table.PlanIO {
	lease := settings.Usable(plan.Grants)
	if len(lease.Value) == 0 || r.delegation == never {
		return nil
	}
	id := plan.ID
	vending.Grants = &credential.Source[[]settings.Grant]{Fetch: func(ctx context.Context, _ *grantsLease) (grantsLease, error) {
		return r.renewGrants(ctx, id)
	}}
	vending.Grants.Set(lease)
	return &planFiles{r.env.Files.Vended(vending)}
}

type planFiles struct{ store *fileio.FileSystem }

func (p *planFiles) Load(ctx context.Context) (icebergio.IO, error) { return p.store.IO(ctx) }

func (p *planFiles) Close() error { return nil }

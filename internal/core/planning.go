package core

import (
	"context"

	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/fileio"
	icebergformat "github.com/lakedial/lakedial/internal/format/iceberg"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
	"github.com/lakedial/lakedial/internal/format/paimon/icebergcompat"
	"github.com/lakedial/lakedial/internal/format/predicate"
	"github.com/lakedial/lakedial/internal/write/keys"
)

// Planning returns the ways to plan a scan of t, whoever loaded it.
func Planning(ctx context.Context, t *table.Table) (*icebergformat.Table, error) {
	if h := HandleOf(ctx, t); h != nil {
		return h.planning(t.Identifier(), t.Metadata(), t.MetadataLocation()), nil
	}
	files, err := fileio.Behind(ctx, t.FS)
	if err != nil {
		return nil, err
	}
	return &icebergformat.Table{Metadata: t.Metadata(), MetadataLocation: t.MetadataLocation(), Source: plan.Source{Files: files}}, nil
}

// KeyIndex returns the cache of keys of the catalog that loaded t. It is nil, which keeps nothing, if that is not ours.
func KeyIndex(ctx context.Context, t *table.Table) *keys.Index {
	if h := HandleOf(ctx, t); h != nil {
		return h.loader.rowKeys
	}
	return nil
}

func (h *Handle) planning(id Identifier, meta table.Metadata, location string) *icebergformat.Table {
	t := &icebergformat.Table{Metadata: meta, MetadataLocation: location}
	t.Source = plan.Source{Files: h.access.Files, Scope: backend.CacheKey(h.key).Scope, Owner: h.key.String() + meta.TableUUID().String()}
	t.Run = func(ctx context.Context, work func(context.Context, *plan.Planner) error) error {
		return h.catalog.do(ctx, reads("PlanFiles", "plan a scan of"), id, func(ctx context.Context, in *Instance) error {
			return work(ctx, in.planner)
		})
	}
	// A transaction's staged table has its folder in place of a metadata file. No server knows its snapshots.
	if committed := location != "" && location != meta.Location(); committed && h.access.Planner != nil {
		t.Server = tableServer{h.access.Planner, h.loader, meta}
	}
	return t
}

// tableServer holds the storage of a server's plans to what the table's own is held to.
type tableServer struct {
	plan.Server
	loader *Instance
	meta   table.Metadata
}

func (s tableServer) Plan(ctx context.Context, r plan.Request) (plan.Result, error) {
	result, err := s.Server.Plan(ctx, r)
	if result.Files != nil {
		result.Files = s.hold(result.Files)
	}
	return result, err
}

func (s tableServer) Files(ctx context.Context, planID string) (*fileio.FileSystem, error) {
	files, err := s.Server.Files(ctx, planID)
	if err != nil {
		return nil, err
	}
	return s.hold(files), nil
}

func (s tableServer) hold(files *fileio.FileSystem) *fileio.FileSystem {
	return icebergcompat.Storage(s.loader.reach(files), s.meta)
}

var _ table.ScanPlanner = (*Handle)(nil)

// SupportsRemoteScanPlanning lets iceberg-go's own scan use our planner, which it does unless its planning mode is local.
func (*Handle) SupportsRemoteScanPlanning() bool { return true }

// PlanFiles implements table.ScanPlanner.
func (h *Handle) PlanFiles(ctx context.Context, request table.ScanPlanningRequest) (planned table.ScanPlanningResult, _ error) {
	t := h.planning(request.Identifier, request.Metadata.(table.Metadata), request.MetadataLocation)
	v, err := icebergformat.AtHead(t.Metadata, request.SnapshotID, *request.UseSnapshotSchema)
	if err != nil {
		return planned, err
	}
	filter, err := predicate.Bind(v.Schema, request.RowFilter, *request.CaseSensitive)
	if err != nil {
		return planned, err
	}
	result, err := t.Plan(ctx, v.Request(t.Source, filter))
	planned.Tasks = result.Tasks
	if result.Files != nil {
		planned.IO = &planFiles{result.Files.IO}
	}
	return planned, err
}

type planFiles struct{ open table.FSysF }

func (p *planFiles) Load(ctx context.Context) (icebergio.IO, error) { return p.open(ctx) }
func (*planFiles) Close() error                                     { return nil }

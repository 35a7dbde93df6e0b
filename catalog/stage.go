package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

func (c *client) StageTable(ctx context.Context, id Identifier, s *iceberg.Schema, opts ...CreateTableOpt) (t *table.Table, _ error) {
	err := c.write(ctx, operation{"StageTable", "stage table"}, id, func(ctx context.Context) error {
		def, updates, err := c.define(s, opts)
		if err != nil {
			return err
		}
		if len(updates) > 0 {
			return fmt.Errorf("%w: staged updates are for CreateTable; commit them to the staged table instead", iceberg.ErrInvalidArgument)
		}
		key, err := c.newKey(ctx, id)
		if err != nil {
			return err
		}
		state, err := c.stage(ctx, key, def)
		if err != nil {
			return err
		}
		h := c.handle(key, state)
		h.staging = &staging{metadata: state.Metadata, turn: make(chan struct{}, 1)}
		t = h.table(id, state)
		return nil
	})
	return t, err
}

func (c *client) stage(ctx context.Context, key backend.Key, def backend.TableDefinition) (*backend.Table, error) {
	if err := c.require(ctx, FeatureStagedCreate); err != nil {
		return nil, err
	}
	return c.backend.StageTable(ctx, key, def)
}

// staging is the state of a handle that StageTable made.
type staging struct {
	metadata table.Metadata
	turn     chan struct{} // held by the commit that is creating the table
	landed   atomic.Bool
}

// commit makes the first commit create the table. Those after it are ordinary.
func (s *staging) commit(ctx context.Context, c *client, commit backend.Commit) (*backend.Table, error) {
	if !s.landed.Load() {
		select {
		case s.turn <- struct{}{}:
			defer func() { <-s.turn }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if s.landed.Load() {
		return c.backend.CommitTable(ctx, commit)
	}
	state, err := c.commitCreation(ctx, s.metadata, commit)
	s.landed.Store(err == nil)
	return state, err
}

// commitCreation adds what iceberg-go leaves out of a commit to a staged table: that the table must not
// exist, and its definition.
func (c *client) commitCreation(ctx context.Context, staged table.Metadata, commit backend.Commit) (*backend.Table, error) {
	for _, r := range commit.Requirements {
		if err := r.Validate(staged); err != nil {
			return nil, errs.Tag(iceberg.ErrInvalidArgument, err)
		}
	}
	state, err := c.backend.CommitTable(ctx, backend.Commit{
		Key:          commit.Key,
		Requirements: []table.Requirement{table.AssertCreate()},
		Updates:      slices.Concat(metadata.CreateUpdates(staged), commit.Updates),
	})
	if errors.Is(err, ErrCommitFailed) { // which would make iceberg-go try again, on the rival's table
		return nil, errs.Errorf(ErrTableAlreadyExists, "the name was taken after the table was staged: %s", err.Error())
	}
	return state, err
}

package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// CommitEvent is what a hook of [WithCommitHook] is told.
type CommitEvent struct {
	Identifier Identifier
	// Err is nil if the change applied.
	Err error
	// Metadata and MetadataLocation are the table's state after a change that applied. They are empty
	// after a commit to several tables, if the backend does not report them.
	Metadata         table.Metadata
	MetadataLocation string
}

// commit runs a change to one table, and tells the hooks.
func (c *client) commit(ctx context.Context, op operation, id Identifier, change func(context.Context) (*backend.Table, error)) (state *backend.Table, _ error) {
	err := c.write(ctx, op, id, func(ctx context.Context) (err error) {
		state, err = change(ctx)
		return err
	})
	c.notify(ctx, id, state, err)
	return state, err
}

func (c *client) notify(ctx context.Context, id Identifier, state *backend.Table, err error) {
	c.recorder.Commit(ctx, err)
	tell(id, state, err)
	for _, hook := range c.hooks {
		event := core.Event{Identifier: slices.Clone(id), Err: err}
		if state != nil {
			event.Metadata, event.MetadataLocation = state.Metadata, state.Location
		}
		hook(ctx, event)
	}
}

func unpack(state *backend.Table, err error) (table.Metadata, string, error) {
	if err != nil {
		return nil, "", err
	}
	return state.Metadata, state.Location, nil
}

func (c *client) CommitTable(ctx context.Context, id Identifier, requirements []table.Requirement, updates []table.Update) (table.Metadata, string, error) {
	return unpack(c.commit(ctx, operation{"CommitTable", "commit to"}, id, func(ctx context.Context) (*backend.Table, error) {
		commit, err := c.translate(ctx, table.TableCommit{Identifier: id, Requirements: requirements, Updates: updates})
		if err != nil {
			return nil, err
		}
		return c.backend.CommitTable(ctx, commit)
	}))
}

func (c *client) CommitTransaction(ctx context.Context, commits []table.TableCommit) error {
	var states []*backend.Table
	err := c.write(ctx, operation{"CommitTransaction", "commit transaction"}, nil, func(ctx context.Context) error {
		translated, err := c.translateAll(ctx, commits)
		if err != nil {
			return err
		}
		if len(commits) == 1 { // which every backend can do
			state, err := c.backend.CommitTable(ctx, translated[0])
			states = []*backend.Table{state}
			return err
		}
		if err = c.require(ctx, FeatureMultiTableCommit); err == nil {
			states, err = c.backend.CommitTables(ctx, translated)
		}
		return err
	})
	if states == nil {
		states = make([]*backend.Table, len(commits))
	}
	for i, commit := range commits {
		c.notify(ctx, commit.Identifier, states[i], err)
	}
	return err
}

func (c *client) translateAll(ctx context.Context, commits []table.TableCommit) (translated []backend.Commit, _ error) {
	if len(commits) == 0 {
		return nil, ice.ErrEmptyCommitList
	}
	seen := map[string]bool{}
	for _, given := range commits {
		if len(given.Identifier) == 0 {
			return nil, ice.ErrMissingIdentifier
		}
		commit, err := c.translate(ctx, given)
		if err == nil && seen[commit.Key.String()] {
			err = fmt.Errorf("%w: the table has two commits; merge them", iceberg.ErrInvalidArgument)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", backend.Namespace(given.Identifier), err)
		}
		seen[commit.Key.String()] = true
		translated = append(translated, commit)
	}
	return translated, nil
}

func (c *client) translate(ctx context.Context, given table.TableCommit) (backend.Commit, error) {
	commit := backend.Commit{Updates: given.Updates}
	for _, r := range given.Requirements {
		if pin, ok := r.(backend.Precondition); ok {
			commit.Precondition = pin
		} else {
			commit.Requirements = append(commit.Requirements, r)
		}
	}
	err := checkPresent(given.Requirements, given.Updates)
	switch {
	case err != nil:
	case metadata.Creates(given.Requirements):
		if err = c.require(ctx, FeatureStagedCreate); err == nil {
			commit.Key, err = c.newKey(ctx, given.Identifier)
		}
	default:
		commit.Key, err = c.existingKey(ctx, given.Identifier, backend.IcebergTable)
	}
	return commit, err
}

var errNilChange = fmt.Errorf("%w: a requirement or an update is nil", iceberg.ErrInvalidArgument)

func checkPresent(requirements []table.Requirement, updates []table.Update) error {
	if slices.Contains(requirements, nil) || slices.Contains(updates, nil) {
		return errNilChange
	}
	return nil
}

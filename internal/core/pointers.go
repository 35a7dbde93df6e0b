package core

import (
	"context"
	"errors"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// Pointers is a catalog as mirrors and migrations use it: its entries' pointers and marks, past every cache.
// See mirroring.Target for its verbs. A name that the catalog's rules hide is an error here, not a missing entry.
type Pointers struct {
	Of Provider
	// Notify sends Polaris's notifications in place of changes.
	Notify bool
}

// Abilities is what a catalog can hold for a mirror.
type Abilities struct {
	mirroring.Traits
	backend.Features
	// RulesFoldCase means that the catalog's own properties take names that differ only in case for one.
	RulesFoldCase bool
}

func mirrorWrites(name, verb string) operation {
	return operation{name: name, verb: verb, access: mirrorWriting}
}

type targetCall[T any] func(context.Context, *Instance, mirroring.Target) (T, error)

func onTarget[T any](ctx context.Context, p Pointers, op operation, id Identifier, call targetCall[T]) (none T, _ error) {
	c, err := Of(p.Of)
	if err != nil {
		return none, err
	}
	return get(ctx, c, op, id, func(ctx context.Context, in *Instance) (T, error) {
		if err := in.reads.Connect(ctx); err != nil {
			return none, err
		}
		if !p.Notify {
			return call(ctx, in, in.target)
		}
		notifier, ok := in.target.(mirroring.Notifier)
		if !ok {
			return none, errs.Errorf(errors.ErrUnsupported, "only an Iceberg REST catalog takes notifications")
		}
		return call(ctx, in, notifier.Notifying())
	})
}

type keyedCall[T any] func(context.Context, mirroring.Target, backend.Key) (T, error)

func onEntry[T any](ctx context.Context, p Pointers, op operation, id Identifier, call keyedCall[T]) (T, error) {
	return onTarget(ctx, p, op, id, func(ctx context.Context, in *Instance, target mirroring.Target) (none T, _ error) {
		key, err := in.names.Key(ctx, id)
		if err != nil {
			return none, err
		}
		defer in.ttl.Forget(key) // so that a load which follows is no older
		return call(ctx, target, key)
	})
}

// Probe returns what the catalog can hold, once check has accepted that and the backend has answered.
// With toChange, a catalog that was opened read-only refuses it.
func (p Pointers) Probe(ctx context.Context, toChange bool, check func(Abilities) error) (Abilities, error) {
	op := reads("Probe", "probe")
	if toChange {
		op.access = mirrorWriting
	}
	return onTarget(ctx, p, op, nil, func(ctx context.Context, in *Instance, target mirroring.Target) (Abilities, error) {
		found := Abilities{target.Traits(), in.reads.Features(), in.rules.FoldsCase()}
		if err := check(found); err != nil {
			return found, err
		}
		return found, in.reads.Ping(ctx)
	})
}

// Listing is a namespace's entries with the pointers that come free, and the backend's name for it.
type Listing struct {
	Namespace backend.Namespace
	Entries   []backend.Entry
}

// List lists a namespace.
func (p Pointers) List(ctx context.Context, id Identifier) (Listing, error) {
	op := reads("ListEntries", "list entries of")
	return onTarget(ctx, p, op, id, func(ctx context.Context, in *Instance, _ mirroring.Target) (l Listing, err error) {
		if l.Namespace, err = in.names.Namespace(ctx, id); err != nil {
			return l, err
		}
		for entry, err := range in.names.Entries(ctx, l.Namespace, backend.AnyFormat) {
			if err != nil {
				return Listing{}, err
			}
			l.Entries = append(l.Entries, entry)
		}
		return l, nil
	})
}

var lookAt = reads("LoadPointer", "look at")

// Current returns an entry's pointer.
func (p Pointers) Current(ctx context.Context, id Identifier) (backend.Pointer, error) {
	return onEntry(ctx, p, lookAt, id, func(ctx context.Context, target mirroring.Target, key backend.Key) (backend.Pointer, error) {
		return target.CurrentPointer(ctx, key)
	})
}

// CurrentOfListed is Current for an entry of a Listing, whose name needs no translating.
func (p Pointers) CurrentOfListed(ctx context.Context, key backend.Key) (backend.Pointer, error) {
	return onTarget(ctx, p, lookAt, key.Levels(), func(ctx context.Context, _ *Instance, target mirroring.Target) (backend.Pointer, error) {
		return target.CurrentPointer(ctx, key)
	})
}

// Entry returns an entry's pointer and its mark.
func (p Pointers) Entry(ctx context.Context, id Identifier) (mirroring.Entry, error) {
	return onEntry(ctx, p, lookAt, id, func(ctx context.Context, target mirroring.Target, key backend.Key) (mirroring.Entry, error) {
		return target.Entry(ctx, key, "")
	})
}

// Describe is DescribeTable, with the backend's own names for the columns.
func (p Pointers) Describe(ctx context.Context, id Identifier) (*lake.TableInfo, error) {
	return onTarget(ctx, p, describeTable, id, func(ctx context.Context, in *Instance, _ mirroring.Target) (*lake.TableInfo, error) {
		key, err := in.names.Key(ctx, id)
		if err != nil {
			return nil, err
		}
		return in.describe(ctx, in.ttl.Bypassed(), key)
	})
}

// Set makes or moves an entry, if it is as base saw it.
func (p Pointers) Set(ctx context.Context, id Identifier, base mirroring.Entry, next mirroring.State) (backend.Pointer, error) {
	op := mirrorWrites("SetPointer", "register")
	return onEntry(ctx, p, op, id, func(ctx context.Context, target mirroring.Target, key backend.Key) (backend.Pointer, error) {
		return target.SetPointer(ctx, key, base, next)
	})
}

// Unregister removes an entry, if it is as base saw it.
func (p Pointers) Unregister(ctx context.Context, id Identifier, base mirroring.Entry) error {
	op := mirrorWrites("Unregister", "remove")
	_, err := onEntry(ctx, p, op, id, func(ctx context.Context, target mirroring.Target, key backend.Key) (struct{}, error) {
		return struct{}{}, target.Unregister(ctx, key, base)
	})
	return err
}

// RepairVersionHint is for a catalog that has Traits.Folders.
func (p Pointers) RepairVersionHint(ctx context.Context, id Identifier, ours string) (backend.Pointer, error) {
	op := mirrorWrites("RepairVersionHint", "repair the version hint of")
	return onEntry(ctx, p, op, id, func(ctx context.Context, target mirroring.Target, key backend.Key) (backend.Pointer, error) {
		return target.(mirroring.HintRepairer).RepairVersionHint(ctx, key, ours)
	})
}

package conformance

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	_ "github.com/lakedial/lakedial/hadoop" // as the backend of other tests
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	_ "github.com/lakedial/lakedial/jdbc" // likewise
)

// Fault decides what becomes of the first request that changes an entry, under the context that carries it.
type Fault struct {
	// Intercept runs in place of the request, and may call send at any time or never.
	Intercept func(send func() error) error
	// Blind makes every look at the catalog fail once Intercept has run.
	Blind bool
	// Recurring applies it to every such request.
	Recurring bool

	struck atomic.Bool
}

type faultKey struct{}

// In returns a context that carries the fault.
func (f *Fault) In(ctx context.Context) context.Context { return context.WithValue(ctx, faultKey{}, f) }

// ErrCut is what a caller sees of a lost request or a lost reply.
var ErrCut = io.ErrUnexpectedEOF

// LoseReply lets the request through, runs then, and hides the answer.
func LoseReply(then func()) *Fault {
	return &Fault{Intercept: func(send func() error) error {
		_ = send()
		then()
		return ErrCut
	}}
}

// Delay runs first, and only then lets the request through.
func Delay(first func()) *Fault {
	return &Fault{Intercept: func(send func() error) error {
		first()
		return send()
	}}
}

func intercept(ctx context.Context, request func(context.Context) error) error {
	f, _ := ctx.Value(faultKey{}).(*Fault)
	if f == nil || f.struck.Swap(true) && !f.Recurring {
		return request(ctx)
	}
	return f.Intercept(func() error { return request(context.WithoutCancel(ctx)) })
}

func blinded(ctx context.Context) error {
	if f, _ := ctx.Value(faultKey{}).(*Fault); f != nil && f.Blind && f.struck.Load() {
		return errors.New("the catalog is out of reach")
	}
	return nil
}

// interceptStores puts a layer that obeys faults between the engine and each linked driver, and those of the outside types.
func interceptStores(outside ...string) {
	for _, name := range append([]string{"dlf", "glue", "hadoop", "hms", "jdbc", "s3tables"}, outside...) {
		for _, kind := range []backend.Kind{backend.Iceberg(name), {Family: "hms", Backend: name}} {
			if configure, err := backend.Lookup(kind); err == nil {
				backend.Register(kind, withFaults(configure))
			}
		}
	}
}

func withFaults(configure backend.Driver) backend.Driver {
	return func(b *config.Properties, supplied backend.Options) (backend.Opener, error) {
		opener, err := configure(b, supplied)
		open := opener.Open
		opener.Open = func(env backend.Env) (backend.Service, error) {
			opened, err := open(env)
			if err != nil {
				return nil, err
			}
			store := faulty{opened.(backend.PointerStore)}
			switch opened := opened.(type) {
			case backend.NumberedFolder:
				return faultyFolders{store, opened}, nil
			case metastore:
				return faultyMetastore{store, opened}, nil
			case backend.ServiceAssigned:
				return faultyManaged{store, opened}, nil
			case backend.LabelStore:
				return faultyMarks{store, opened}, nil
			}
			return store, nil
		}
		return opener, err
	}
}

type faulty struct{ backend.PointerStore }

func (s faulty) Get(ctx context.Context, key backend.Key) (backend.Pointer, error) {
	if err := blinded(ctx); err != nil {
		return backend.Pointer{}, err
	}
	return s.PointerStore.Get(ctx, key)
}

func (s faulty) Swap(ctx context.Context, key backend.Key, base backend.Pointer, next backend.Revision) error {
	return intercept(ctx, func(ctx context.Context) error { return s.PointerStore.Swap(ctx, key, base, next) })
}

func (s faulty) SwapAll(ctx context.Context, moves []backend.Move) error {
	return intercept(ctx, func(ctx context.Context) error { return s.PointerStore.(backend.AtomicStore).SwapAll(ctx, moves) })
}

func (s faulty) Rename(ctx context.Context, from, to backend.Key, base backend.Pointer) error {
	return intercept(ctx, func(ctx context.Context) error { return s.PointerStore.Rename(ctx, from, to, base) })
}

func (s faulty) Drop(ctx context.Context, key backend.Key, base backend.Pointer) error {
	return intercept(ctx, func(ctx context.Context) error { return s.PointerStore.Drop(ctx, key, base) })
}

type metastore interface {
	backend.Resolver
	backend.HiveTables
}

type faultyMetastore struct {
	faulty
	metastore
}

func (s faultyMetastore) Resolve(ctx context.Context, key backend.Key) (backend.Resolved, error) {
	if err := blinded(ctx); err != nil {
		return backend.Resolved{}, err
	}
	return s.metastore.Resolve(ctx, key)
}

type faultyManaged struct {
	faulty
	backend.ServiceAssigned
}

type faultyMarks struct {
	faulty
	backend.LabelStore
}

func (s faultyMarks) GetLabelled(ctx context.Context, key backend.Key) (backend.Pointer, error) {
	if err := blinded(ctx); err != nil {
		return backend.Pointer{}, err
	}
	return s.LabelStore.GetLabelled(ctx, key)
}

type faultyFolders struct {
	faulty
	backend.NumberedFolder
}

func (s faultyFolders) Examine(ctx context.Context, m backend.Move) (backend.FolderState, error) {
	if err := blinded(ctx); err != nil {
		return backend.FolderState{}, err
	}
	return s.NumberedFolder.Examine(ctx, m)
}

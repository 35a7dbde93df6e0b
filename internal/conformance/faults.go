package conformance

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	_ "github.com/lakedial/lakedial/hadoop" // as the backend of other tests
	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/props"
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

// interceptStores puts a layer that obeys faults between the engine and each linked driver.
func interceptStores() {
	for _, backend := range []string{"dlf", "glue", "hadoop", "hms", "jdbc", "s3tables"} {
		configure, err := driver.Lookup(backend)
		if err != nil {
			continue
		}
		driver.Register(backend, func(b *props.Block, supplied driver.Supplied) (driver.Plan, error) {
			plan, err := configure(b, supplied)
			open := plan.OpenStore
			plan.OpenStore = func(env driver.Env) (driver.Store, error) {
				store, err := open(env)
				if folders, ok := store.(driver.FolderStore); ok {
					return faultyFolders{faulty{store}, folders}, err
				}
				if records, ok := store.(metastore); ok {
					return faultyMetastore{faulty{store}, records}, err
				}
				if managed, ok := store.(driver.ManagedStore); ok {
					return faultyManaged{faulty{store}, managed}, err
				}
				if marks, ok := store.(driver.MarkStore); ok {
					return faultyMarks{faulty{store}, marks}, err
				}
				return faulty{store}, err
			}
			return plan, err
		})
	}
}

type faulty struct{ driver.Store }

func (s faulty) Get(ctx context.Context, key driver.Key) (driver.Pointer, error) {
	if err := blinded(ctx); err != nil {
		return driver.Pointer{}, err
	}
	return s.Store.Get(ctx, key)
}

func (s faulty) Swap(ctx context.Context, key driver.Key, base driver.Pointer, next driver.Revision) error {
	return intercept(ctx, func(ctx context.Context) error { return s.Store.Swap(ctx, key, base, next) })
}

func (s faulty) SwapAll(ctx context.Context, moves []driver.Move) error {
	return intercept(ctx, func(ctx context.Context) error { return s.Store.(driver.AtomicStore).SwapAll(ctx, moves) })
}

func (s faulty) Rename(ctx context.Context, from, to driver.Key, base driver.Pointer) error {
	return intercept(ctx, func(ctx context.Context) error { return s.Store.Rename(ctx, from, to, base) })
}

func (s faulty) Drop(ctx context.Context, key driver.Key, base driver.Pointer) error {
	return intercept(ctx, func(ctx context.Context) error { return s.Store.Drop(ctx, key, base) })
}

type metastore interface {
	driver.Foreign
	driver.HiveStore
	driver.Publisher
}

type faultyMetastore struct {
	faulty
	metastore
}

type faultyManaged struct {
	faulty
	driver.ManagedStore
}

type faultyMarks struct {
	faulty
	driver.MarkStore
}

func (s faultyMarks) GetMarked(ctx context.Context, key driver.Key) (driver.Pointer, error) {
	if err := blinded(ctx); err != nil {
		return driver.Pointer{}, err
	}
	return s.MarkStore.GetMarked(ctx, key)
}

type faultyFolders struct {
	faulty
	driver.FolderStore
}

func (s faultyFolders) Examine(ctx context.Context, m driver.Move) (driver.Standing, error) {
	if err := blinded(ctx); err != nil {
		return driver.Standing{}, err
	}
	return s.FolderStore.Examine(ctx, m)
}

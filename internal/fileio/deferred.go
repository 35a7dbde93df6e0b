package fileio

import (
	"context"
	"sync"

	"github.com/lakedial/lakedial/internal/base/credential"
)

// VendedOnUse is Vended for a server that gives a table's credentials only when it is asked for them. fetch first
// runs when a file that is not local is wanted. If it gives no usable grant then, the store's own identity serves.
func (s *FileSystem) VendedOnUse(fetch func(context.Context) (Grant, error)) *FileSystem {
	grants := &credential.Source[[]Grant]{Fetch: func(ctx context.Context, old *credential.Lease[[]Grant]) (credential.Lease[[]Grant], error) {
		grant, err := fetch(ctx)
		lease := Usable([]Grant{grant})
		if err == nil && old != nil && len(old.Value) > 0 && len(lease.Value) == 0 {
			err = errNotGranted
		}
		return lease, err
	}}
	return &FileSystem{deferredResolver{s.resolver, grants, sync.OnceValue(func() resolver {
		if len(grants.Peek().Value) == 0 {
			return s.resolver
		}
		return s.resolver.vend(Vending{Grants: grants})
	})}, s.limits}
}

type deferredResolver struct {
	resolver
	grants *credential.Source[[]Grant]
	vended func() resolver // once grants has a lease
}

func (r deferredResolver) resolve(ctx context.Context, location string) (Bucket, string, error) {
	if l, err := Parse(location); err != nil || l.Scheme == "" || l.Scheme == "file" {
		return r.resolver.resolve(ctx, location)
	}
	if r.grants.Peek() == nil {
		if _, err := r.grants.Get(ctx); err != nil {
			return nil, "", err
		}
	}
	return r.vended().resolve(ctx, location)
}

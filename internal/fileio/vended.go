package fileio

import (
	"context"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lakedial/lakedial/internal/base/credential"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// Grant is the credentials that a catalog's server hands out for the locations that start with Prefix.
type Grant struct {
	Prefix string            `json:"prefix"`
	Config map[string]string `json:"config"`
}

// Vending is the storage access that a server gives for one table.
type Vending struct {
	// Settings says where the storage is, in Iceberg's property names.
	Settings map[string]string
	// Grants is nil if the server gives no credentials.
	Grants *credential.Source[[]Grant]
	// SignS3, if set, has the server sign each request that no grant covers.
	SignS3 func(r *http.Request, region string) error
}

// vendedKind is a kind of storage that can take vended credentials.
type vendedKind struct {
	serves func(scheme string) bool
	// holds reports whether a config has credentials of this kind.
	holds func(config map[string]string) bool
	// expiryKeys have milliseconds since the epoch. Each is the start of a key, since some end in a host's name.
	expiryKeys []string
	// implied, if set, reads an expiry from a credential itself.
	implied func(key, value string) time.Time
	// open returns a nil Bucket if the catalog's own storage is to be used.
	open func(ctx context.Context, v *vended, l Location, location string, grant *Grant) (Bucket, error)
}

var vendedKinds = []vendedKind{vendedS3, vendedGCS, vendedAzure}

// Usable returns the grants that hold credentials that we can use, with the time when the first of them expires.
func Usable(grants []Grant) (lease credential.Lease[[]Grant]) {
	for _, g := range grants {
		usable := false
		for _, kind := range vendedKinds {
			if kind.holds(g.Config) {
				usable, lease.Expires = true, earlier(lease.Expires, kind.expiry(g.Config))
			}
		}
		if usable {
			lease.Value = append(lease.Value, g)
		}
	}
	return lease
}

func (k vendedKind) expiry(config map[string]string) (at time.Time) {
	for key, value := range config {
		if k.implied != nil {
			at = earlier(at, k.implied(key, value))
		}
		for _, start := range k.expiryKeys {
			if ms, err := strconv.ParseInt(value, 10, 64); err == nil && ms > 0 && strings.HasPrefix(key, start) {
				at = earlier(at, time.UnixMilli(ms))
			}
		}
	}
	return at
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// choose returns the grant with the longest prefix of location, or nil. The first wins a tie.
func (k vendedKind) choose(grants []Grant, location string) (best *Grant) {
	for i, g := range grants {
		prefix := g.Prefix
		if strings.Contains(prefix, "://") && !strings.HasSuffix(prefix, "://") {
			prefix = canonical(prefix)
		}
		covers := prefix != "" && strings.HasPrefix(canonical(location)+"/", prefix) || strings.HasPrefix(location, g.Prefix)
		if covers && k.holds(g.Config) && (best == nil || len(g.Prefix) > len(best.Prefix)) {
			best = &grants[i]
		}
	}
	return best
}

// Vended returns a view of the store that uses what a server vends. It shares the store's connections.
func (s *FileSystem) Vended(v Vending) *FileSystem { return &FileSystem{s.resolver.vend(v), s.limits} }

func (r *router) vend(v Vending) resolver {
	return &vended{router: r, Vending: v, opened: map[vendedBucket]Bucket{}}
}

func (r readOnlyResolver) vend(v Vending) resolver { return readOnlyResolver{r.resolver.vend(v)} }

type vended struct {
	*router
	Vending

	openedMu sync.Mutex
	opened   map[vendedBucket]Bucket
}

type vendedBucket struct {
	scheme, name, prefix string
	granted              bool
}

func (v *vended) resolve(ctx context.Context, location string) (Bucket, string, error) {
	if err := v.usable(ctx, location); err != nil {
		return nil, "", err
	}
	l, err := v.config.parse(location)
	_, isMounted := mounted(v.options.Mounts, location)
	if kind, ok := v.kindFor(l, location); ok && err == nil && !isMounted {
		if bucket, err := v.bucketFor(ctx, kind, l, location); bucket != nil || err != nil {
			return bucket, l.Key, err
		}
	}
	return v.router.resolve(ctx, location)
}

func (v *vended) bucketFor(ctx context.Context, kind vendedKind, l Location, location string) (Bucket, error) {
	name := vendedBucket{scheme: l.Scheme, name: l.Bucket}
	var grant *Grant
	if v.Grants != nil {
		if grant = kind.choose(v.Grants.Peek().Value, location); grant != nil {
			name.prefix, name.granted = grant.Prefix, true
		}
	}
	v.openedMu.Lock()
	defer v.openedMu.Unlock()
	if bucket, ok := v.opened[name]; ok {
		return bucket, nil
	}
	bucket, err := kind.open(ctx, v, l, location, grant)
	if err == nil {
		v.opened[name] = bucket
	}
	return bucket, err
}

// settings returns the server's settings, as a grant refines them.
func (v *vended) settings(grant *Grant) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, v.Settings)
	if grant != nil {
		maps.Copy(merged, grant.Config)
	}
	return merged
}

// renewed returns the current config of the grant that covers location, and the way to report that it was refused.
func (v *vended) renewed(ctx context.Context, kind vendedKind, location string) (config map[string]string, reject func(), _ error) {
	lease, err := v.Grants.Get(ctx)
	if err != nil {
		return nil, nil, err
	}
	grant := kind.choose(lease.Value, location)
	if grant == nil {
		return nil, nil, errNotGranted
	}
	return grant.Config, func() { v.Grants.Reject(lease) }, nil
}

var errNotGranted = errs.Errorf(errs.ErrPermissionDenied,
	"the catalog's server vends no credentials for this location, and this machine's own identity is not used in their place; give storage keys for it")

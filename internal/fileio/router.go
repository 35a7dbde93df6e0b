package fileio

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"gocloud.dev/blob"
	"gocloud.dev/blob/memblob"

	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/httpx"
)

// Options is what a program gives a store besides properties.
type Options struct {
	Mounts     []Mount
	HTTPClient *http.Client
	// S3 replaces the registered opener for this store.
	S3 S3Opener
	// KeepFilesOpen, if it is set and holds at Close, leaves the store usable.
	KeepFilesOpen func() bool
}

// Mount serves the locations under Prefix from a caller's bucket.
type Mount struct {
	Prefix string
	Bucket *blob.Bucket
}

// S3Opener prepares an S3-compatible service, without any request, and returns a way to open its buckets.
type S3Opener func(S3Config, *http.Client) func(ctx context.Context, bucket string) (Bucket, error)

var registeredS3 S3Opener

// RegisterS3 is called by storage/s3 when it is imported.
func RegisterS3(open S3Opener) { registeredS3 = open }

type bucketName struct{ service, name string }

// router is the resolver that follows a Config.
type router struct {
	config    *Config // out of the reach of fmt, which prints a Store's router under %s
	options   Options
	transport *http.Transport // nil if the caller gave a client
	hdfs      HDFS            // nil if it is not linked

	mu       sync.RWMutex
	closed   bool
	services map[string]func(context.Context, string) (Bucket, error)
	buckets  map[bucketName]Bucket
}

// New returns a store. It makes no request.
func New(cfg Config, options Options) (*FileSystem, error) {
	if options.S3 == nil {
		options.S3 = registeredS3
	}
	if err := cfg.checkLinked(options.S3); err != nil {
		return nil, err
	}
	if cfg.hdfs.declared && cfg.hdfs.open == nil {
		return nil, errMissingHDFS
	}
	options.Mounts = slices.Clone(options.Mounts)
	for i, m := range options.Mounts {
		if m.Prefix == "" || m.Bucket == nil {
			return nil, config.Invalid("WithBucket needs a prefix and a bucket")
		}
		if !strings.HasSuffix(m.Prefix, "/") {
			options.Mounts[i].Prefix += "/"
		}
	}
	slices.SortStableFunc(options.Mounts, func(a, b Mount) int { return cmp.Compare(len(b.Prefix), len(a.Prefix)) })

	r := &router{
		config:   &cfg,
		options:  options,
		services: map[string]func(context.Context, string) (Bucket, error){},
		buckets:  map[bucketName]Bucket{},
	}
	if options.HTTPClient == nil {
		r.transport = httpx.NewTransport(cfg.connectTimeout, cfg.replyTimeout, cfg.connections)
		r.options.HTTPClient = &http.Client{Transport: r.transport}
	}
	if cfg.hdfs.open != nil {
		r.hdfs = cfg.hdfs.open()
	}
	return &FileSystem{r, cfg.limits}, nil
}

func missingS3(flavor string) error {
	return config.Invalid(`%s storage is not linked into this program; add: import _ "github.com/lakedial/lakedial/storage/s3"`, flavor)
}

func (r *router) resolve(ctx context.Context, location string) (Bucket, string, error) {
	if err := r.usable(ctx, location); err != nil {
		return nil, "", err
	}
	if m, ok := mounted(r.options.Mounts, location); ok {
		return NewObjectBucket(Blob{Bucket: m.Bucket}), location[len(m.Prefix):], nil
	}
	l, err := r.config.parse(location)
	if err != nil {
		return nil, "", err
	}
	if r.config.isOSSHDFS(l) {
		return nil, "", errOSSHDFS
	}
	var bucket Bucket
	switch l.Scheme {
	case "", "file":
		bucket = local{}
	case "mem":
		bucket, err = r.bucket(bucketName{"mem", l.Bucket}, func() (Bucket, error) {
			return NewObjectBucket(Blob{Bucket: memblob.OpenBucket(nil)}), nil
		})
	case "hdfs":
		bucket, err = r.hdfsBucket(l)
	case "viewfs":
		err = errs.Errorf(errors.ErrUnsupported, "ViewFS is not supported; use the hdfs:// location that its mount table points to")
	default:
		bucket, err = r.objectBucket(ctx, l)
	}
	return bucket, l.Key, err
}

func mounted(mounts []Mount, location string) (Mount, bool) {
	for _, m := range mounts {
		if strings.HasPrefix(location, m.Prefix) {
			return m, true
		}
	}
	return Mount{}, false
}

func (r *router) usable(ctx context.Context, location string) error {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.closed {
		return errs.Errorf(errs.ErrClosed, "the storage is closed")
	}
	return cmp.Or(ctx.Err(), Permit(ctx, location))
}

func (r *router) s3Bucket(ctx context.Context, l Location) (Bucket, error) {
	config, err := r.config.s3For(l.Scheme)
	if err != nil {
		return nil, err
	}
	if r.options.S3 == nil {
		return nil, missingS3(config.Flavor)
	}
	return r.bucket(bucketName{config.Flavor, l.Bucket}, func() (Bucket, error) {
		if r.services[config.Flavor] == nil {
			r.services[config.Flavor] = r.options.S3(config, r.options.HTTPClient)
		}
		return r.services[config.Flavor](ctx, l.Bucket)
	})
}

func (r *router) bucket(name bucketName, open func() (Bucket, error)) (Bucket, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if b, ok := r.buckets[name]; ok {
		return b, nil
	}
	b, err := open()
	if err == nil {
		r.buckets[name] = b
	}
	return b, err
}

func (r *router) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.transport != nil {
		defer r.transport.CloseIdleConnections()
	}
	if r.options.KeepFilesOpen != nil && r.options.KeepFilesOpen() {
		return nil
	}
	r.closed = true
	clear(r.buckets)
	if r.hdfs != nil {
		r.hdfs.Close()
	}
	return nil
}

func unsupported(what string) error {
	return errs.Errorf(errors.ErrUnsupported, "%s is not supported; use a local path, HDFS, an S3-compatible store, GCS, Azure, or storage.WithBucket", what)
}

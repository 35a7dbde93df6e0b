package s3tables

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3tables"

	"github.com/lakedial/lakedial/internal/auth/awsauth"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/retry"
)

// store implements backend.PointerStore and driver.ManagedStore.
type store struct {
	bucket  string
	service awsauth.Service
	api     *sdk.Client
	release func()
}

func open(c driverConfig, env backend.Env) (backend.PointerStore, error) {
	identity, err := env.Storage.S3()
	if err != nil {
		return nil, err
	}
	service := awsauth.Service{
		Name: "Amazon S3 Tables", Identity: identity,
		Region: c.region, RegionKey: backend.WarehouseKey.Name,
		Endpoint: c.endpoint, EndpointKey: endpointKey.Name,
	}
	settings, release := service.Config(env.HTTPClient, env.Files.Limits().Reply)
	return &store{bucket: c.bucket, service: service, api: sdk.NewFromConfig(settings), release: release}, nil
}

// once sends a change one time: a repeat of one that had applied would be refused, and pass for a conflict.
// net/http repeats a PUT or a DELETE only if none of it was written.
func once[In, Out any](ctx context.Context, operation func(context.Context, *In, ...func(*sdk.Options)) (*Out, error), in *In) (*Out, error) {
	ctx, cancel := retry.InFlight(ctx)
	defer cancel()
	return operation(ctx, in, func(o *sdk.Options) { o.Retryer = aws.NopRetryer{} })
}

func (s *store) Features() backend.Features { return backend.Features{Rename: true, Purge: true} }

func (s *store) Connect(context.Context) error { return nil }

func (s *store) Ping(ctx context.Context) error {
	_, err := s.api.ListNamespaces(ctx, &sdk.ListNamespacesInput{TableBucketARN: &s.bucket, MaxNamespaces: new(int32(1))})
	return s.classify(err)
}

func (s *store) Close() error {
	s.release()
	return nil
}

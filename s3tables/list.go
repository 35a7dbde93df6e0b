package s3tables

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3tables"
	"github.com/aws/aws-sdk-go-v2/service/s3tables/types"
	"golang.org/x/sync/errgroup"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
)

const (
	// pageSize is a tenth of the service's limit, since each name costs a request before its page is yielded.
	pageSize    = 100
	parallelism = 8
)

func (s *store) List(ctx context.Context, ns backend.Namespace) iter.Seq2[backend.Entry, error] {
	return func(yield func(backend.Entry, error) bool) {
		name, err := namespaceName(ns)
		if err != nil {
			yield(backend.Entry{}, err)
			return
		}
		input := &sdk.ListTablesInput{TableBucketARN: &s.bucket, Namespace: name, MaxTables: new(int32(pageSize))}
		for pages := sdk.NewListTablesPaginator(s.api, input); pages.HasMorePages(); {
			var entries []backend.Entry
			page, err := pages.NextPage(ctx)
			if err = s.inNamespace(err); err == nil {
				entries, err = s.tablesAmong(ctx, ns, page.Tables)
			}
			if err != nil {
				yield(backend.Entry{}, err)
				return
			}
			for _, entry := range entries {
				if !yield(entry, nil) {
					return
				}
			}
		}
	}
}

// tablesAmong leaves out the entries that have no metadata, which a listing does not tell apart.
// One that this identity may not look at is kept.
func (s *store) tablesAmong(ctx context.Context, ns backend.Namespace, page []types.TableSummary) ([]backend.Entry, error) {
	entries := make([]backend.Entry, len(page))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for i, summary := range page {
		group.Go(func() error {
			name := aws.ToString(summary.Name)
			entry, err := s.entry(ctx, backend.Key{Namespace: ns, Name: name})
			if entry.Base.Exists() || errors.Is(err, errs.ErrPermissionDenied) {
				entries[i] = backend.Entry{Name: name, Format: backend.IcebergTable}
				return nil
			}
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(entries, func(e backend.Entry) bool { return e.Name == "" }), err
}

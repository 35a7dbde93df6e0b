package backend

import (
	"context"
	"iter"

	"github.com/apache/iceberg-go"
)

// Reader is a catalog that is only ever read, and whose tables are not Iceberg's. Its verbs are Store's.
type Reader interface {
	Service
	Foreign

	ListNamespaces(ctx context.Context, parent Namespace) ([]string, error)
	LoadNamespace(ctx context.Context, ns Namespace) (iceberg.Properties, error)
	List(ctx context.Context, ns Namespace) iter.Seq2[Entry, error]
	Get(ctx context.Context, key Key) (Pointer, error)
}

// Each yields what list returns, or its error. list runs once iteration starts.
func Each[T any](list func() ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		items, err := list()
		if err != nil {
			yield(*new(T), err)
			return
		}
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

package hadoop_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestUnchangedTableLoadsInTwoRequests(t *testing.T) {
	var requests atomic.Int32
	c := testkit.Open(t, testkit.With(testkit.S3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		requests.Add(1)
		s3.ServeHTTP(w, r)
	}), "type", "hadoop", "warehouse", "s3://lake/w"))
	testkit.NewTable(t, c, orders)
	for row := range int64(10) { // past version 9, whose name starts like no other
		require.NoError(t, testkit.Append(t.Context(), c, orders, row))
		testkit.Load(t, c, orders)
		requests.Store(0)
		require.Len(t, testkit.Load(t, c, orders).Metadata().Snapshots(), int(row)+1)
		require.Equal(t, int32(2), requests.Load())
	}
}

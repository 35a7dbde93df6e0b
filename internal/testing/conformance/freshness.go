package conformance

import (
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var freshnessChecks = []check{anothersChangeShowsInTheNextLoad}

// The other catalog shares nothing with ours but the backend.
func anothersChangeShowsInTheNextLoad(s *session) {
	other := testkit.Open(s, s.block)
	for round := range int64(2) { // the second table's files may have the names and sizes of the first's
		created := testkit.NewTable(s, other, orders, "round", strconv.FormatInt(round, 10))
		require.NoError(s, testkit.Append(s.ctx, other, orders, round))
		loaded := s.load(orders)
		require.Equal(s, created.Metadata().TableUUID(), loaded.Metadata().TableUUID())
		require.Equal(s, []int64{round}, testkit.Planned(s, loaded))
		if round == 0 {
			hits := testkit.Stats(s.c, "table").Hits
			s.load(orders)
			require.Equal(s, hits+1, testkit.Stats(s.c, "table").Hits)
			require.NoError(s, other.PurgeTable(s.ctx, orders))
		}
	}
	require.NoError(s, testkit.Append(s.ctx, other, orders, 2))
	require.Equal(s, []int64{1, 2}, testkit.Planned(s, s.load(orders)))
	require.Equal(s, []int64{2}, testkit.Scanned(s, testkit.OpenTable(s, s.c, orders), testkit.Where(s, "id > 1")))
	require.NoError(s, other.PurgeTable(s.ctx, orders))
	require.ErrorIs(s, second(s.c.LoadTable(s.ctx, orders)), catalog.ErrNoSuchTable)
}

func hiveAnswersAreKeptOnlyIfAsked(s *session) {
	s.createEvents("tag", "hour")
	keeping := *s
	keeping.c = testkit.Open(s, testkit.With(s.block, "schema.cache.ttl-second", "-1", "partition.cache.ttl-second", "-1"))
	late := catalog.WithPartitionFilter(iceberg.GreaterThan(iceberg.Reference("hour"), int32(1)))
	require.Empty(s, slices.Concat(s.partitionNames(), keeping.partitionNames()))

	require.NoError(s, testkit.Open(s, s.block).AddPartitions(s.ctx, events, partitionOf("a", 1)))
	require.Len(s, s.partitionNames(), 1)
	require.Empty(s, keeping.partitionNames())

	require.NoError(s, keeping.c.AddPartitions(s.ctx, events, partitionOf("a", 2)))
	require.Equal(s, []string{"tag=a/hour=2"}, keeping.partitionNames(late))
	for range 2 { // what one caller does to an answer, the next does not see
		for _, p := range testkit.All(s, keeping.c.ListPartitions(s.ctx, events)) {
			require.Equal(s, []string{"a", ";"}, []string{p.Values[0].Value, p.Storage.SerDeProperties["separatorChar"]})
			p.Values[0].Value, p.Storage.SerDeProperties["separatorChar"] = "", ""
		}
		info, err := keeping.c.DescribeTable(s.ctx, events)
		require.NoError(s, err)
		require.Equal(s, []string{"a", "tag", "decimal(9,2)"}, []string{info.Properties["team"], info.PartitionKeys[0], info.RawTypes[0]})
		info.Properties["team"], info.PartitionKeys[0], info.RawTypes[0] = "", "", ""
	}
	require.Len(s, keeping.partitionNames(), 2)
	require.Equal(s, int64(1), testkit.Stats(keeping.c, "schema").Hits)

	require.NoError(s, s.c.DropPartition(s.ctx, events, "tag=a/hour=1"))
	keeping.c.Invalidate(sales)
	require.Len(s, keeping.partitionNames(), 1)
}

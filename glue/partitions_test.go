package glue_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/fakes/gluetest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

const (
	list = "GetPartitions"
	add  = "BatchCreatePartition"
)

var (
	events         = catalog.Identifier{"sales", "events"}
	tag, hour, day = iceberg.Reference("tag"), iceberg.Reference("hour"), iceberg.Reference("day")
)

// partitioned is a rig with the Hive table events.
type partitioned struct {
	*rig
	keys []string
}

// newPartitioned takes each key as its name and its type.
func newPartitioned(t *testing.T, width int, keys ...string) partitioned {
	r := partitioned{rig: newRig(t)}
	in := types.TableInput{TableType: new("EXTERNAL_TABLE"), StorageDescriptor: &types.StorageDescriptor{Location: new("s3://lake/events")}}
	for i := range width {
		in.StorageDescriptor.Columns = append(in.StorageDescriptor.Columns,
			types.Column{Name: new(fmt.Sprint("column_", i)), Type: new("bigint")})
	}
	for _, key := range keys {
		name, kind, _ := strings.Cut(key, " ")
		r.keys, in.PartitionKeys = append(r.keys, name), append(in.PartitionKeys, types.Column{Name: &name, Type: &kind})
	}
	r.put(events, in)
	return r
}

func (r partitioned) add(rows ...[]string) error {
	partitions := make([]catalog.Partition, len(rows))
	for i, row := range rows {
		for j, value := range row {
			partitions[i].Values = append(partitions[i].Values, catalog.PartitionValue{Key: r.keys[j], Value: value})
		}
	}
	return r.c.AddPartitions(r.t.Context(), events, partitions...)
}

// numbers is the values of n partitions that have one key.
func numbers(n int) (rows [][]string) {
	for i := range n {
		rows = append(rows, []string{strconv.Itoa(i)})
	}
	return rows
}

func (r partitioned) names(filter iceberg.BooleanExpression) (names []string) {
	for _, p := range testkit.All(r.t, r.c.ListPartitions(r.t.Context(), events, catalog.WithPartitionFilter(filter))) {
		names = append(names, p.Name)
	}
	slices.Sort(names)
	return names
}

func (r partitioned) lastExpression() string { return r.Calls(list)[r.Count(list)-1].Expression }

func TestFilterIsSentAsFarAsItCanBeWrittenSafely(t *testing.T) {
	r := newPartitioned(t, 1, "tag string", "hour int", "day date", "rate double")
	require.NoError(t, r.add([]string{"a", "1", "2024-01-02", "0.5"}))
	many := make([]int32, 1000)
	for i := range many {
		many[i] = int32(i)
	}
	a, odd := iceberg.EqualTo(tag, "a"), iceberg.EqualTo(tag, "' OR '1'='1")
	for _, c := range []struct {
		filter iceberg.BooleanExpression
		want   string
	}{
		{iceberg.NewAnd(a, iceberg.NewNot(iceberg.LessThan(hour, int32(-3)))), "(tag = 'a') AND (hour >= -3)"},
		{iceberg.NewOr(iceberg.GreaterThan(day, "2024-01-01"), iceberg.IsIn(tag, "b", "a")), "(day > '2024-01-01') OR (tag IN ('a', 'b'))"},
		{iceberg.NewAnd(odd, iceberg.EqualTo(hour, int32(1))), "hour = 1"},
		{iceberg.NewAnd(a, iceberg.IsIn(hour, many...)), "tag = 'a'"},
		{iceberg.NewOr(a, odd), ""},
		{iceberg.IsIn(tag, "a", `b\`), ""},
		{iceberg.EqualTo(iceberg.Reference("rate"), 0.5), ""},
	} {
		r.names(c.filter)
		require.Equal(t, c.want, r.lastExpression())
	}
}

// The same filter is run twice: once as usual, and once with the server refusing every expression.
func TestNarrowingNeverKeepsLessThanTheFilter(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 87))
	tags, hours, days := []string{"", "A", "a", "a b", "b", "o'x", `\`, "订", "10", "9", "~"}, []string{"-1", "007", "9", "10"},
		[]string{"1969-12-31", "2024-01-02", "2024-10-01"}
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	var generate func(depth int) iceberg.BooleanExpression
	generate = func(depth int) iceberg.BooleanExpression {
		switch n := random.IntN(6); {
		case depth > 0 && n < 2:
			return iceberg.NewAnd(generate(depth-1), generate(depth-1))
		case depth > 0 && n < 4:
			return iceberg.NewOr(generate(depth-1), generate(depth-1))
		case depth > 0 && n < 5:
			return iceberg.NewNot(generate(depth - 1))
		}
		i := max(random.IntN(4)-1, 0)
		key, values := []iceberg.Reference{tag, hour, day}[i], [][]string{tags, hours, days}[i]
		operations := []iceberg.Operation{iceberg.OpEQ, iceberg.OpNEQ, iceberg.OpLT, iceberg.OpLTEQ, iceberg.OpGT, iceberg.OpGTEQ,
			iceberg.OpIn, iceberg.OpIsNull}
		switch op := operations[random.IntN(len(operations))]; op {
		case iceberg.OpIn:
			return iceberg.IsIn(key, pick(values), pick(values), pick(values))
		case iceberg.OpIsNull:
			return iceberg.IsNull(key)
		default:
			return iceberg.LiteralPredicate(op, key, iceberg.StringLiteral(pick(values)))
		}
	}
	r := newPartitioned(t, 1, "tag string", "hour int", "day date")
	for _, value := range slices.Concat(tags, tags) {
		require.NoError(t, r.add([]string{value, pick(hours), pick(days)}))
	}
	r.Front("unfiltered", func(w http.ResponseWriter, c *gluetest.Call, serve func(http.ResponseWriter)) {
		if c.Expression != "" {
			gluetest.Fail(w, "InvalidInputException", "Unsupported expression")
			return
		}
		serve(w)
	})
	r.c = r.open("aws.glue.partition.num.segments", "1")
	unfiltered := partitioned{&rig{t: t, c: r.open("aws.glue.partition.num.segments", "1", "glue.access_key", "unfiltered")}, r.keys}
	narrowed := 0
	for range 150 {
		filter := generate(2)
		require.Equal(t, unfiltered.names(filter), r.names(filter), "%s as %s", filter, r.lastExpression())
		if r.lastExpression() != "" {
			narrowed++
		}
	}
	require.Greater(t, narrowed, 50)
}

func TestListingGoesOnWithoutAnExpressionThatGlueFails(t *testing.T) {
	r := newPartitioned(t, 1, "hour int", "order string")
	require.NoError(t, r.add([]string{"1", "a"}, []string{"", "b"}))
	require.Equal(t, []string{"hour=1/order=a"}, r.names(iceberg.EqualTo(hour, int32(1))), "a null in a number's place")
	require.Equal(t, []string{"hour=1/order=a"}, r.names(iceberg.EqualTo(iceberg.Reference("order"), "a")), "a reserved word")

	r = newPartitioned(t, 1, "hour int")
	require.NoError(t, r.add(numbers(60)...))
	r.c = r.open("aws.glue.partition.num.segments", "1")
	r.On(list, gluetest.Pass, gluetest.Pass, gluetest.Refuse("InvalidInputException", "On a later page"))
	require.Len(t, r.names(iceberg.GreaterThan(hour, int32(9))), 50, "none comes twice")
	require.Empty(t, r.lastExpression())
}

func TestSegmentsAreReadSideBySide(t *testing.T) {
	t.Parallel()
	r := newPartitioned(t, 1, "hour int")
	require.NoError(t, r.add(numbers(250)...))
	var arrived sync.WaitGroup
	arrived.Add(5)
	r.On(list, slices.Repeat([]gluetest.Trap{gluetest.After(func() { arrived.Done(); arrived.Wait() }, gluetest.Pass)}, 5)...)
	r.On(list, gluetest.Throttled)
	names := r.names(nil)
	require.Len(t, names, 250)
	require.Len(t, slices.Compact(names), 250)

	r.On(list, gluetest.Pass, gluetest.Pass, denied)
	requireRefusal(t, second(testkit.Collect(r.c.ListPartitions(t.Context(), events))), catalog.ErrPermissionDenied, "catalog")
}

func TestPartitionsAreAddedInBatchesThatFit(t *testing.T) {
	t.Parallel()
	for width, want := range map[int][]int{1: {100, 30}, 100: {100, 50, 50, 30}} {
		r := newPartitioned(t, width, "hour int")
		require.NoError(t, r.add(numbers(130)...))
		var sizes []int
		for _, c := range r.Calls(add) {
			sizes = append(sizes, len(c.PartitionInputList))
		}
		require.Equal(t, want, sizes)
		require.Len(t, r.names(nil), 130)
	}
}

func TestFailureOfOnePartitionInABatchIsSeen(t *testing.T) {
	t.Parallel()
	r := newPartitioned(t, 1, "hour int")
	failing := func(code string) gluetest.Trap {
		return answer(`{"Errors": [{"PartitionValues": ["1"], "ErrorDetail": {"ErrorCode": "` + code + `"}}]}`)
	}
	r.On(add, failing("AccessDeniedException"))
	err := r.add(numbers(2)...)
	requireRefusal(t, err, catalog.ErrPermissionDenied, "catalog")
	require.ErrorContains(t, err, "hour=1")

	r.On(add, failing("ThrottlingException"), failing("InternalServiceException"))
	require.NoError(t, r.add(numbers(2)...))
	require.Equal(t, []string{"hour=0", "hour=1"}, r.names(nil))
}

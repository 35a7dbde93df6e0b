package integration

import (
	"context"
	"errors"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

const alterTable = "alter_table_with_environment_context"

// locks returns the ids of the locks that are held or waited for.
func (m runningMetastore) locks(t *testing.T) []field[int64] {
	return callHMS[field[[]field[int64]]](t, m, "show_locks", field[struct{}]{}).Value
}

// lockOrders takes the lock as another program would.
func (m runningMetastore) lockOrders(t *testing.T) {
	type component struct {
		Type     int32  `thrift:"1"`
		Level    int32  `thrift:"2"`
		Database string `thrift:"3"`
		Table    string `thrift:"4"`
	}
	type request struct {
		Components []component `thrift:"1"`
		User       string      `thrift:"3"`
		Host       string      `thrift:"4"`
	}
	callHMS[struct{}](t, m, "lock", field[request]{request{[]component{{3, 2, "sales", "orders"}}, "nightly", "worker-7"}})
}

func loseReply(call testkit.ThriftCall) ([]byte, bool) { call.Forward(); return nil, true }
func loseRequest(testkit.ThriftCall) ([]byte, bool)    { return nil, true }

func (m runningMetastore) checkLostReplies(t *testing.T) {
	block, front := m.fronted(t, backend.StatusTimeoutKey, "500")
	c := testkit.Open(t, block)
	testkit.NewTable(t, c, orders)
	rows := int64(0)
	for _, method := range []string{alterTable, "lock", "heartbeat", "unlock"} {
		front.Once(method, loseReply)
		alters := front.Calls(alterTable)
		rows++
		requireAppend(t, c, rows)
		require.Equal(t, alters+1, front.Calls(alterTable), method)
		require.Empty(t, m.locks(t), method)
	}
	front.Once("unlock", loseRequest)
	rows++
	requireAppend(t, c, rows)
	require.Empty(t, m.locks(t))

	// The release outlasts an outage that the caller does not wait for.
	front.Handle(func(call testkit.ThriftCall) ([]byte, bool) {
		if call.Name == "unlock" {
			return loseRequest(call)
		}
		return testkit.Forward(call)
	})
	rows++
	requireAppend(t, c, rows)
	require.Len(t, m.locks(t), 1)
	front.Handle(testkit.Forward)
	require.Eventually(t, func() bool { return len(m.locks(t)) == 0 }, time.Minute, 200*time.Millisecond)

	front.Once("lock", loseRequest)
	require.ErrorIs(t, testkit.Append(t.Context(), c, orders, -1), catalog.ErrUnavailable)
	testkit.RequireTidy(t, testkit.Load(t, c, orders))

	// A request for the lock arrives after its sender has given up looking for it.
	var grant func() []byte
	front.Once("lock", func(call testkit.ThriftCall) ([]byte, bool) { grant = call.Forward; return nil, true })
	require.ErrorIs(t, testkit.Append(t.Context(), c, orders, -1), catalog.ErrUnavailable)
	require.NotNil(t, grant())
	require.Eventually(t, func() bool { return len(m.locks(t)) == 0 }, time.Minute, 200*time.Millisecond)

	// An alter that is held up beyond every wait is unknown, and finds its files there when it arrives.
	var deliver func() []byte
	front.Once(alterTable, func(call testkit.ThriftCall) ([]byte, bool) { deliver = call.Forward; return nil, true })
	err := testkit.Append(t.Context(), c, orders, rows+1)
	require.ErrorIs(t, err, catalog.ErrCommitStateUnknown)
	require.NotErrorIs(t, err, catalog.ErrCommitFailed)
	require.Empty(t, m.locks(t))
	requireRows(t, c, rows)
	deliver()
	requireRows(t, c, rows+1)
	testkit.RequireTidy(t, testkit.Load(t, c, orders))
}

// checkLateAlter has a rival commit while our alter is still on its way. A server that does not compare pointers
// then takes ours, so its files must be there.
func (m runningMetastore) checkLateAlter(t *testing.T) {
	block, front := m.fronted(t, backend.StatusTimeoutKey, "1000")
	c, rival := testkit.Open(t, block), testkit.Open(t, m.keys)
	testkit.NewTable(t, c, orders)
	late, rivals := make(chan func() []byte, 1), make(chan error, 1)
	front.Once(alterTable, func(call testkit.ThriftCall) ([]byte, bool) {
		late <- call.Forward
		go func() { rivals <- testkit.Append(t.Context(), rival, orders, 1) }()
		return nil, true
	})
	require.ErrorIs(t, testkit.Append(t.Context(), c, orders, 2), catalog.ErrCommitStateUnknown)
	require.NoError(t, <-rivals)
	(<-late)()
	require.Len(t, testkit.Rows(t, testkit.Load(t, c, orders)), 1)

	// The server would trim these, and we would lock another name than we wrote.
	for _, id := range []catalog.Identifier{{"sales", "orders "}, {" sales", "orders"}} {
		require.ErrorIs(t, testkit.Append(t.Context(), c, id, 3), catalog.ErrNoSuchTable)
	}
}

func (m runningMetastore) checkWaiting(t *testing.T) {
	block, front := m.fronted(t)
	c := testkit.Open(t, block)
	testkit.NewTable(t, c, orders)
	m.lockOrders(t)
	theirs := m.locks(t)

	err := testkit.Append(t.Context(), testkit.Open(t, testkit.With(block, "iceberg.hive.lock-timeout-ms", "200")), orders, -1)
	require.ErrorIs(t, err, catalog.ErrUnavailable)
	require.ErrorContains(t, err, `lock `+strconv.FormatInt(theirs[0].Value, 10)+` of user "nightly" on "worker-7"`)
	require.Equal(t, theirs, m.locks(t))

	for _, method := range []string{"lock", "check_lock"} {
		ctx, cancel := context.WithCancel(t.Context())
		front.Once(method, func(call testkit.ThriftCall) ([]byte, bool) { cancel(); return testkit.Forward(call) })
		err := testkit.Append(ctx, c, orders, -1)
		require.ErrorIs(t, err, context.Canceled)
		require.NotErrorIs(t, err, catalog.ErrCommitStateUnknown)
		require.Equal(t, theirs, m.locks(t), method)
	}

	front.Once("check_lock", func(call testkit.ThriftCall) ([]byte, bool) {
		callHMS[struct{}](t, m, "unlock", field[field[int64]]{theirs[0]})
		return testkit.Forward(call)
	})
	requireAppend(t, c, 1)
	require.Empty(t, m.locks(t))
	testkit.RequireTidy(t, testkit.Load(t, c, orders))
}

func TestLapsedLocks(t *testing.T) {
	t.Parallel()
	for version, env := range map[string]string{"2.3": os.Getenv("PEERS_ENV"), "1.2": os.Getenv("PEERS_JAVA8_ENV")} {
		t.Run(version, func(t *testing.T) {
			m := startHMS(t, nil, "PEERS_ENV="+env, "HMS_CONF=hive.txn.timeout=3s")
			m.checkLapsedLocks(t, version == "2.3")
		})
	}
}

func (m runningMetastore) checkLapsedLocks(t *testing.T, checksPointer bool) {
	const interval = "iceberg.hive.lock-heartbeat-interval-ms"
	block, front := m.fronted(t, interval, "200")
	c, rival := testkit.Open(t, block), testkit.Open(t, testkit.With(m.keys, interval, "200"))
	testkit.NewTable(t, c, orders)
	// overtake holds back one call, and every heartbeat, until the server has expired our lock and the rival has had it.
	overtake := func(method string, row int64, then testkit.ThriftHandler) {
		var struck atomic.Bool
		over := make(chan struct{})
		front.Handle(func(call testkit.ThriftCall) ([]byte, bool) {
			if call.Name == method && !struck.Swap(true) {
				assert.NoError(t, testkit.Append(t.Context(), rival, orders, row))
				close(over)
				return then(call)
			}
			if call.Name == "heartbeat" && struck.Load() {
				<-over
			}
			return testkit.Forward(call)
		})
	}

	overtake("heartbeat", 1, testkit.Forward)
	requireAppend(t, c, 2)
	require.Empty(t, m.locks(t))

	front.Once(alterTable, func(call testkit.ThriftCall) ([]byte, bool) {
		beats := front.Calls("heartbeat")
		assert.Eventually(t, func() bool { return front.Calls("heartbeat") > beats+30 }, time.Minute, 50*time.Millisecond)
		assert.Len(t, m.locks(t), 1, "heartbeats keep it for twice its life")
		return testkit.Forward(call)
	})
	requireAppend(t, c, 3)

	overtake(alterTable, 4, testkit.Forward)
	if checksPointer {
		requireAppend(t, c, 5)
		testkit.RequireTidy(t, testkit.Load(t, c, orders))
	} else {
		err := testkit.Append(t.Context(), c, orders, 5)
		require.ErrorIs(t, err, catalog.ErrCommitStateUnknown)
		require.ErrorContains(t, err, "lapsed")

		overtake(alterTable, 6, loseReply)
		require.ErrorIs(t, testkit.Append(t.Context(), c, orders, 7), catalog.ErrCommitStateUnknown)
	}
	require.Empty(t, m.locks(t))
}

func (m runningMetastore) checkFailover(t *testing.T) {
	block, first := m.fronted(t, "hive.metastore.client.socket.timeout", "20")
	other := testkit.NewThriftFront(t, m.address(), nil)
	c := testkit.Open(t, testkit.With(block, "hive.metastore.uris", "thrift://"+first.Address+",thrift://"+other.Address))
	testkit.NewTable(t, c, orders)

	const goroutines, each = 64, 3
	var (
		group sync.WaitGroup
		done  atomic.Int64
	)
	for range goroutines {
		group.Go(func() {
			for range each {
				assert.NoError(t,
					errors.Join(second(c.LoadTable(t.Context(), orders)), second(testkit.Collect(c.ListTables(t.Context(), orders[:1])))))
				if done.Add(1) == goroutines*each/3 {
					assert.Zero(t, other.Calls("get_table_req"))
					first.Close()
				}
			}
		})
	}
	group.Wait()
	require.Greater(t, other.Calls("get_table_req"), goroutines*each/2)
	requireAppend(t, c, 1)

	other.Close()
	_, err := c.LoadTable(t.Context(), orders)
	require.ErrorIs(t, err, catalog.ErrUnavailable)
	require.ErrorContains(t, err, first.Address)
	require.ErrorContains(t, err, other.Address)
}

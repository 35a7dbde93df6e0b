package integration

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/federation"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	restserver "github.com/lakedial/lakedial/rest/server"
)

const (
	replicaVariable = "LAKEDIAL_TEST_REPLICA"
	clientCount     = 64
)

// replicaJob is all that replicas share, beside the database.
type replicaJob struct{ Store, SecretHash string }

func (j replicaJob) registryOptions() []federation.Option {
	return []federation.Option{federation.WithStore(j.Store), federation.WithSecretResolver(func(context.Context, string) (string, error) {
		return "rig-password", nil
	})}
}

// runReplica makes this process a gateway on the listener that it has inherited, until its parent is gone.
func runReplica(text string) error {
	var job replicaJob
	if err := json.Unmarshal([]byte(text), &job); err != nil {
		return err
	}
	r, err := federation.New(context.Background(), job.registryOptions()...)
	if err != nil {
		return err
	}
	policy, err := restserver.NewPolicy([]restserver.Principal{{Name: "writer", SecretHash: job.SecretHash, Roles: []string{"writer"}}},
		[]restserver.Role{{Name: "writer", Grants: writerAndReader["writer"]}})
	if err != nil {
		return err
	}
	audit := slog.New(slog.NewJSONHandler(io.Discard, nil))
	handler, err := restserver.New(r, restserver.WithAuthorizer(policy),
		restserver.WithOAuth2(policy, restserver.Signing{Keys: [][]byte{[]byte(testkit.SigningKey)}}),
		restserver.WithLogger(slog.Default()), restserver.WithAudit(func(ctx context.Context, d restserver.Decision) {
			audit.InfoContext(ctx, "audit", "decision", d)
		}))
	if err != nil {
		return err
	}
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	if err != nil {
		return err
	}
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); _ = listener.Close() }()
	return http.Serve(listener, handler)
}

// cluster is two gateway processes, whose registry and catalog are in one database. As a transport it is their
// balancer: it sends requests to each in turn, and tries the other only if it cannot connect.
type cluster struct {
	direct    catalog.Catalog
	clients   []catalog.Catalog
	replicas  [2]*exec.Cmd
	addresses [2]string
	transport http.Transport

	turn atomic.Int64
	// fuse counts down the commits that the first replica applies. At zero it is killed, and that reply is lost.
	fuse atomic.Int64
}

func (s sqlServer) startCluster(t testing.TB) *cluster {
	database := s.newDatabase(t)
	block := s.blockAt(t, s.address(), database, s.plain)
	job := replicaJob{block["iceberg.jdbc.uri"] + "&user=rig&password=rig-password", testkit.Hash(testkit.Secret("writer"))}
	require.NoError(t, testkit.Registry(t, job.registryOptions()...).Create(t.Context(), "lake",
		testkit.With(block, "iceberg.jdbc.password", "${secret:database}")))
	text, err := json.Marshal(job)
	require.NoError(t, err)

	c := &cluster{direct: testkit.Open(t, block), transport: http.Transport{MaxIdleConnsPerHost: clientCount}}
	t.Cleanup(c.transport.CloseIdleConnections)
	for i := range c.replicas {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		require.NoError(t, err)
		socket, err := listener.File()
		require.NoError(t, err)
		cmd := exec.CommandContext(t.Context(), os.Args[0])
		cmd.Env, cmd.ExtraFiles, cmd.Stderr = append(os.Environ(), replicaVariable+"="+string(text)), []*os.File{socket}, t.Output()
		require.NoError(t, second(cmd.StdinPipe()))
		require.NoError(t, errors.Join(cmd.Start(), socket.Close(), listener.Close()))
		t.Cleanup(func() { _ = cmd.Wait() })
		c.replicas[i], c.addresses[i] = cmd, listener.Addr().String()
	}
	gateway := map[string]string{"type": "rest", "uri": "http://" + c.addresses[0], "commit.status-check.total-timeout-ms": "2000"}
	for range clientCount {
		c.clients = append(c.clients,
			testkit.Open(t, testkit.As(gateway, "writer", "lake"), catalog.WithHTTPClient(&http.Client{Transport: c})))
	}
	return c
}

func (c *cluster) RoundTrip(r *http.Request) (*http.Response, error) {
	to, body := c.turn.Add(1)%2, []byte(nil)
	if r.Body != nil {
		body = testkit.Body(r)
	}
	send := func() (*http.Response, error) {
		sent := r.Clone(r.Context())
		sent.URL.Host = c.addresses[to]
		if len(body) > 0 {
			sent.Body = io.NopCloser(bytes.NewReader(body))
		}
		return c.transport.RoundTrip(sent)
	}
	reply, err := send()
	if errors.Is(err, syscall.ECONNREFUSED) {
		to = 1 - to
		return send()
	}
	if err == nil && to == 0 && r.Method == http.MethodPost && reply.StatusCode == http.StatusOK && c.fuse.Add(-1) == 0 {
		return nil, errors.Join(io.ErrUnexpectedEOF, reply.Body.Close(), c.replicas[0].Process.Signal(syscall.SIGKILL))
	}
	return reply, err
}

func (c *cluster) requireKilled(t testing.TB) {
	require.LessOrEqual(t, c.fuse.Load(), int64(0))
	require.EqualError(t, c.replicas[0].Wait(), "signal: killed")
}

func (c *cluster) newTables(t testing.TB, count int) (ids []catalog.Identifier) {
	for i := range count {
		ids = append(ids, catalog.Identifier{"sales", fmt.Sprint("t", i)})
		testkit.NewTable(t, c.direct, ids[i])
	}
	return ids
}

func (s sqlServer) checkReplicaIsKilled(t *testing.T) {
	const appends = 2
	c := s.startCluster(t)
	ids, outcomes := c.newTables(t, clientCount/2), make([]error, clientCount*appends)
	c.fuse.Store(clientCount / 4)
	var group sync.WaitGroup
	for i, client := range c.clients {
		group.Go(func() {
			for row := i * appends; row < (i+1)*appends; row++ {
				outcomes[row] = testkit.Append(t.Context(), client, ids[i/2], int64(row))
			}
		})
	}
	group.Wait()
	c.requireKilled(t)

	stored, counts := map[int64]int{}, map[string]int{}
	for _, id := range ids {
		for _, row := range testkit.Rows(t, testkit.Load(t, c.direct, id)) {
			stored[row]++
		}
	}
	for row, err := range outcomes {
		switch times := stored[int64(row)]; {
		case err == nil:
			counts["acknowledged"]++
			require.Equal(t, 1, times, "row %d was acknowledged", row)
		case errors.Is(err, catalog.ErrCommitStateUnknown):
			counts["unknown"]++
			require.LessOrEqual(t, times, 1, "row %d", row)
		default:
			counts["failed"]++
			require.Zero(t, times, "row %d: %v", row, err)
		}
	}
	t.Log(counts)
	require.GreaterOrEqual(t, counts["acknowledged"], len(outcomes)-clientCount,
		"the kill costs each client at most the call that it was making")
	for i, client := range c.clients {
		require.Equal(t, testkit.Load(t, c.direct, ids[i/2]).MetadataLocation(), testkit.Load(t, client, ids[i/2]).MetadataLocation())
	}
}

// BenchmarkGateway has 64 clients share b.N calls, each on a table of its own.
func BenchmarkGateway(b *testing.B) {
	s := startSQL(b, postgres)
	for _, name := range []string{"load/direct", "load/gateway", "commit/direct", "commit/gateway", "commit/killed"} {
		b.Run(name, func(b *testing.B) {
			c := s.startCluster(b)
			ids, clients := c.newTables(b, clientCount), c.clients
			if strings.HasSuffix(name, "direct") {
				clients = slices.Repeat([]catalog.Catalog{c.direct}, clientCount)
			}
			for i, client := range clients {
				testkit.Load(b, client, ids[i])
			}
			killing := strings.HasSuffix(name, "killed") && b.N > clientCount
			if killing {
				c.fuse.Store(int64(b.N / 4))
			}
			took, errs := drive(b, func(client, n int) (err error) {
				if strings.HasPrefix(name, "load") {
					return second(clients[client].LoadTable(b.Context(), ids[client]))
				}
				_, _, err = clients[client].CommitTable(b.Context(), ids[client], nil,
					[]table.Update{table.NewSetPropertiesUpdate(iceberg.Properties{fmt.Sprint("n", n): "set"})})
				return err
			})
			acknowledged, stored := 0, iceberg.Properties{}
			for _, id := range ids {
				maps.Copy(stored, testkit.Load(b, c.direct, id).Properties())
			}
			for n, err := range errs {
				if err == nil {
					acknowledged++
					assert.True(b, strings.HasPrefix(name, "load") || stored[fmt.Sprint("n", n)] == "set", "commit %d is lost", n)
				} else if !killing {
					b.Fatal(err)
				}
			}
			if killing {
				c.requireKilled(b)
			}
			slices.Sort(took)
			b.ReportMetric(float64(acknowledged)/b.Elapsed().Seconds(), "calls/s")
			b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
			b.ReportMetric(float64(b.N-acknowledged), "unacknowledged")
		})
	}
}

// drive times only the calls.
func drive(b *testing.B, call func(client, n int) error) ([]time.Duration, []error) {
	var (
		took, errs = make([]time.Duration, b.N), make([]error, b.N)
		next       atomic.Int64
		group      sync.WaitGroup
	)
	b.ResetTimer()
	defer b.StopTimer()
	for client := range clientCount {
		group.Go(func() {
			for n := int(next.Add(1)) - 1; n < b.N; n = int(next.Add(1)) - 1 {
				began := time.Now()
				errs[n] = call(client, n)
				took[n] = time.Since(began)
			}
		})
	}
	group.Wait()
	return took, errs
}

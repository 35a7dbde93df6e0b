package redisdriver

import (
	"crypto/rand"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog/drivertest"
)

const (
	password  = "dummy-redis-password"
	condition = `if (redis.call('HGET', from, fromName) or '') ~= base then return 'conflict' end`
)

func TestMain(m *testing.M) {
	if os.Getenv("WITHOUT_CONDITION") != "" {
		moveScript = strings.Replace(moveScript, condition, "", 1)
	}
	drivertest.Main(m, "redis")
}

func TestConformance(t *testing.T) {
	address := startRedis(t)
	drivertest.Run(t, drivertest.Harness{Properties: func(t *testing.T) map[string]string {
		return map[string]string{"type": "iceberg", "iceberg.catalog.type": "redis", "warehouse": t.TempDir(),
			"redis.address": address, "redis.password": password, "redis.prefix": rand.Text()}
	}})
}

func TestSuiteFailsWithoutTheCondition(t *testing.T) {
	checks := []string{"staleBaseIsAConflict", "oneOfRacingSwapsWins", "oneOfRacingChangesWins",
		"lostRefusalIsAConflict", "processesAppendExactlyOnce"}
	self, err := os.Executable()
	require.NoError(t, err)
	suite := exec.CommandContext(t.Context(), self, "-test.run=TestConformance/("+strings.Join(checks, "|")+")")
	suite.Env = append(os.Environ(), "WITHOUT_CONDITION=1")
	output, err := suite.CombinedOutput()
	require.Error(t, err)
	for _, check := range checks {
		require.Contains(t, string(output), "--- FAIL: TestConformance/"+check)
	}
}

func startRedis(t *testing.T) (address string) {
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address = free.Addr().String()
	require.NoError(t, free.Close())

	_, port, _ := strings.Cut(address, ":")
	server := exec.CommandContext(t.Context(), "redis-server", "--bind", "127.0.0.1", "--port", port, "--requirepass", password,
		"--save", "")
	server.Dir = t.TempDir()
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test kills it
	require.Eventually(t, func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		return err == nil && conn.Close() == nil
	}, time.Minute, 10*time.Millisecond)
	return address
}

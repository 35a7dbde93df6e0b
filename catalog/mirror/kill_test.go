package mirror_test

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/mirror"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var kills = flag.Int("kills", 4, "how often to kill each of two mirrors, and a migration")

const jobVariable = "LAKEDIAL_TEST_MIRROR"

// job is the work of another process.
type job struct {
	Source  block
	Targets map[string]block
	Migrate bool
}

// dawdling sits on some loads for several commits, so that one mirror overtakes the other.
type dawdling struct{ catalog.Catalog }

func (d dawdling) LoadTable(ctx context.Context, id id) (*table.Table, error) {
	loaded, err := d.Catalog.LoadTable(ctx, id)
	if rand.N(3) == 0 {
		time.Sleep(120 * time.Millisecond)
	}
	return loaded, err
}

// runJob prints a line for each change that it makes, and does not return.
func runJob(encoded string) {
	time.AfterFunc(time.Minute, func() { log.Fatal("the job was not killed") }) // it may have nothing to print, or have lost its test
	var j job
	check(json.Unmarshal([]byte(encoded), &j))
	open := func(b block) catalog.Catalog {
		c, err := catalog.Open(b)
		check(err)
		return c
	}
	source, opened, progress := open(j.Source), targets{}, mirror.WithLogger(slog.New(slog.NewTextHandler(os.Stdout, nil)))
	for name, b := range j.Targets {
		opened[name] = open(b)
	}
	if j.Migrate {
		check(second(mirror.Migrate(context.Background(), source, opened["it"], mirror.WithDropSource(), mirror.WithConcurrency(2),
			progress)))
		os.Exit(0)
	}
	m, err := mirror.New(dawdling{source}, opened, mirror.WithInterval(5*time.Millisecond), mirror.WithRemoval(), progress)
	check(err)
	log.Fatal(m.Run(context.Background()))
}

// kill starts a job, and kills it at a random moment after its first change.
func (j job) kill(t *testing.T, random *rand.Rand, within time.Duration) {
	self, err := os.Executable()
	assert.NoError(t, err)
	encoded, err := json.Marshal(j)
	assert.NoError(t, err)
	process := exec.CommandContext(t.Context(), self)
	process.Env, process.Stderr = append(os.Environ(), jobVariable+"="+string(encoded)), t.Output()
	out, err := process.StdoutPipe()
	if !assert.NoError(t, err) || !assert.NoError(t, process.Start()) {
		return
	}
	_, _ = bufio.NewReader(out).ReadString('\n')
	time.Sleep(time.Duration(random.Int64N(int64(within))))
	_ = process.Process.Kill()
	_ = process.Wait()
}

// history makes SQLite itself record each move and each deletion of a pointer.
func history(t *testing.T, b block) *sql.DB {
	testkit.NewTable(t, testkit.Open(t, b), id{"other", "t"})
	db, err := sql.Open("sqlite", strings.TrimPrefix(b["uri"], "jdbc:sqlite:"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	require.NoError(t, second(db.ExecContext(t.Context(), `CREATE TABLE moves (old TEXT, new TEXT);
		CREATE TRIGGER moved AFTER UPDATE ON iceberg_tables BEGIN INSERT INTO moves VALUES (old.metadata_location,
		new.metadata_location); END;
		CREATE TRIGGER dropped AFTER DELETE ON iceberg_tables BEGIN INSERT INTO moves VALUES (old.metadata_location, ''); END`)))
	return db
}

func TestTwoMirrorsInKilledProcessesLoseNothingAndNeverStepBack(t *testing.T) {
	t.Parallel()
	behind := testkit.SQLite(t)
	j := job{Source: testkit.SQLite(t), Targets: map[string]block{"our-rest": serve(t, testkit.Open(t, behind))}}
	for _, kind := range []string{"jdbc", "glue", "hadoop", "other-rest"} {
		j.Targets[kind] = kinds[kind](t)
	}
	recorded, source, opened := []*sql.DB{history(t, behind), history(t, j.Targets["jdbc"])}, testkit.Open(t, j.Source), targets{}
	tables := []id{orders, refunds}
	for _, id := range tables {
		testkit.NewTable(t, source, id)
	}
	var killers, others sync.WaitGroup
	busy, stop := context.WithCancel(t.Context())
	meanwhile := func(pause time.Duration, step func()) {
		others.Go(func() {
			for ; busy.Err() == nil; time.Sleep(pause) {
				step()
			}
		})
	}
	for kind, b := range j.Targets {
		c, highest := testkit.Open(t, b), []int{-1, -1}
		opened[kind] = c
		meanwhile(40*time.Millisecond, func() {
			for i, id := range tables {
				n := numberOf(t.Context(), c, id)
				assert.True(t, n >= highest[i] || kind == "other-rest" && n >= 0, "%s in %s went from %d to %d", id, kind, highest[i], n)
				highest[i] = max(highest[i], n)
			}
		})
	}
	n := 0
	meanwhile(20*time.Millisecond, func() {
		n++
		assert.NoError(t, number(t.Context(), source, tables[n%2], n))
	})
	for seed := range uint64(2) {
		killers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range *kills {
				j.kill(t, random, 800*time.Millisecond)
			}
		})
	}
	killers.Wait()
	stop()
	others.Wait()

	m, err := mirror.New(source, opened)
	require.NoError(t, err)
	for kind, c := range opened {
		eventually(t, kind+" converges", func() bool { // a killed process's last request may still be on its way
			require.NoError(t, second(m.Sync(t.Context())))
			return numberOf(t.Context(), c, tables[n%2]) == n && numberOf(t.Context(), c, tables[(n-1)%2]) == n-1
		})
		require.ErrorIs(t, c.PurgeTable(t.Context(), orders), catalog.ErrReadOnly, kind)
	}
	moves := 0
	for _, db := range recorded {
		rows, err := db.QueryContext(t.Context(), "SELECT old, new FROM moves")
		require.NoError(t, err)
		for ; rows.Next(); moves++ {
			var from, to string
			require.NoError(t, rows.Scan(&from, &to))
			require.Greater(t, metadata.Number(to), metadata.Number(from))
		}
		require.NoError(t, rows.Err())
	}
	require.Positive(t, moves)
	t.Logf("%d kills, %d commits, %d recorded moves", 2**kills, n, moves)
}

func TestMigrationInKilledProcessesIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	behind := testkit.Open(t, testkit.SQLite(t))
	j := job{Source: serve(t, behind), Targets: map[string]block{"it": testkit.SQLite(t)}, Migrate: true}
	target, random, want := testkit.Open(t, j.Targets["it"]), rand.New(rand.NewPCG(1, 0)), map[string]string{}
	for i := range 6 * *kills {
		name := fmt.Sprint("t", i)
		want[name] = testkit.NewTable(t, behind, id{"sales", name}).MetadataLocation()
	}
	for range *kills {
		j.kill(t, random, 20*time.Millisecond)
	}
	source := testkit.Open(t, j.Source)
	eventually(t, "the source is empty", func() bool {
		require.NoError(t, second(mirror.Migrate(t.Context(), source, target, mirror.WithDropSource())))
		return len(testkit.All(t, behind.ListTables(t.Context(), sales))) == 0
	})
	require.Len(t, testkit.All(t, target.ListTables(t.Context(), sales)), len(want))
	for name, location := range want {
		require.Equal(t, location, testkit.Load(t, target, id{"sales", name}).MetadataLocation())
	}
}

package bench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	ice "github.com/apache/iceberg-go/catalog"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/storage"
)

const writerVariable = "LAKEDIAL_BENCH_WRITER"

func TestMain(m *testing.M) {
	testkit.Isolate()
	// iceberg-go does not sync a local file. Through our storage it does, so that both libraries are as durable.
	store, err := storage.Open(context.Background(), nil)
	if err != nil {
		panic(err)
	}
	for _, scheme := range []string{"", "file"} {
		icebergio.Unregister(scheme)
		icebergio.Register(scheme, func(ctx context.Context, _ *url.URL, _ map[string]string) (icebergio.IO, error) {
			return store.FS(ctx)
		})
	}
	if job := strings.Fields(os.Getenv(writerVariable)); len(job) > 0 {
		if err := runWriter(job[0], job[1], job[2]); err != nil {
			panic(err)
		}
		return
	}
	os.Exit(m.Run())
}

// retrying is what makes iceberg-go's baseline a fair one. Its catalog reports a branch that has moved with an error that it does not
// retry.
type retrying struct{ ice.Catalog }

func (r retrying) CommitTable(
	ctx context.Context, id table.Identifier, requirements []table.Requirement, updates []table.Update,
) (table.Metadata, string, error) {
	meta, location, err := r.Catalog.CommitTable(ctx, id, requirements, updates)
	if err != nil && strings.Contains(err.Error(), "requirement failed") {
		err = fmt.Errorf("%w: %w", table.ErrCommitFailed, err)
	}
	return meta, location, err
}

var raisedRetries = []string{table.CommitNumRetriesKey, "100", table.CommitMinRetryWaitMsKey, "10", table.CommitMaxRetryWaitMsKey, "500"}

type appendFunc func(ctx context.Context, writer string, sequence, row int64) error

func theirAppend(c ice.Catalog) appendFunc {
	return func(ctx context.Context, _ string, _, row int64) error {
		t, err := c.LoadTable(ctx, orders)
		if err == nil {
			_, err = table.New(orders, t.Metadata(), t.MetadataLocation(), t.FS, retrying{c}).Append(ctx, testkit.Reader(row), nil)
		}
		return err
	}
}

func ourAppend(a *ingest.Appender) appendFunc {
	return func(ctx context.Context, writer string, sequence, row int64) error {
		_, err := a.Append(ctx, ingest.Batch{Records: testkit.Reader(row), Writer: writer, Sequence: sequence})
		return err
	}
}

// connect opens a library on a rig's folder.
func connect(ctx context.Context, library, dir string) (_ appendFunc, done func() error, _ error) {
	if library == "iceberg-go" {
		c, db, err := openTheirs(dir)
		return theirAppend(c), db.Close, err
	}
	c, err := catalog.Open(ourBlock(dir))
	if err != nil {
		return nil, nil, err
	}
	a, err := ingest.NewAppender(ctx, c, orders)
	return ourAppend(a), func() error { return errors.Join(a.Close(), c.Close()) }, err
}

func (do appendFunc) run(ctx context.Context, writer, each int64) (err error) {
	for n := int64(1); n <= each && err == nil; n++ {
		err = do(ctx, strconv.FormatInt(writer, 10), n, writer*each+n)
	}
	return err
}

const eachProcess = 50

// runWriter starts when its input ends, so that loading the program is not timed.
func runWriter(library, dir, number string) error {
	writer, _ := strconv.ParseInt(number, 10, 64)
	do, done, err := connect(context.Background(), library, dir)
	if err != nil {
		return err
	}
	fmt.Println("ready")
	bufio.NewScanner(os.Stdin).Scan()
	return errors.Join(do.run(context.Background(), writer, eachProcess), done())
}

// compareRates times one race in each turn of the loop, on a new table, and checks that every row is there once.
func compareRates(b *testing.B, rows int, prepare func(b *testing.B, library, dir string) (race func())) {
	var base float64
	for _, library := range []string{"iceberg-go", "lakedial"} {
		b.Run(library, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				r := newRig(b)
				testkit.NewTable(b, r.ours, orders, raisedRetries...)
				race := prepare(b, library, r.dir)
				b.StartTimer()
				race()
				b.StopTimer()
				found := testkit.Planned(b, testkit.Load(b, r.ours, orders))
				require.Len(b, found, rows)
				require.Len(b, slices.Compact(found), rows)
				b.StartTimer()
			}
			rate := float64(rows*b.N) / b.Elapsed().Seconds()
			b.ReportMetric(rate, "appends/s")
			if library == "iceberg-go" {
				base = rate
			} else {
				b.ReportMetric(rate/base, "x-rate")
			}
		})
	}
}

func BenchmarkGoroutines(b *testing.B) {
	const writers, each = 16, 20
	compareRates(b, writers*each, func(b *testing.B, library, dir string) func() {
		do, done, err := connect(b.Context(), library, dir)
		require.NoError(b, err)
		return func() {
			var group sync.WaitGroup
			errs := make([]error, writers)
			for writer := range errs {
				group.Go(func() { errs[writer] = do.run(b.Context(), int64(writer), each) })
			}
			group.Wait()
			require.NoError(b, errors.Join(append(errs, done())...))
		}
	})
}

func BenchmarkProcesses(b *testing.B) {
	const writers = 4
	compareRates(b, writers*eachProcess, func(b *testing.B, library, dir string) func() {
		var starts, waits []func() error
		for writer := range writers {
			cmd := exec.CommandContext(b.Context(), os.Args[0])
			cmd.Env, cmd.Stderr = append(os.Environ(), fmt.Sprint(writerVariable, "=", library, " ", dir, " ", writer)), os.Stderr
			input, err := cmd.StdinPipe()
			require.NoError(b, err)
			output, err := cmd.StdoutPipe()
			require.NoError(b, err)
			require.NoError(b, cmd.Start())
			require.True(b, bufio.NewScanner(output).Scan())
			starts, waits = append(starts, input.Close), append(waits, cmd.Wait)
		}
		return func() {
			for _, step := range append(starts, waits...) {
				require.NoError(b, step())
			}
		}
	})
}

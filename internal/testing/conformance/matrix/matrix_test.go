package matrix_test

import (
	"net/http"
	"testing"

	_ "github.com/lakedial/lakedial/dlf"
	_ "github.com/lakedial/lakedial/glue"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/conformance/matrix"
	"github.com/lakedial/lakedial/internal/testing/fakes/dlftest"
	"github.com/lakedial/lakedial/internal/testing/fakes/gluetest"
	"github.com/lakedial/lakedial/internal/testing/fakes/s3tablestest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	_ "github.com/lakedial/lakedial/s3tables"
)

func TestMain(m *testing.M) {
	registerMutant()
	conformance.Main(m)
}

func onS3(t *testing.T, block map[string]string) map[string]string {
	for key, value := range testkit.S3(t, nil) {
		block[key] = value
	}
	return testkit.With(block, "warehouse", "s3://lake/w")
}

func through(key string, busy func(http.ResponseWriter)) func(*testing.T, *matrix.Line, map[string]string) []string {
	return func(t *testing.T, line *matrix.Line, block map[string]string) []string {
		return []string{key, line.HTTP(t, block[key], busy)}
	}
}

func sqlite(t *testing.T) matrix.Backend {
	return matrix.Backend{Block: onS3(t, testkit.SQLite(t)), Embedded: true}
}

func hadoop(t *testing.T) matrix.Backend {
	return matrix.Backend{Block: onS3(t, testkit.Hadoop(t)), PurgesAlone: true}
}

func rest(t *testing.T) matrix.Backend {
	return matrix.Backend{Block: sqlite(t).Block, Served: true, Reroute: through("uri", func(w http.ResponseWriter) {
		testkit.Refuse(w, http.StatusTooManyRequests, "TooManyRequestsException", "slow down")
	})}
}

func glue(t *testing.T) matrix.Backend {
	return matrix.Backend{Block: gluetest.WithUniqueVersions(t).Block(), Reroute: through("glue.endpoint", func(w http.ResponseWriter) {
		gluetest.Throttled(w, nil, nil)
	})}
}

func s3tables(t *testing.T) matrix.Backend {
	return matrix.Backend{Block: s3tablestest.InMemory(t).Block(s3tablestest.ARN), Reservations: true,
		Reroute: through("s3tables.endpoint", func(w http.ResponseWriter) {
			s3tablestest.Fail(w, http.StatusTooManyRequests, "TooManyRequestsException", "Too many requests.")
		})}
}

func dlf(locking dlftest.Locking) matrix.Start {
	return func(t *testing.T) matrix.Backend {
		s := dlftest.New(t, locking)
		return matrix.Backend{Block: testkit.With(onS3(t, s.Block(t)), "dlf.lock.timeout-ms", "300"), Withheld: s.Fence(),
			LapseLocks: s.ExpireLocks,
			Reroute: through("dlf.endpoint", func(w http.ResponseWriter) {
				dlftest.Refuse(http.StatusBadRequest, "Throttling.User")(w, nil, nil)
			})}
	}
}

func TestFaultMatrix(t *testing.T) {
	for name, start := range map[string]matrix.Start{"sqlite": sqlite, "hadoop": hadoop, "rest": rest, "glue": glue, "s3tables": s3tables,
		"dlf-advisory": dlf(dlftest.Advisory), "dlf-transactional": dlf(dlftest.Transactional)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			matrix.Run(t, start)
		})
	}
}

package rest_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	_ "github.com/lakedial/lakedial/storage/s3"
)

func TestMain(m *testing.M) { conformance.Main(m) }

const specification = "iceberg-rest-catalog-open-api.yaml"

func serving(t *testing.T, handler http.Handler, pairs ...string) map[string]string {
	return testkit.With(testkit.Listen(t, handler),
		append(pairs, conformance.HTTPFaultsKey, "true", "rest-page-size", "2", "rest.client.max-retries", "1")...)
}

// served is the catalog behind a check's server.
type served struct{ catalog.Catalog }

func (s *served) server(t *testing.T, block map[string]string) http.Handler {
	s.Catalog = testkit.Open(t, block)
	return testkit.Server(t, s.Catalog)
}

func (s *served) restart() { s.Invalidate(nil) }

func TestConformanceWithinTheSpecification(t *testing.T) {
	api, s := testkit.LoadOpenAPI(t, specification), &served{}
	conformance.Run(t, conformance.Target{Appends: 2, Restart: s.restart, Block: func(t *testing.T) map[string]string {
		return serving(t, api.Guard(t, s.server(t, testkit.SQLite(t))), "warehouse", "s p/ace")
	}})
	require.GreaterOrEqual(t, len(api.Seen), 23, "operations that were validated: %v", api.Seen)
}

func TestConformanceOverHadoop(t *testing.T) {
	conformance.Run(t, conformance.Target{Appends: 1, Block: func(t *testing.T) map[string]string {
		return serving(t, testkit.Server(t, testkit.Open(t, testkit.Hadoop(t))))
	}})
}

// forgetful is a program's own wrapper, which passes on no value of a commit's context.
type forgetful struct{ catalog.Catalog }

func (w forgetful) CommitTable(
	_ context.Context, id catalog.Identifier, requirements []table.Requirement, updates []table.Update,
) (table.Metadata, string, error) {
	return w.Catalog.CommitTable(context.Background(), id, requirements, updates)
}

func TestConformanceOverAWrapper(t *testing.T) {
	s := &served{}
	conformance.Run(t, conformance.Target{Appends: 1, Restart: s.restart, Block: func(t *testing.T) map[string]string {
		s.Catalog = testkit.Open(t, testkit.SQLite(t))
		return serving(t, testkit.Server(t, forgetful{s.Catalog}))
	}})
}

// This is how the driver fares with another vendor's server, which has none of our server's additions.
func TestConformanceOnThePlainProtocol(t *testing.T) {
	s := &served{}
	conformance.Run(t,
		conformance.Target{Appends: 1, Kills: 2, OnlyRequirements: true, Restart: s.restart, Block: func(t *testing.T) map[string]string {
			return serving(t, testkit.Behind(s.server(t, testkit.SQLite(t)), plain))
		}})
}

func TestValidatorRefusesWhatIsOutsideTheSpecification(t *testing.T) {
	api := testkit.LoadOpenAPI(t, specification)
	const table = "/v1/p/namespaces/n/tables/t"
	for want, exchange := range map[string]struct {
		method, path, request string
		status                int
		reply                 string
	}{
		"no such operation":   {"PUT", table, "", 204, ""},
		"no such parameter":   {"DELETE", table + "?purge=true", "", 204, ""},
		"status is not":       {"DELETE", table, "", 409, ""},
		"'format-version'":    {"GET", table, "", 200, `{"metadata": {}}`},
		"'error'":             {"GET", table, "", 404, `{"message": "x"}`},
		"no such requirement": {"POST", table, `{"requirements": [{"type": "pin"}], "updates": []}`, 204, ""},
		"'uuid'":              {"POST", table, `{"requirements": [{"type": "assert-table-uuid"}], "updates": []}`, 204, ""},
		"anyOf":               {"POST", table, `{"requirements": [], "updates": [{"action": "set-location"}]}`, 204, ""},
	} {
		reply := httptest.NewRecorder()
		reply.Code = exchange.status
		reply.Body.WriteString(exchange.reply)
		request := httptest.NewRequestWithContext(t.Context(), exchange.method, exchange.path, strings.NewReader(exchange.request))
		require.ErrorContains(t, api.Check(request, []byte(exchange.request), reply), want)
	}
}

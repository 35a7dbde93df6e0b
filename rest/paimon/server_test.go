package paimon_test

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakedial/lakedial/internal/testing/fakes/paimontest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

type object = map[string]any

// server holds the database "sales eu", and gives one item on each page.
type server struct {
	*http.ServeMux
	defaults map[string]string
	token    map[string]string
	tokens   atomic.Int64
}

const database = "sales+eu" // as Java encodes it

func newServer() *server {
	s := &server{ServeMux: http.NewServeMux(), defaults: map[string]string{"prefix": "ignored"}}
	get := func(path string, reply func(*http.Request) object) {
		s.HandleFunc("GET /v1"+path, func(w http.ResponseWriter, r *http.Request) {
			name, _, _ := strings.Cut(r.PathValue("table"), "$branch_b")
			switch db := r.PathValue("db"); {
			case db != "" && db != database:
				missing(w, "DATABASE")
			case name != "" && name != "orders" && name != "empty":
				missing(w, "TABLE")
			case name == "empty" && strings.HasSuffix(path, "/snapshot"):
				missing(w, "SNAPSHOT")
			case r.PathValue("tag") == "deleted":
				missing(w, "TAG")
			default:
				testkit.Reply(w, http.StatusOK, reply(r))
			}
		})
	}
	list := func(path, field string, items ...any) {
		get(path, func(r *http.Request) object {
			at, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Query().Get("pageToken"), "a&b= "))
			page := object{field: items[at : at+1]}
			if at+1 < len(items) {
				page["nextPageToken"] = "a&b= " + strconv.Itoa(at+1)
			}
			return page
		})
	}
	snapshot := func(id int) object {
		return object{"id": id, "schemaId": 4, "commitKind": "APPEND", "timeMillis": 1000, "totalRecordCount": 3, "baseManifestList": "b",
			"deltaManifestList": "d"}
	}
	const db, table = "/lake/databases/{db}", "/lake/databases/{db}/tables/{table}"
	get("/config", func(r *http.Request) object {
		return object{"defaults": s.defaults, "overrides": object{"prefix": r.URL.Query().Get("warehouse"), "header.X-From-Server": "yes"}}
	})
	list("/lake/databases", "databases", "default", "sales eu")
	get(db, func(*http.Request) object {
		return object{"name": "sales eu", "location": "s3://lake/w/sales.db", "options": object{"team": "eu", "s3.secret-key": "hush"}}
	})
	list(db+"/tables", "tables", "empty", "orders")
	get(table, func(r *http.Request) object {
		return object{"path": "s3://lake/w/sales.db/" + r.PathValue("table"), "schemaId": 4,
			"schema": object{"fields": json.RawMessage(paimontest.Fields),
				"partitionKeys": []string{"day"}, "primaryKeys": []string{"day",
					"id"}, "comment": "sold", "options": object{"metadata.iceberg.storage": "table-location"}}}
	})
	get(table+"/snapshot", func(r *http.Request) object {
		return object{"snapshot": object{"snapshot": snapshot(map[bool]int{true: 2, false: 1}[r.PathValue("table") == "orders"])}}
	})
	list(table+"/tags", "tags", "first/1", "deleted")
	get(table+"/tags/{tag}", func(r *http.Request) object { return object{"tagName": r.PathValue("tag"), "snapshot": snapshot(1)} })
	get(table+"/branches", func(*http.Request) object { return object{"branches": []string{"b"}} })
	list(table+"/partitions", "partitions", object{"spec": object{"day": "7"}, "recordCount": 2, "fileCount": 1, "fileSizeInBytes": 20},
		object{"spec": object{"day": "__DEFAULT_PARTITION__"}, "recordCount": 1, "fileCount": 1, "fileSizeInBytes": 10})
	get(table+"/token", func(*http.Request) object {
		s.tokens.Add(1)
		return object{"token": s.token, "expiresAtMillis": time.Now().Add(3 * time.Hour).UnixMilli()}
	})
	return s
}

func missing(w http.ResponseWriter, kind string) {
	testkit.Reply(w, http.StatusNotFound, object{"message": "it does not exist", "resourceType": kind, "code": http.StatusNotFound})
}

// start holds every exchange to the OpenAPI file.
func (s *server) start(t *testing.T, fronts ...testkit.Front) (map[string]string, *testkit.OpenAPI) {
	api := testkit.LoadOpenAPI(t, "paimon-rest-catalog-open-api.yaml")
	api.AnyRefusal = true
	return s.block(t, api.Guard(t, testkit.Behind(s, fronts...))), api
}

func (*server) block(t *testing.T, handler http.Handler) map[string]string {
	return map[string]string{"type": "paimon", "paimon.catalog.type": "rest", "uri": testkit.Listen(t, handler)["uri"], "warehouse": "lake"}
}

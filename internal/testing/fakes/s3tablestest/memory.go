package s3tablestest

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// ARN is the table bucket of InMemory.
const ARN = "arn:aws:s3tables:" + Region + ":111122223333:bucket/lake"

// InMemory starts an empty table bucket of our own making, whose files are in gofakes3.
func InMemory(t testing.TB) *Server {
	objects := s3mem.New()
	return Strict(t, &memory{objects: objects, s3: gofakes3.New(objects).Server(), namespaces: map[string]map[string]*entry{}})
}

// memory leaves locking, and the checks that moto lacks too, to the Server before it.
type memory struct {
	objects    *s3mem.Backend
	s3         http.Handler
	namespaces map[string]map[string]*entry
}

type entry struct {
	VersionToken      string `json:"versionToken"`
	WarehouseLocation string `json:"warehouseLocation"`
	MetadataLocation  string `json:"metadataLocation,omitempty"`
}

func notFound(w http.ResponseWriter, what string) {
	Fail(w, http.StatusNotFound, "NotFoundException", "The specified "+what+" does not exist.")
}

func conflict(w http.ResponseWriter, message string) {
	Fail(w, http.StatusConflict, "ConflictException", message)
}

func (m *memory) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch c := parse(r); {
	case !c.api:
		m.s3.ServeHTTP(w, r)
	case c.bucket != ARN:
		notFound(w, "bucket")
	case c.table != "":
		m.serveTable(w, c)
	case c.operation == "ListNamespaces":
		page(w, r, "namespaces", m.namespaces, func(name string) string { return `{"namespace": ["` + name + `"]}` })
	case c.operation == "CreateNamespace" && m.namespaces[c.Namespace[0]] != nil:
		conflict(w, "A namespace with an identical name already exists in the bucket.")
	case c.operation == "CreateNamespace":
		m.namespaces[c.Namespace[0]] = map[string]*entry{}
	case m.namespaces[c.namespace] == nil:
		notFound(w, "namespace")
	case c.operation == "DeleteNamespace":
		delete(m.namespaces, c.namespace)
	case c.operation == "ListTables":
		page(w, r, "tables", m.namespaces[c.namespace], func(name string) string {
			return `{"name": "` + name + `", "tableARN": "` + ARN + `/table/` + name + `"}`
		})
	case c.operation == "CreateTable":
		bucket := strings.ToLower(rand.Text()) + "--table-s3"
		_ = m.objects.CreateBucket(bucket) // the name is new
		made := &entry{VersionToken: rand.Text(), WarehouseLocation: "s3://" + bucket}
		m.namespaces[c.namespace][c.Name] = made
		_ = json.NewEncoder(w).Encode(entry{VersionToken: made.VersionToken})
	}
}

func (m *memory) serveTable(w http.ResponseWriter, c call) {
	switch e := m.namespaces[c.namespace][c.table]; {
	case e == nil:
		notFound(w, "table")
	case c.operation == "GetTableMetadataLocation":
		_ = json.NewEncoder(w).Encode(e)
	case c.VersionToken != e.VersionToken:
		conflict(w, "Provided version token does not match the table version token.")
	case c.operation == "DeleteTable":
		delete(m.namespaces[c.namespace], c.table)
		_ = m.objects.ForceDeleteBucket(strings.TrimPrefix(e.WarehouseLocation, "s3://")) // it exists
	case c.operation == "UpdateTableMetadataLocation" && !strings.HasPrefix(c.MetadataLocation, e.WarehouseLocation):
		badRequest(w, "The specified metadata location is not valid.")
	case c.operation == "UpdateTableMetadataLocation":
		e.MetadataLocation, e.VersionToken = c.MetadataLocation, rand.Text()
		_ = json.NewEncoder(w).Encode(e)
	case m.namespaces[c.NewNamespaceName] == nil:
		notFound(w, "destination namespace")
	case m.namespaces[c.NewNamespaceName][c.NewName] != nil:
		conflict(w, "A table with an identical name already exists in the namespace.")
	default:
		delete(m.namespaces[c.namespace], c.table)
		m.namespaces[c.NewNamespaceName][c.NewName] = e
	}
}

// page answers with the two names that follow the continuation token.
func page[V any](w http.ResponseWriter, r *http.Request, field string, all map[string]V, summary func(name string) string) {
	after := r.URL.Query().Get("continuationToken")
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return name <= after })
	reply := map[string]json.RawMessage{}
	if len(names) > 2 {
		names = names[:2]
		reply["continuationToken"] = []byte(`"` + names[1] + `"`)
	}
	for i, name := range names {
		names[i] = summary(name)
	}
	reply[field] = []byte("[" + strings.Join(names, ",") + "]")
	_ = json.NewEncoder(w).Encode(reply)
}

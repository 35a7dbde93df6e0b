// Package dlftest is a stand-in for Aliyun DLF 1.0, which cannot be run outside Aliyun. It follows what Aliyun's
// clients send and expect, and shares no code with the driver. Only tests import it.
package dlftest

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
)

// The one account, and the one catalog that it has. ExpiredToken is a token of TemporaryKey's that has run out.
const (
	Account      = "1111222233334444"
	AccessKey    = "dummy-access"
	TemporaryKey = "STS.dummy-access"
	SecretKey    = "dummy-secret"
	Token        = "dummy+token/="
	ExpiredToken = "expired+token/="
)

// Server is one empty catalog on loopback.
type Server struct {
	URL string

	mu        sync.Mutex
	locking   Locking
	databases map[string]Object
	tables    map[name]*table
	locks     map[int64]*lock
	lastLock  int64
	granted   map[int64][]name // every lock that there has been
	holders   map[name]int64   // the last lock of each name
	fencing   bool
	fenced    int
	nonces    map[string]bool
	calls     map[string]int
	once      map[string][]Hook
	always    map[string]Hook
}

// Object is a record as it is in JSON.
type Object = map[string]any

// New starts a server, and stops it when the test ends.
func New(t testing.TB, locking Locking) *Server {
	s := &Server{locking: locking, databases: map[string]Object{}, tables: map[name]*table{}, locks: map[int64]*lock{},
		granted: map[int64][]name{}, holders: map[name]int64{},
		lastLock: 1 << 60, // which a float64 cannot count from
		nonces:   map[string]bool{}, calls: map[string]int{}, once: map[string][]Hook{}, always: map[string]Hook{}}
	listening := httptest.NewServer(http.HandlerFunc(s.receive))
	t.Cleanup(listening.Close)
	s.URL = listening.URL
	return s
}

// Block returns the properties of the catalog, with a temporary folder for a warehouse.
func (s *Server) Block(t testing.TB) map[string]string {
	return map[string]string{"type": "iceberg", "iceberg.catalog.type": "dlf", "dlf.endpoint": s.URL, "dlf.uid": Account,
		"dlf.access_key": AccessKey, "dlf.secret_key": SecretKey, "warehouse": t.TempDir()}
}

// Hook stands before the server, which is next.
type Hook func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Once gives each of the next requests for an action, such as UpdateTable, to one of the hooks.
func (s *Server) Once(action string, hooks ...Hook) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.once[action] = append(s.once[action], hooks...)
}

// Always gives the hook every request for an action that Once does not claim. nil ends that.
func (s *Server) Always(action string, hook Hook) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.always[action] = hook
}

// Calls counts the requests for an action.
func (s *Server) Calls(action string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[action]
}

// Refuse answers with an error, and does nothing.
func Refuse(status int, code string) Hook {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		answer(w, nil, &failure{status, code, "as the test asked"})
	}
}

func (s *Server) receive(w http.ResponseWriter, r *http.Request) {
	action := r.Header.Get("X-Acs-Action")
	s.mu.Lock()
	s.calls[action]++
	hook := s.always[action]
	if queue := s.once[action]; len(queue) > 0 {
		hook, s.once[action] = queue[0], queue[1:]
	}
	s.mu.Unlock()
	if hook == nil {
		s.serve(w, r)
		return
	}
	hook(w, r, http.HandlerFunc(s.serve))
}

type failure struct {
	status        int
	code, message string
}

func missing(what string) *failure {
	return &failure{http.StatusNotFound, "NoSuchObject", what + " not found"}
}

// exists comes with the status of a success, the other form that Aliyun's client reads an error in.
func exists(what string) *failure {
	return &failure{http.StatusOK, "AlreadyExists", what + " already exists"}
}

func invalid(code, message string) *failure { return &failure{http.StatusBadRequest, code, message} }

func answer(w http.ResponseWriter, result Object, f *failure) {
	if result == nil {
		result = Object{}
	}
	result["Success"], result["Code"], result["RequestId"] = true, "OK", "0000-TEST"
	w.Header().Set("Content-Type", "application/json")
	if f != nil {
		result["Success"], result["Code"], result["Message"] = false, f.code, f.message
		w.WriteHeader(f.status)
	}
	_ = json.NewEncoder(w).Encode(result)
}

// call is the input of any action, from its query or its body.
type call struct {
	CatalogID                          string `json:"CatalogId"`
	Name, DatabaseName, TableName      string
	NamePattern, TableNamePattern      string
	NextPageToken                      string
	PageSize                           int
	Cascade, IfExists, IfNotExists     bool
	IsShareSd                          bool
	DatabaseInput, TableInput          Object
	PartitionInputs                    []Object
	PartitionValues, PartialPartValues []string
	LockObjList                        []call
	lockID                             int64
	under                              *lock // the transaction that it is a part of
}

func parse(r *http.Request, body []byte) (c call, _ *failure) {
	if len(body) > 0 {
		if err := json.Unmarshal(body, &c); err != nil {
			return c, invalid("InvalidInput", err.Error())
		}
		return c, nil
	}
	q := r.URL.Query()
	c = call{CatalogID: q.Get("CatalogId"), Name: q.Get("Name"), DatabaseName: q.Get("DatabaseName"), TableName: q.Get("TableName"),
		NamePattern: q.Get("NamePattern"), TableNamePattern: q.Get("TableNamePattern"), NextPageToken: q.Get("NextPageToken"),
		Cascade: q.Get("Cascade") == "true"}
	c.PageSize, _ = strconv.Atoi(q.Get("PageSize"))
	c.lockID, _ = strconv.ParseInt(q.Get("LockId"), 10, 64)
	return c, nil
}

const (
	databases = "/api/metastore/catalogs/databases"
	tables    = databases + "/tables"
)

var routes = map[string]func(*Server, call) (Object, *failure){
	"GetCatalog GET /api/metastore/catalogs": func(*Server, call) (Object, *failure) { //nolint:unparam // a route's signature
		return Object{"Catalog": Object{"CatalogId": Account}}, nil
	},

	"ListDatabases GET " + databases + "/list": (*Server).listDatabases,
	"GetDatabase GET " + databases:             (*Server).getDatabase,
	"CreateDatabase POST " + databases:         (*Server).createDatabase,
	"UpdateDatabase PUT " + databases:          (*Server).updateDatabase,
	"DeleteDatabase DELETE " + databases:       (*Server).deleteDatabase,

	"ListTables GET /api/metastore/databases/tables/list": (*Server).listTables,
	"GetTable GET " + tables:                              (*Server).getTable,
	"CreateTable POST " + tables:                          (*Server).createTable,
	"UpdateTable PUT " + tables:                           (*Server).updateTable,
	"RenameTable PUT " + tables + "/rename":               (*Server).renameTable,
	"DeleteTable DELETE " + tables:                        (*Server).deleteTable,

	"ListPartitions POST " + tables + "/partitions/list":               (*Server).listPartitions,
	"GetPartition POST " + tables + "/partitions/get":                  (*Server).getPartition,
	"BatchCreatePartitions POST " + tables + "/partitions/batchcreate": (*Server).createPartitions,
	"DeletePartition POST " + tables + "/partitions/delete":            (*Server).deletePartition,

	"CreateLock POST " + tables + "/locks":        (*Server).createLock,
	"RefreshLock PUT " + tables + "/locks":        (*Server).refreshLock,
	"UnLock DELETE " + tables + "/locks":          (*Server).unlock,
	"AbortLock DELETE " + tables + "/locks/abort": (*Server).abortLock,
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	result, f := s.run(r, body)
	answer(w, result, f)
}

func (s *Server) run(r *http.Request, body []byte) (Object, *failure) {
	if f := s.authenticate(r, body); f != nil {
		return nil, f
	}
	route := routes[r.Header.Get("X-Acs-Action")+" "+r.Method+" "+r.URL.Path]
	if route == nil || r.Header.Get("X-Acs-Version") != "2020-07-10" {
		return nil, &failure{http.StatusNotFound, "InvalidAction.NotFound", "Specified api is not found"}
	}
	c, f := parse(r, body)
	if f != nil {
		return nil, f
	}
	if cmp.Or(c.CatalogID, Account) != Account {
		return nil, missing("catalog " + c.CatalogID)
	}
	if c.under, f = s.transaction(r.Header.Get("Metastore-Lock-Id"), r.Method != http.MethodGet); f != nil {
		return nil, f
	}
	return route(s, c)
}

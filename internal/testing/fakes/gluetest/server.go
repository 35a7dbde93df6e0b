// Package gluetest stands in for the AWS Glue Data Catalog in tests: a small emulator, and a strict layer that
// goes before it or before moto.
package gluetest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Region is the only one that a Server serves. us-east-1 would hide a fall-back to the default.
const Region = "us-east-2"

// Access keys that a Server refuses. It accepts any other, and checks no signature.
const (
	Expired = "expired-access"
	Denied  = "denied-access"
	// NoData may use the catalog, and not the files.
	NoData = "no-data-access"
)

// Server enforces what the service does and emulators do not: versions, pages, segments, limits and the catalog's id.
// It fails its test if a table is updated without a version.
type Server struct {
	// URL serves the API, and whatever else the emulator has: files and STS.
	URL string

	t       testing.TB
	catalog string
	next    http.Handler

	turn sync.Mutex // makes a check and its change one step

	mu                       sync.Mutex
	calls                    []*Call
	traps                    map[string][]Trap
	fronts                   map[string]Trap
	throttleEvery, throttled int
}

// Trap runs in place of a request. It may call serve at any time, several times or never.
type Trap func(w http.ResponseWriter, c *Call, serve func(http.ResponseWriter))

// Strict stands before an emulator until the test ends. catalog is the id that every request must carry, if any.
func Strict(t testing.TB, catalog string, emulator http.Handler) *Server {
	s := &Server{t: t, catalog: catalog, next: emulator, traps: map[string][]Trap{}, fronts: map[string]Trap{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Block returns the properties of the catalog, whose storage shares its keys and its region.
func (s *Server) Block() map[string]string {
	block := map[string]string{"type": "iceberg", "iceberg.catalog.type": "glue", "warehouse": "s3://lake/w", "s3.endpoint": s.URL,
		"fs.s3.support": "true",
		"glue.endpoint": s.URL, "glue.region": Region, "glue.access_key": "dummy-access", "glue.secret_key": "dummy-secret"}
	if s.catalog != "" {
		block["glue.id"] = s.catalog
	}
	return block
}

// On sets traps for the next requests of an operation, one each.
func (s *Server) On(operation string, traps ...Trap) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.traps[operation] = append(s.traps[operation], traps...)
}

// Front sets a trap for every request to the API that an access key signs.
func (s *Server) Front(accessKey string, trap Trap) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fronts[accessKey] = trap
}

// Throttle turns away every nth request to the API from now on, changes included. The function that it returns counts them.
func (s *Server) Throttle(n int) func() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.throttleEvery = n
	return func() int {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.throttled
	}
}

// Calls returns the requests of an operation that have arrived.
func (s *Server) Calls(operation string) []*Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(c *Call) bool { return c.Operation != operation })
}

// Count is how many those are.
func (s *Server) Count(operation string) int { return len(s.Calls(operation)) }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c, err := parse(r)
	if err != nil {
		Fail(w, "SerializationException", err.Error())
		return
	}
	s.trapFor(c)(w, c, func(w http.ResponseWriter) {
		switch c.service {
		case "glue":
			w.Header().Set("X-Amzn-Requestid", "1")
			s.serveAPI(w, c)
		case "sts":
			s.next.ServeHTTP(w, c.request(c.Operation, c.body))
		default:
			s.serveFile(w, c)
		}
	})
}

func (s *Server) trapFor(c *Call) Trap {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, c)
	switch traps := s.traps[c.Operation]; {
	case len(traps) > 0:
		s.traps[c.Operation] = traps[1:]
		return traps[0]
	case c.service != "glue":
	case s.fronts[c.AccessKey] != nil:
		return s.fronts[c.AccessKey]
	case s.throttleEvery > 0 && len(s.calls) >= (s.throttled+1)*s.throttleEvery:
		s.throttled++
		return Throttled
	}
	return Pass
}

func (s *Server) serveFile(w http.ResponseWriter, c *Call) {
	refuse := func(status int, code string) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, "<Error><Code>"+code+"</Code></Error>")
	}
	switch {
	case c.AccessKey == Expired:
		refuse(http.StatusBadRequest, "ExpiredToken")
	case c.AccessKey == Denied, c.AccessKey == NoData:
		refuse(http.StatusForbidden, "AccessDenied")
	case c.region != Region:
		refuse(http.StatusMovedPermanently, "PermanentRedirect")
	default:
		s.next.ServeHTTP(w, c.request(c.Operation, c.body))
	}
}

func (s *Server) serveAPI(w http.ResponseWriter, c *Call) {
	s.turn.Lock()
	defer s.turn.Unlock()
	switch broken := c.brokenLimit(); {
	case len(c.body) > MaxRequest:
		Fail(w, "InvalidInputException", "The payload size of the request exceeds the limit.")
	case c.AccessKey == Expired:
		Fail(w, "ExpiredTokenException", "The security token included in the request is expired")
	case c.region != Region:
		Fail(w, "InvalidSignatureException", "Credential should be scoped to a valid region.")
	case c.AccessKey == Denied:
		Fail(w, "AccessDeniedException", "User is not authorized to perform: glue:"+c.Operation)
	case broken != "":
		Fail(w, "ValidationException", "1 validation error detected: Value at '"+broken+"' failed to satisfy constraint")
	case c.CatalogID != s.catalog:
		Fail(w, "EntityNotFoundException", "Catalog not found")
	case c.Operation == "UpdateTable":
		s.update(w, c)
	case listings[c.Operation] != "":
		s.page(w, c)
	default:
		s.next.ServeHTTP(w, c.request(c.Operation, c.body))
	}
}

func (s *Server) update(w http.ResponseWriter, c *Call) {
	if c.VersionID == "" {
		s.t.Errorf("%s.%s was updated without a VersionId", c.DatabaseName, c.TableInput.Name)
	}
	var now struct{ Table struct{ VersionID string } }
	switch {
	case !s.ask(w, c.request("GetTable", encode(map[string]string{"DatabaseName": c.DatabaseName, "Name": c.TableInput.Name})), &now):
	case now.Table.VersionID != c.VersionID:
		Fail(w, "ConcurrentModificationException", "Update table failed due to concurrent modifications.")
	default:
		s.next.ServeHTTP(w, c.request(c.Operation, c.body))
	}
}

// ask decodes the emulator's answer to r, or passes on its refusal and returns false.
func (s *Server) ask(w http.ResponseWriter, r *http.Request, answer any) bool {
	reply := httptest.NewRecorder()
	s.next.ServeHTTP(reply, r)
	if reply.Code != http.StatusOK {
		w.Header().Set("X-Amzn-Errortype", reply.Header().Get("X-Amzn-Errortype"))
		w.WriteHeader(reply.Code)
		_, _ = io.Copy(w, reply.Body)
		return false
	}
	if err := json.Unmarshal(reply.Body.Bytes(), answer); err != nil {
		s.t.Errorf("the emulator answered %s: %v", reply.Body, err)
	}
	return true
}

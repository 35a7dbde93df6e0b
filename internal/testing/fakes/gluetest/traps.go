package gluetest

import (
	"net/http"
	"net/http/httptest"
	"strings"
)

// Fail answers with an error of the API.
func Fail(w http.ResponseWriter, code, message string) {
	status := http.StatusBadRequest
	if strings.HasPrefix(code, "Internal") {
		status = http.StatusInternalServerError
	}
	w.WriteHeader(status)
	_, _ = w.Write(encode(map[string]string{"__type": code, "Message": message}))
}

// Refuse returns a trap that answers with an error, and changes nothing.
func Refuse(code, message string) Trap {
	return func(w http.ResponseWriter, _ *Call, _ func(http.ResponseWriter)) { Fail(w, code, message) }
}

// Throttled is a trap that turns a request away for coming too soon.
var Throttled = Refuse("ThrottlingException", "Rate exceeded")

// Pass is a trap that does not interfere.
func Pass(w http.ResponseWriter, _ *Call, serve func(http.ResponseWriter)) { serve(w) }

// LoseRequest is a trap that drops the connection.
func LoseRequest(http.ResponseWriter, *Call, func(http.ResponseWriter)) { panic(http.ErrAbortHandler) }

// LoseReply is a trap that serves the request, and then drops the connection.
func LoseReply(_ http.ResponseWriter, _ *Call, serve func(http.ResponseWriter)) {
	serve(httptest.NewRecorder())
	panic(http.ErrAbortHandler)
}

// After returns a trap that holds a request back until first has run, and then leaves it to then.
func After(first func(), then Trap) Trap {
	return func(w http.ResponseWriter, c *Call, serve func(http.ResponseWriter)) {
		first()
		then(w, c, serve)
	}
}

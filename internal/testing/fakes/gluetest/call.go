package gluetest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
)

// Call is a request, taken apart.
type Call struct {
	// Operation is the method of a request that is not for the API.
	Operation, AccessKey string

	CatalogID, DatabaseName, TableName, Name string
	VersionID, NextToken, Expression         string
	SkipArchive                              bool
	MaxResults                               *int
	Segment                                  *struct{ SegmentNumber, TotalSegments int }
	DatabaseInput, TableInput                Input
	PartitionInputList                       []Input
	PartitionValues                          []string

	service, region string
	original        *http.Request
	body            []byte
}

// Input has the fields of a database, a table or a partition that have limits.
type Input struct {
	Name, Description  string
	Owner, LocationURI *string
	Values             []string
	Parameters         map[string]string
	PartitionKeys      []Column
	StorageDescriptor  struct {
		Location            string
		AdditionalLocations []string
		Columns             []Column
	}
}

// Column is a table's column or partition key.
type Column struct{ Name, Type, Comment string }

const target = "AWSGlue."

var scope = regexp.MustCompile(`Credential=([^/]+)/\d+/([^/]+)/([^/]+)/`)

func parse(r *http.Request) (c *Call, err error) {
	c = &Call{Operation: r.Method, original: r.Clone(context.WithoutCancel(r.Context()))}
	if match := scope.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
		c.AccessKey, c.region, c.service = match[1], match[2], match[3]
	}
	if c.body, err = io.ReadAll(r.Body); err != nil || c.service != "glue" {
		return c, err
	}
	c.Operation = strings.TrimPrefix(r.Header.Get("X-Amz-Target"), target)
	return c, json.Unmarshal(c.body, c)
}

// request is for the emulator. It can be made after the client has gone.
func (c *Call) request(operation string, body []byte) *http.Request {
	r := c.original.Clone(c.original.Context())
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	if c.service == "glue" {
		r.Header.Set("X-Amz-Target", target+operation)
		r.Header.Del("Accept-Encoding")
	}
	return r
}

// object is a JSON object whose fields are kept as they came.
type object map[string]json.RawMessage

func encode[T any](value T) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

// decode returns the zero value for a field that is absent.
func decode[T any](text json.RawMessage) (value T) {
	_ = json.Unmarshal(text, &value)
	return value
}

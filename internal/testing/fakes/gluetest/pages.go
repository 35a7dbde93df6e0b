package gluetest

import (
	"cmp"
	"encoding/json"
	"hash/crc32"
	"maps"
	"net/http"
	"slices"
)

// listings has the field that holds each listing's items.
var listings = map[string]string{"GetDatabases": "DatabaseList", "GetTables": "TableList", "GetPartitions": "Partitions"}

// The most databases or tables in a page, and the most partitions.
const (
	namePage      = 2
	partitionPage = 25
)

// beforeAll is a token that sorts before the JSON of any name or values.
const beforeAll = "!"

// page asks the emulator for everything, and answers with what follows the token in the request's segment.
// The first page of a filtered listing is empty, as the service's can be.
func (s *Server) page(w http.ResponseWriter, c *Call) {
	field, question := listings[c.Operation], decode[object](c.body)
	maps.DeleteFunc(question, func(key string, _ json.RawMessage) bool {
		return key == "MaxResults" || key == "NextToken" || key == "Segment"
	})
	var whole object
	if !s.ask(w, c.request(c.Operation, encode(question)), &whole) {
		return
	}
	items := map[string]object{}
	for _, item := range decode[[]object](whole[field]) {
		key := cmp.Or(string(item["Name"]), string(item["Values"]))
		if key > c.NextToken &&
			(c.Segment == nil || int(crc32.ChecksumIEEE([]byte(key))>>1)%c.Segment.TotalSegments == c.Segment.SegmentNumber) {
			items[key] = item
		}
	}
	size := namePage
	if c.Operation == "GetPartitions" {
		size = partitionPage
	}
	if c.MaxResults != nil {
		size = min(size, *c.MaxResults)
	}
	keys, reply, page := slices.Sorted(maps.Keys(items)), object{}, []object{}
	switch {
	case c.Expression != "" && c.NextToken == "":
		keys, reply["NextToken"] = nil, encode(beforeAll)
	case len(keys) > size:
		keys, reply["NextToken"] = keys[:size], encode(keys[size-1])
	}
	for _, key := range keys {
		page = append(page, items[key])
	}
	reply[field] = encode(page)
	_, _ = w.Write(encode(reply))
}

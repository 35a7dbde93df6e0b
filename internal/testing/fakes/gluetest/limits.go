package gluetest

import (
	"cmp"
	"regexp"
	"slices"
)

// MaxRequest is the most bytes in a request. The service has such a limit and does not publish it, so this one is our own.
const MaxRequest = 256 << 10

// The API model's patterns. Its lengths are counted in bytes here, as the API's documentation has them.
var (
	singleLine = regexp.MustCompile(`^[\t\x{20}-\x{fffd}\x{10000}-\x{10ffff}]*$`)
	multiLine  = regexp.MustCompile(`^[\t\r\n\x{20}-\x{fffd}\x{10000}-\x{10ffff}]*$`)
)

// limits keeps the path of the first field that breaks one.
type limits struct{ broken string }

func (l *limits) hold(path string, kept bool) {
	if !kept {
		l.broken = cmp.Or(l.broken, path)
	}
}

func (l *limits) text(path, value string, least, most int, pattern *regexp.Regexp) {
	l.hold(path, len(value) >= least && len(value) <= most && pattern.MatchString(value))
}

// brokenLimit returns "" for a request that is within the API model's limits.
func (c *Call) brokenLimit() string {
	var l limits
	l.text("name", c.Name, 0, 255, singleLine)
	l.text("databaseName", c.DatabaseName, 0, 255, singleLine)
	l.text("tableName", c.TableName, 0, 255, singleLine)
	l.text("expression", c.Expression, 0, 2048, multiLine)
	l.values(c.PartitionValues)
	l.hold("maxResults", c.MaxResults == nil || *c.MaxResults >= 1 &&
		(*c.MaxResults <= 100 || c.Operation == "GetPartitions" && *c.MaxResults <= 1000))
	l.hold("segment", c.Segment == nil || c.Segment.SegmentNumber >= 0 && c.Segment.SegmentNumber < c.Segment.TotalSegments &&
		c.Segment.TotalSegments <= 10)
	l.hold("partitionInputList", len(c.PartitionInputList) <= 100)
	switch c.Operation {
	case "CreateTable", "UpdateTable":
		l.text("table.name", c.TableInput.Name, 1, 255, singleLine)
	case "CreateDatabase", "UpdateDatabase":
		l.text("databaseInput.name", c.DatabaseInput.Name, 1, 255, singleLine)
	}
	for _, in := range append([]Input{c.DatabaseInput, c.TableInput}, c.PartitionInputList...) {
		l.input(in)
	}
	return l.broken
}

func (l *limits) values(values []string) {
	for _, value := range values {
		l.hold("values", len(value) >= 1 && len(value) <= 1024)
	}
}

func (l *limits) input(in Input) {
	l.text("description", in.Description, 0, 2048, multiLine)
	l.values(in.Values)
	if in.Owner != nil {
		l.text("owner", *in.Owner, 1, 255, singleLine)
	}
	if in.LocationURI != nil {
		l.text("locationUri", *in.LocationURI, 1, 1024, multiLine)
	}
	for key := range in.Parameters {
		l.text("parameters", key, 1, 255, singleLine)
	}
	for _, location := range append([]string{in.StorageDescriptor.Location}, in.StorageDescriptor.AdditionalLocations...) {
		l.text("storageDescriptor.location", location, 0, 2056, multiLine)
	}
	for _, c := range slices.Concat(in.StorageDescriptor.Columns, in.PartitionKeys) {
		l.text("columns.member.name", c.Name, 1, 255, singleLine)
		l.text("columns.member.type", c.Type, 0, 131072, singleLine)
		l.text("columns.member.comment", c.Comment, 0, 255, singleLine)
	}
}

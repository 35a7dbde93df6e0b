package metadata

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/fileio"
)

// Suffix is how a metadata file's name ends.
func Suffix(gzip bool) string {
	if gzip {
		return ".gz.metadata.json"
	}
	return ".metadata.json"
}

// NextLocation names the file that follows base, which is empty for the first. It joins text:
// iceberg-go's own naming would treat the location as a URL and escape it. mark ends the
// name's UUID, the rest of which stays random: a request that arrives twice must not write one file twice.
func NextLocation(tableLocation string, props iceberg.Properties, base, mark string, gzip bool) string {
	dir := props[table.WriteMetadataPathKey]
	if dir == "" {
		dir = fileio.Join(tableLocation, "metadata")
	}
	id := uuid.NewString()
	return fileio.Join(dir, fmt.Sprintf("%05d-%s%s%s", Number(base)+1, id[:len(id)-len(mark)], mark, Suffix(gzip)))
}

// IsUnique reports whether a file's name has a UUID in it, so that no other content is ever given that name.
// The files of hadoop and Paimon tables are only numbered, and any catalog can be pointed at one.
func IsUnique(location string) bool {
	name := path.Base(location)
	stem, _, _ := strings.Cut(name, ".")
	at := len(stem) - len(uuid.Nil.String())
	return at >= 0 && uuid.Validate(stem[at:]) == nil
}

// Number is the count that a file's name starts with, or -1. As in Java, counting restarts after such a name.
func Number(location string) int {
	digits, rest, _ := strings.Cut(path.Base(location), "-")
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || len(rest) < len(uuid.Nil.String()) { // the digits may be the start of a bare UUID
		return -1
	}
	return int(n)
}

// AwaitRewrite pauses before look n+1 at a numbered file that may be in the middle of being replaced.
// It returns false once about a third of a second has been spent, or ctx has ended.
func AwaitRewrite(ctx context.Context, n int) bool {
	return n <= 7 && retry.Sleep(ctx, retry.Visibility.Delay(n)) == nil
}

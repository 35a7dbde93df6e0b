package rest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// checkLoadable refuses a change after which the server's reply would be refused. The server writes the metadata,
// so that can only be reckoned: what it holds already, the request, and some room for what it adds.
func (c *client) checkLoadable(ch change) error {
	const addedBytes, addedLevels = 8 << 10, 2
	err := cmp.Or(c.requests.Limits.Reply.Check(int64(ch.addsTo+len(ch.body)+addedBytes)), c.requests.Limits.Depth.Check(limit.Nesting(ch.body)+addedLevels))
	if err != nil {
		return errs.Refused(errs.Errorf(iceberg.ErrInvalidArgument, "the metadata could not be loaded after this change: %w", err))
	}
	return nil
}

// addsTo is the size of the largest metadata that the commits would make larger, as far as it is known.
func (c *client) addsTo(commits ...backend.Commit) (size int) {
	for _, commit := range commits {
		from := commit.From
		if last := c.tables.recall(commit.Key); last != nil {
			from = last.Metadata
		}
		removes := slices.ContainsFunc(commit.Updates, func(u table.Update) bool { return strings.HasPrefix(u.Action(), "remove-") })
		if d, ok := from.(*metadata.Document); ok && !removes && !metadata.HoldsAny(d, metadata.AddedSnapshots(commit.Updates)) {
			size = max(size, len(d.Text()))
		}
	}
	return size
}

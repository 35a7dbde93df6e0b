package hms_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestReplyPastTheLimitIsRefusedOnce(t *testing.T) {
	for name, databases := range map[string][]string{"one long name": {strings.Repeat("d", 70<<10)},
		"many names": slices.Repeat([]string{"database"}, 8<<10)} {
		t.Run(name, func(t *testing.T) {
			block, front := scripted(t, noDatabases, "limit.reply-size", "64KB")
			c := testkit.Open(t, block)
			_, err := c.ListNamespaces(t.Context(), nil)
			require.NoError(t, err)

			asked := make(chan string, 8)
			front.Handle(func(call testkit.ThriftCall) ([]byte, bool) { asked <- call.Name; return reply(call, databases) })
			_, err = c.ListNamespaces(t.Context(), nil)
			require.ErrorContains(t, err, "limit of 64KB; if that is as it should be, raise limit.reply-size")
			require.NotErrorIs(t, err, catalog.ErrUnavailable)
			require.Len(t, asked, 1)
		})
	}
}

package server_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

func TestPlusIsASpaceOnlyFromTheJavaClient(t *testing.T) {
	c := testkit.Open(t, testkit.SQLite(t))
	spaced, plus := catalog.Identifier{"a b", "my table"}, catalog.Identifier{"a+b", "my+table"}
	testkit.NewTable(t, c, spaced)
	h, java := testkit.Server(t, c), []string{"X-Client-Git-Commit-Short", "abc1234"}
	require.Equal(t, http.StatusNotFound, ask(t, h, "DELETE /v1/namespaces/a+b/tables/my+table", "").Code)

	testkit.NewTable(t, c, plus)
	for _, tc := range []struct {
		path   string
		header []string
		want   catalog.Identifier
	}{
		{"a+b/tables/my+table", java, spaced}, {"a%20b/tables/my%20table", java, spaced}, {"a%2Bb/tables/my%2Btable", java, plus},
		{"a+b/tables/my+table", nil, plus}, {"a%20b/tables/my%20table", nil, spaced},
	} {
		got := read[icebergrest.Loaded](t, ask(t, h, "GET /v1/namespaces/"+tc.path, "", tc.header...))
		require.Equal(t, testkit.Load(t, c, tc.want).MetadataLocation(), got.Location, tc)
	}
}

func TestPinsAreOfferedOnlyIfBothHeadersArrive(t *testing.T) {
	h := testkit.Server(t, testkit.Open(t, testkit.SQLite(t)))
	offered := func(header ...string) string {
		return read[icebergrest.ConfigReply](t, ask(t, h, "GET /v1/config", "", header...)).Overrides[icebergrest.PinsKey]
	}
	require.Empty(t, offered())
	require.Empty(t, offered(icebergrest.BaseHeader, "probe"))
	require.Empty(t, offered(icebergrest.MarkHeader, "probe"))
	require.Equal(t, "true", offered(icebergrest.BaseHeader, "probe", icebergrest.MarkHeader, "probe"))
}

package rest

import (
	"context"
	"iter"
	"maps"
	"net/url"

	"github.com/lakedial/lakedial/internal/base/httpx"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// names yields what pick takes from each page of a listing, each name once.
func (c *client) names(ctx context.Context, route icebergrest.Route, t target, pick func(icebergrest.Page) []string) iter.Seq2[string, error] {
	return httpx.Pages(httpx.Itself, func(token string) ([]string, string, error) {
		s, err := c.connect(ctx)
		if err != nil {
			return nil, "", err
		}
		query, size := url.Values{}, s.settings[pageSizeKey.Name]
		if maps.Copy(query, t.query); size != "" {
			query.Set("pageSize", size)
		}
		if size != "" || token != "" { // without one, even an empty one, a server must not page
			query.Set("pageToken", token)
		}
		paged := t
		paged.query = query
		var page icebergrest.Page
		if err := c.get(ctx, route, paged, &page); err != nil {
			return nil, "", err
		}
		return pick(page), page.Next, nil
	})
}

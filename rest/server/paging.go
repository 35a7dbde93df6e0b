package server

import (
	"context"
	"encoding/base64"
	"iter"
	"slices"
	"strconv"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

const defaultPageSize = 1000

// page returns the names that the request asks for. A token is the last name given, so any replica can go on
// from it, and a name that exists throughout is listed exactly once.
func (c *call) page(ctx context.Context, names []string, resource func(catalog.Identifier) Resource) (_ []string, next string, _ error) {
	names, err := c.visible(ctx, names, resource) // first, or a token could be a hidden name
	if err != nil {
		return nil, "", err
	}
	slices.Sort(names)
	query, size := c.r.URL.Query(), defaultPageSize
	if text := query.Get("pageSize"); text != "" {
		if size, err = strconv.Atoi(text); err != nil || size < 1 {
			return nil, "", badRequest("pageSize must be a whole number from 1")
		}
	}
	if !query.Has("pageToken") {
		return names, "", nil
	}
	last, err := base64.RawURLEncoding.DecodeString(query.Get("pageToken"))
	if err != nil {
		return nil, "", badRequest("pageToken is not one that this server gave")
	}
	start, found := slices.BinarySearch(names, string(last))
	if found {
		start++
	}
	if names = names[start:]; len(names) <= size {
		return names, "", nil
	}
	return names[:size], base64.RawURLEncoding.EncodeToString([]byte(names[size-1])), nil
}

func (c *call) sendIdentifiers(ctx context.Context, listing iter.Seq2[catalog.Identifier, error]) error {
	var all []string
	for id, err := range listing {
		if err != nil {
			return err
		}
		all = append(all, id[len(id)-1])
	}
	names, next, err := c.page(ctx, all, c.entryAt)
	if err != nil {
		return err
	}
	reply := icebergrest.Page{Identifiers: []icebergrest.Identifier{}, Next: next}
	for _, name := range names {
		reply.Identifiers = append(reply.Identifiers, icebergrest.Identifier{Namespace: c.namespace, Name: name})
	}
	return send(c, reply)
}

package server

import (
	"context"
	"net/http"
	"slices"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

func listNamespaces(ctx context.Context, c *call) error {
	children, err := c.catalog.ListNamespaces(ctx, c.namespace)
	if err != nil {
		return err
	}
	all := make([]string, len(children))
	for i, child := range children {
		all[i] = child[len(child)-1]
	}
	names, next, err := c.page(ctx, all, c.namespaceAt)
	if err != nil {
		return err
	}
	reply := icebergrest.Page{Namespaces: [][]string{}, Next: next}
	for _, name := range names {
		reply.Namespaces = append(reply.Namespaces, inside(c.namespace, name))
	}
	return send(c, reply)
}

func loadNamespace(ctx context.Context, c *call) error {
	props, err := c.catalog.LoadNamespaceProperties(ctx, c.namespace)
	if err != nil {
		return err
	}
	// Clients load a namespace to see that it exists, also on the way to a table that is all they may read.
	if readable, err := c.may(ctx, PrivilegeRead, c.namespaceAt(c.namespace)); err != nil {
		return err
	} else if !readable {
		props = map[string]string{}
	}
	return send(c, icebergrest.Namespace{Namespace: c.namespace, Properties: props})
}

func namespaceExists(ctx context.Context, c *call) error {
	exists, err := c.catalog.CheckNamespaceExists(ctx, c.namespace)
	return c.found(exists, err, catalog.ErrNoSuchNamespace)
}

func createNamespace(ctx context.Context, c *call, body icebergrest.Namespace) error {
	if c.guardsPlaces() && slices.ContainsFunc(body.Namespace, stampPattern.MatchString) {
		if err := c.requirePlacer(ctx, "a namespace with the name of a table's folder"); err != nil {
			return err
		}
	}
	if err := c.guardLocation(ctx, body.Properties["location"], body.Properties); err != nil {
		return err
	}
	if err := c.catalog.CreateNamespace(ctx, body.Namespace, body.Properties); err != nil {
		return err
	}
	if body.Properties == nil {
		body.Properties = map[string]string{}
	}
	return send(c, body)
}

func updateNamespace(ctx context.Context, c *call, body icebergrest.NamespaceUpdate) error {
	if err := c.guardLocation(ctx, body.Updates["location"], body.Updates); err != nil {
		return err
	}
	for _, key := range body.Removals {
		if _, both := body.Updates[key]; both {
			return &problem{http.StatusUnprocessableEntity, "UnprocessableEntityException", "a property is both removed and set: " + key}
		}
	}
	summary, err := c.catalog.UpdateNamespaceProperties(ctx, c.namespace, body.Removals, body.Updates)
	if err != nil {
		return err
	}
	list := func(keys []string) []string { return append([]string{}, keys...) } // never null
	return send(c,
		ice.PropertiesUpdateSummary{Updated: list(summary.Updated), Removed: list(summary.Removed), Missing: list(summary.Missing)})
}

func dropNamespace(ctx context.Context, c *call) error {
	return c.done(c.catalog.DropNamespace(ctx, c.namespace))
}

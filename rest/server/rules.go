package server

import (
	"cmp"
	"context"

	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// A rule requires the privileges that a request needs, on every name that it touches. It runs before the catalog is
// looked up, so a caller who is refused learns nothing of what exists.
type rule func(context.Context, *call) error

// onPath is for a request that touches only what its URL names: an entry, a namespace or the catalog.
func onPath(privileges ...Privilege) rule {
	return func(ctx context.Context, c *call) error {
		if c.entry != nil {
			return c.require(ctx, c.entryAt(c.entry), privileges...)
		}
		return c.require(ctx, c.namespaceAt(c.namespace), privileges...)
	}
}

func onBody[Body any](check func(context.Context, *call, Body) error) rule {
	return func(ctx context.Context, c *call) error {
		body, err := receive[Body](c)
		if err != nil {
			return err
		}
		return check(ctx, c, body)
	}
}

func mayCreateNamespace(ctx context.Context, c *call, body icebergrest.Namespace) error {
	return c.require(ctx, c.namespaceAt(body.Namespace), PrivilegeCreate)
}

func mayCreateTable(ctx context.Context, c *call, body icebergrest.NewTable) error {
	return c.require(ctx, c.entryAt(inside(c.namespace, body.Name)), PrivilegeCreate)
}

func mayCreateView(ctx context.Context, c *call, body icebergrest.NewView) error {
	return c.require(ctx, c.entryAt(inside(c.namespace, body.Name)), PrivilegeCreate)
}

// mayRegister needs the catalog's administrator, since the file may be any table's.
func mayRegister(ctx context.Context, c *call, body icebergrest.Registration) error {
	needed := []Privilege{PrivilegeCreate, PrivilegeRead}
	if body.Overwrite {
		needed = append(needed, PrivilegeWrite, PrivilegeDrop)
	}
	if err := c.require(ctx, c.entryAt(inside(c.namespace, body.Name)), needed...); err != nil {
		return err
	}
	return c.requirePlacer(ctx, "registering a table")
}

// mayRename needs all the rights over the data that the new name could bring.
func mayRename(ctx context.Context, c *call, body icebergrest.Rename) error {
	if err := c.require(ctx, c.entryAt(identifierOf(body.Source)), PrivilegeDrop, PrivilegeRead, PrivilegeWrite); err != nil {
		return err
	}
	return c.require(ctx, c.entryAt(identifierOf(body.Destination)), PrivilegeCreate)
}

func mayDropTable(ctx context.Context, c *call) error {
	purge, err := c.purgeRequested()
	if purge {
		return onPath(PrivilegeDrop, PrivilegeWrite)(ctx, c)
	}
	return cmp.Or(onPath(PrivilegeDrop)(ctx, c), err)
}

// committing includes read, since the reply to a commit is the table.
func committing(change icebergrest.TableCommit) []Privilege {
	if metadata.Creates(change.Requirements) {
		return []Privilege{PrivilegeCreate, PrivilegeWrite, PrivilegeRead}
	}
	return []Privilege{PrivilegeWrite, PrivilegeRead}
}

func mayCommit(ctx context.Context, c *call, body icebergrest.TableCommit) error {
	return c.require(ctx, c.entryAt(c.entry), committing(body)...)
}

func mayCommitAll(ctx context.Context, c *call, body icebergrest.Transaction) error {
	if len(body.Changes) == 0 {
		return c.require(ctx, c.theCatalog(), PrivilegeList)
	}
	for _, change := range body.Changes {
		if change.Identifier == nil {
			return badRequest("each of table-changes needs an identifier")
		}
		if err := c.require(ctx, c.entryAt(identifierOf(*change.Identifier)), committing(change)...); err != nil {
			return err
		}
	}
	return nil
}

package server

import (
	"context"
	"net/url"
	"regexp"
	"slices"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

func commitTable(ctx context.Context, c *call, body icebergrest.TableCommit) error {
	pin, err := c.pin()
	if err != nil {
		return err
	}
	if body.Identifier != nil && !slices.Equal(identifierOf(*body.Identifier), c.entry) {
		return badRequest("the identifier in the body is not the table in the path")
	}
	body.Identifier = &icebergrest.Identifier{Namespace: c.namespace, Name: c.entry[len(c.namespace)]}
	confined, err := c.guardCommits(ctx, body)
	if err != nil {
		return err
	}
	meta, location, err := confined.CommitTableIf(ctx, commitOf(body), pin)
	if err != nil {
		return err
	}
	return c.sendTable(icebergrest.Loaded{}, meta, location)
}

func commitTransaction(ctx context.Context, c *call, body icebergrest.Transaction) error {
	pin, err := c.pin()
	if err != nil {
		return err
	}
	confined, err := c.guardCommits(ctx, body.Changes...)
	if err != nil {
		return err
	}
	commits := make([]table.TableCommit, len(body.Changes))
	for i, change := range body.Changes {
		commits[i] = commitOf(change)
	}
	return c.done(confined.CommitTransactionAs(ctx, commits, pin.CommitToken))
}

func commitOf(change icebergrest.TableCommit) table.TableCommit {
	return table.TableCommit{Identifier: identifierOf(*change.Identifier), Requirements: change.Requirements, Updates: change.Updates}
}

var markPattern = regexp.MustCompile(`^([0-9a-f]{12})?$`)

func (c *call) pin() (backend.Precondition, error) {
	base, err := url.QueryUnescape(c.r.Header.Get(icebergrest.BaseHeader))
	pin := backend.Precondition{MetadataLocation: base, CommitToken: c.r.Header.Get(icebergrest.MarkHeader)}
	if err != nil || !markPattern.MatchString(pin.CommitToken) {
		return backend.Precondition{}, badRequest("%s or %s is malformed", icebergrest.BaseHeader, icebergrest.MarkHeader)
	}
	return pin, nil
}

// mirror reads what a mirror adds to a request to register.
func (c *call) mirror() (mirroring.Registration, error) {
	text, err := url.QueryUnescape(c.r.Header.Get(icebergrest.MirrorHeader))
	mark := mirroring.Parse(text)
	if err != nil || mark != nil && mark.Mirror == "" {
		return mirroring.Registration{}, badRequest("%s is malformed", icebergrest.MirrorHeader)
	}
	pin, err := c.pin()
	return mirroring.Registration{Mark: mark, Base: pin.MetadataLocation}, err
}

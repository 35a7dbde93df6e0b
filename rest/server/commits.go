package server

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/mirrored"
	"github.com/lakedial/lakedial/internal/restapi"
)

func commitTable(ctx context.Context, c *call) error {
	body, err := receive[restapi.TableCommit](c)
	pin, pinErr := c.pin()
	if err = cmp.Or(err, pinErr); err != nil {
		return err
	}
	if body.Identifier != nil && !slices.Equal(identifierOf(*body.Identifier), c.entry) {
		return badRequest("the identifier in the body is not the table in the path")
	}
	body.Identifier = &restapi.Identifier{Namespace: c.namespace, Name: c.entry[len(c.namespace)]}
	if ctx, err = c.guardCommits(ctx, body); err != nil {
		return err
	}
	meta, location, err := c.catalog.CommitTable(ctx, c.entry, withPin(body.Requirements, pin), body.Updates)
	if err != nil {
		return err
	}
	return c.sendTable(restapi.Loaded{}, meta, location)
}

func commitTransaction(ctx context.Context, c *call) error {
	body, err := receive[restapi.Transaction](c)
	pin, pinErr := c.pin()
	if err = cmp.Or(err, pinErr); err != nil {
		return err
	}
	if ctx, err = c.guardCommits(ctx, body.Changes...); err != nil {
		return err
	}
	commits := make([]table.TableCommit, len(body.Changes))
	for i, change := range body.Changes {
		commits[i] = table.TableCommit{Identifier: identifierOf(*change.Identifier), Requirements: withPin(change.Requirements, driver.Pin{Mark: pin.Mark}), Updates: change.Updates}
	}
	return c.done(c.catalog.CommitTransaction(ctx, commits))
}

var markPattern = regexp.MustCompile(`^([0-9a-f]{12})?$`)

func (c *call) pin() (driver.Pin, error) {
	base, err := url.QueryUnescape(c.r.Header.Get(restapi.BaseHeader))
	pin := driver.Pin{Base: base, Mark: c.r.Header.Get(restapi.MarkHeader)}
	if err != nil || !markPattern.MatchString(pin.Mark) {
		return driver.Pin{}, badRequest("%s or %s is malformed", restapi.BaseHeader, restapi.MarkHeader)
	}
	return pin, nil
}

func withPin(requirements []table.Requirement, pin driver.Pin) []table.Requirement {
	if pin == (driver.Pin{}) {
		return requirements
	}
	return append(requirements, pin)
}

// mirror reads what a mirror adds to a request to register.
func (c *call) mirror() (mirrored.Registration, error) {
	text, err := url.QueryUnescape(c.r.Header.Get(restapi.MirrorHeader))
	mark := mirrored.Parse(text)
	if err != nil || mark != nil && mark.Mirror == "" {
		return mirrored.Registration{}, badRequest("%s is malformed", restapi.MirrorHeader)
	}
	pin, err := c.pin()
	return mirrored.Registration{Mark: mark, Base: pin.Base}, err
}

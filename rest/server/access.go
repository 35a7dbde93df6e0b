package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// Privilege is something that a caller may be allowed to do with a [Resource].
type Privilege string

// The privileges.
const (
	// PrivilegeList is to see that something exists.
	PrivilegeList Privilege = "list"
	// PrivilegeRead is to load a table or a view, read its files, and see a namespace's properties.
	PrivilegeRead Privilege = "read"
	// PrivilegeWrite is to commit to a table or a view, and to write and delete its files.
	PrivilegeWrite Privilege = "write"
	// PrivilegeCreate is to bring a name into being.
	PrivilegeCreate Privilege = "create"
	// PrivilegeDrop is to take a name away.
	PrivilegeDrop Privilege = "drop"
	// PrivilegeAdmin is to change a namespace's properties. On a catalog, it is also to say where files lie.
	PrivilegeAdmin Privilege = "admin"
)

// UnmarshalText reads a privilege in any case.
func (p *Privilege) UnmarshalText(text []byte) error {
	*p = Privilege(strings.ToLower(string(text)))
	return nil
}

// Resource is a catalog, a namespace in it, or a table or a view in that. It need not exist.
type Resource struct {
	// Catalog is the client's warehouse. Under [Single] it is that catalog's name, whatever the client calls it.
	Catalog   string   `json:"catalog" yaml:"catalog"`
	Namespace []string `json:"namespace,omitempty" yaml:"namespace"`
	// Table is the name of a table or of a view.
	Table string `json:"table,omitempty" yaml:"table"`
}

// String joins the names with dots, and quotes those that are not plain.
func (r Resource) String() string {
	names := slices.Concat([]string{r.Catalog}, r.Namespace)
	if r.Table != "" {
		names = append(names, r.Table)
	}
	for i, name := range names {
		if !plainName.MatchString(name) {
			names[i] = strconv.Quote(name)
		}
	}
	return strings.Join(names, ".")
}

// Authorizer decides what callers may do. [Policy] is one.
type Authorizer interface {
	// Allows is asked before the catalog is, and once more for each name in a listing. An error is answered with 503.
	Allows(ctx context.Context, caller Caller, privilege Privilege, on Resource) (bool, error)
}

// WithAuthorizer refuses whatever a does not allow, and keeps each table's writers to that table's folder.
// Without it, any client that is admitted may do all that the server offers.
func WithAuthorizer(a Authorizer) Option {
	return func(s *settings) error {
		s.authorizer = a
		return needs(a != nil, "WithAuthorizer needs an authorizer")
	}
}

// catalogName is the name under which rights and locations are looked up. If that were the client's word for a catalog
// that answers to any, a grant on another catalog would open it.
func (c *call) catalogName() string {
	if one, ok := c.server.catalogs.(single); ok {
		return one.c.Name()
	}
	return c.warehouse
}

func (c *call) theCatalog() Resource { return Resource{Catalog: c.catalogName()} }

func (c *call) namespaceAt(ns catalog.Identifier) Resource {
	return Resource{Catalog: c.catalogName(), Namespace: ns}
}

func (c *call) entryAt(id catalog.Identifier) Resource {
	return Resource{Catalog: c.catalogName(), Namespace: id[:len(id)-1], Table: id[len(id)-1]}
}

// ask leaves no audit record.
func (c *call) ask(ctx context.Context, privilege Privilege, on Resource) (bool, error) {
	if c.server.authorizer == nil {
		return true, nil
	}
	allowed, err := c.server.authorizer.Allows(ctx, c.caller, privilege, on)
	if err != nil { // whose own identities would be taken for the catalog's answer
		c.record(Decision{Action: string(privilege), Resource: on, Detail: "the authorizer failed"})
		return false, errs.Errorf(catalog.ErrUnavailable, "the authorizer failed: %s", err.Error())
	}
	return allowed, nil
}

func (c *call) may(ctx context.Context, privilege Privilege, on Resource) (bool, error) {
	allowed, err := c.ask(ctx, privilege, on)
	if err == nil {
		c.record(Decision{Action: string(privilege), Resource: on, Allowed: allowed})
	}
	return allowed, err
}

// require's refusal is made of the request alone, so it cannot show whether the resource exists.
func (c *call) require(ctx context.Context, on Resource, privileges ...Privilege) error {
	for _, privilege := range privileges {
		if allowed, err := c.may(ctx, privilege, on); err != nil {
			return err
		} else if !allowed {
			return forbidden("%q lacks the privilege %s on %s%s", c.caller.Name, privilege, on, c.warehouseAdvice())
		}
	}
	return nil
}

func forbidden(format string, args ...any) error {
	return &problem{http.StatusForbidden, "ForbiddenException", fmt.Sprintf(format, args...)}
}

// visible keeps the names that the caller may see, of those listed in the request's namespace.
func (c *call) visible(ctx context.Context, names []string, resource func(catalog.Identifier) Resource) (kept []string, _ error) {
	for _, name := range names {
		if allowed, err := c.ask(ctx, PrivilegeList, resource(inside(c.namespace, name))); err != nil {
			return nil, err
		} else if allowed {
			kept = append(kept, name)
		}
	}
	if hidden := len(names) - len(kept); hidden > 0 {
		c.record(Decision{Action: string(PrivilegeList), Resource: c.namespaceAt(c.namespace),
			Detail: fmt.Sprintf("%d of %d names are hidden", hidden, len(names))})
	}
	return kept, nil
}

// Decision is an audit record. It says what was allowed, not whether the catalog then did it, and holds no secret.
type Decision struct {
	Time time.Time `json:"time"`
	// Request is the same in all the decisions of one request, and is its reply's X-Request-Id.
	Request string `json:"request"`
	// Address is that of the connection's other end.
	Address string `json:"address"`
	// Route is such as "GET /v1/{prefix}/namespaces", or empty if the request was refused before it was routed.
	Route string `json:"route,omitempty"`
	// Caller is zero if it is not known who called.
	Caller Caller `json:"caller,omitzero"`
	// Action is a [Privilege], or one of login, authenticate, place, vend-read and vend-write.
	Action   string   `json:"action"`
	Resource Resource `json:"resource,omitzero"`
	Allowed  bool     `json:"allowed"`
	Detail   string   `json:"detail,omitempty"`
}

// WithAudit calls record with each decision, before it is acted on. Calls may be concurrent, and the request waits.
func WithAudit(record func(context.Context, Decision)) Option {
	return func(s *settings) error {
		s.audit = record
		return needs(record != nil, "WithAudit needs a function")
	}
}

func (c *call) record(d Decision) {
	if c.server.audit != nil {
		d.Time, d.Request, d.Address, d.Route, d.Caller = time.Now(), c.id, c.r.RemoteAddr, string(c.route), c.caller
		c.server.audit(context.WithoutCancel(c.r.Context()), d) // a client that hangs up must not stop the record
	}
}

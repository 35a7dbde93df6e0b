package server

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/crypto/bcrypt"

	"github.com/lakedial/lakedial/internal/base/config"
)

// Principal is someone to whom roles are given.
type Principal struct {
	// Name is the client id, or the name that a provider or an authenticator gives.
	Name string `json:"name" yaml:"name"`
	// Issuer is the outside provider that vouches for Name, or empty.
	Issuer string `json:"issuer,omitempty" yaml:"issuer"`
	// SecretHash is from [HashSecret], for a principal that logs in with a client secret.
	SecretHash string   `json:"secret-hash,omitempty" yaml:"secret-hash"`
	Roles      []string `json:"roles,omitempty" yaml:"roles"`
}

// Role is a named set of grants.
type Role struct {
	Name   string  `json:"name" yaml:"name"`
	Grants []Grant `json:"grants" yaml:"grants"`
}

// Grant gives privileges on a resource and on all that is in it. The catalog "*" is every catalog; all other names
// are matched exactly. Write includes read, and admin includes everything. Any grant includes list, also on the
// catalog and the namespaces that lead to its resource.
type Grant struct {
	Resource   `yaml:",inline"`
	Privileges []Privilege `json:"privileges" yaml:"privileges"`
}

// String shows the privileges too, which the embedded [Resource.String] would leave out.
func (g Grant) String() string { return fmt.Sprint(g.Privileges, " on ", g.Resource) }

// Policy is an [Authorizer] and [Clients] made of fixed data. It denies whatever no grant allows.
type Policy struct {
	principals map[identity]Principal
	grants     map[string][]Grant // by role
}

type identity struct{ issuer, name string }

// NewPolicy reports every mistake in the data, which must not be changed afterwards.
func NewPolicy(principals []Principal, roles []Role) (*Policy, error) {
	p := &Policy{principals: map[identity]Principal{}, grants: map[string][]Grant{}}
	var errs []error
	for _, role := range roles {
		if _, twice := p.grants[role.Name]; twice || role.Name == "" || role.Name == allRoles {
			errs = append(errs, fmt.Errorf("role %q: it needs a name of its own, other than %s", role.Name, allRoles))
		}
		for i, grant := range role.Grants {
			if err := grant.check(); err != nil {
				errs = append(errs, fmt.Errorf("role %q, grant %d: %w", role.Name, i+1, err))
			}
		}
		p.grants[role.Name] = role.Grants
	}
	for _, principal := range principals {
		if err := p.check(principal); err != nil {
			errs = append(errs, fmt.Errorf("principal %q: %w", principal.Name, err))
		}
		p.principals[identity{principal.Issuer, principal.Name}] = principal
	}
	if err := errors.Join(errs...); err != nil {
		return nil, config.Invalid("%w", err)
	}
	return p, nil
}

func (p *Policy) check(principal Principal) error {
	if _, twice := p.principals[identity{principal.Issuer, principal.Name}]; twice || principal.Name == "" {
		return errors.New("it needs a name of its own")
	}
	for _, role := range principal.Roles {
		if _, defined := p.grants[role]; !defined {
			return fmt.Errorf("the role %q is not defined", role)
		}
	}
	switch _, err := bcrypt.Cost([]byte(principal.SecretHash)); {
	case principal.SecretHash == "":
	case err != nil: // which would quote what may be the secret
		return errors.New("its secret hash is not a bcrypt hash; make one with HashSecret, and never give the secret itself")
	case len(principal.SecretHash) < hashLength: // bcrypt reads one that lacks its last character, and then matches no secret
		return errors.New("its secret hash is cut short; copy all of it")
	case principal.Issuer != "":
		return errors.New("it logs in at its issuer, so it cannot have a secret hash")
	}
	return nil
}

var privileges = []Privilege{PrivilegeList, PrivilegeRead, PrivilegeWrite, PrivilegeCreate, PrivilegeDrop, PrivilegeAdmin}

func (g Grant) check() error {
	switch {
	case g.Catalog == "":
		return errors.New(`it names no catalog; "*" is all of them`)
	case g.Table != "" && len(g.Namespace) == 0, slices.Contains(g.Namespace, ""):
		return errors.New("its namespace is missing or has an empty level")
	case len(g.Privileges) == 0:
		return errors.New("it has no privileges")
	}
	for _, privilege := range g.Privileges {
		if !slices.Contains(privileges, privilege) {
			return fmt.Errorf("%q is not a privilege; they are %v", privilege, privileges)
		}
	}
	return nil
}

// Client implements [Clients].
func (p *Policy) Client(_ context.Context, id string) (Principal, error) {
	return p.principals[identity{name: id}], nil
}

// Allows implements [Authorizer].
func (p *Policy) Allows(_ context.Context, caller Caller, privilege Privilege, on Resource) (bool, error) {
	for _, role := range slices.Concat(p.principals[identity{caller.Issuer, caller.Name}].Roles, caller.Roles) {
		inScope := len(caller.Scope) == 0 || slices.Contains(caller.Scope, role)
		if inScope && slices.ContainsFunc(p.grants[role], func(g Grant) bool { return g.allows(privilege, on) }) {
			return true, nil
		}
	}
	return false, nil
}

func (g Grant) allows(privilege Privilege, on Resource) bool {
	has := func(p Privilege) bool { return slices.Contains(g.Privileges, p) }
	switch {
	case g.Catalog != on.Catalog && g.Catalog != "*":
		return false
	case privilege == PrivilegeList:
		return holds(g.Resource, on) || holds(on, g.Resource)
	}
	return holds(g.Resource, on) && (has(privilege) || has(PrivilegeAdmin) || privilege == PrivilegeRead && has(PrivilegeWrite))
}

// holds reports whether, in one catalog, inner is outer or lies in it.
func holds(outer, inner Resource) bool {
	if outer.Table != "" {
		return outer.Table == inner.Table && slices.Equal(outer.Namespace, inner.Namespace)
	}
	depth := len(outer.Namespace)
	return len(inner.Namespace) >= depth && slices.Equal(outer.Namespace, inner.Namespace[:depth])
}

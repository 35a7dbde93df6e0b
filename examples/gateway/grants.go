package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/lakedial/lakedial/catalog/federation"
	"github.com/lakedial/lakedial/rest/server"
	"github.com/lakedial/lakedial/rest/server/oidc"
	"github.com/lakedial/lakedial/rest/server/sts"
)

// grants is the file of grants.
type grants struct {
	Principals []server.Principal  `yaml:"principals"`
	Roles      []server.Role       `yaml:"roles"`
	Locations  map[string][]string `yaml:"locations"` // by catalog, in place of its warehouse
	OIDC       *oidc.Config        `yaml:"oidc"`
	STS        *sts.Config         `yaml:"sts"`
}

func readGrants(name string) (g grants, _ error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return g, err
	}
	var tree yaml.Node
	if err := yaml.Unmarshal(text, &tree); err != nil {
		return g, fmt.Errorf(`%s: %w; indent with spaces, and quote a name such as "*"`, name, err)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true) // a misspelt "table" would grant its whole namespace
	switch err = errors.Join(checkFilled(&tree), decoder.Decode(&g)); {
	case errors.Is(err, io.EOF), err == nil && len(g.Roles) == 0:
		err = errors.New("it has no roles, so nobody could do anything")
	case err == nil && !errors.Is(decoder.Decode(&tree), io.EOF):
		err = errors.New(`it has several documents; remove the "---" between them`)
	}
	if err != nil {
		return g, fmt.Errorf("%s: %w", name, err)
	}
	return g, nil
}

// checkFilled refuses a blank, which YAML passes over: a grant whose table is missing is one on the whole namespace.
func checkFilled(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode && (node.Value == "" || node.Tag == "!!null") ||
		node.Kind == yaml.SequenceNode && len(node.Content) == 0 {
		return fmt.Errorf("line %d: a value is missing; give it, in quotes if it is null or ~, or remove its key", node.Line)
	}
	for _, child := range node.Content {
		if err := checkFilled(child); err != nil {
			return err
		}
	}
	return nil
}

func (g grants) options(ctx context.Context, signing server.Signing) ([]server.Option, error) {
	policy, err := server.NewPolicy(g.Principals, g.Roles)
	if err != nil {
		return nil, err
	}
	for _, p := range g.Principals {
		if p.Issuer != "" && (g.OIDC == nil || p.Issuer != g.OIDC.Issuer) {
			return nil, fmt.Errorf("principal %q could never log in: its issuer must be exactly the one under oidc", p.Name)
		} else if p.Issuer == "" && p.SecretHash == "" {
			return nil, fmt.Errorf("principal %q could never log in: give it a secret-hash, from -hash, or an issuer", p.Name)
		}
	}
	opts := []server.Option{server.WithAuthorizer(policy), server.WithOAuth2(policy, signing)}
	for name, folders := range g.Locations {
		opts = append(opts, server.WithCatalogLocations(name, folders...))
	}
	if g.OIDC != nil {
		provider, err := oidc.New(ctx, *g.OIDC)
		if err != nil {
			return nil, err
		}
		opts = append(opts, server.WithIdentityProvider(provider))
	}
	if g.STS != nil {
		vendor, err := sts.New(*g.STS)
		if err != nil {
			return nil, err
		}
		opts = append(opts, server.WithVendor(vendor))
	}
	return opts, nil
}

// checkNames finds a name that would match nothing, which would otherwise show only as a refusal.
func (g grants) checkNames(ctx context.Context, registry *federation.Registry) error {
	names := slices.Sorted(maps.Keys(g.Locations))
	for _, role := range g.Roles {
		for _, grant := range role.Grants {
			if grant.Table == "*" || slices.Contains(grant.Namespace, "*") {
				return fmt.Errorf(`role %q: only a catalog can be "*"; leave out the table or the namespace to grant all of them`,
					role.Name)
			}
			if grant.Catalog != "*" {
				names = append(names, grant.Catalog)
			}
		}
	}
	for _, name := range names {
		if _, err := registry.Describe(ctx, name); errors.Is(err, federation.ErrNoSuchCatalog) {
			return fmt.Errorf("no statement creates a catalog named %q; names are matched exactly", name)
		} else if err != nil {
			return err
		}
	}
	return nil
}

package rest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"

	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/credential"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio/settings"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

type grantsLease = credential.Lease[[]settings.Grant]

// remote is one table as the server has configured it for us. That configuration is the server's own, and
// never the table's properties.
type remote struct {
	*client
	key      backend.Key
	settings map[string]string
	bearer   *bearer // nil to use the catalog's
}

func (c *client) remote(key backend.Key, loaded icebergrest.Loaded) remote {
	r := remote{client: c, key: key, settings: maps.Clone(c.session.Load().settings)}
	maps.Copy(r.settings, loaded.Config)
	return r
}

// equip gives a table that has just been loaded its access, and its own token if it has one.
func (c *client) equip(ctx context.Context, state *known, key backend.Key, id uuid.UUID, loaded icebergrest.Loaded) error {
	r := c.remote(key, loaded)
	fresh := &leases{table: id, grants: &credential.Source[[]settings.Grant]{}, bearer: &bearer{Fetch: r.renewToken}}
	fresh.grants.Fetch = func(ctx context.Context, _ *grantsLease) (grantsLease, error) {
		withToken := r
		if fresh.bearer.Peek() != nil {
			withToken.bearer = fresh.bearer
		}
		return withToken.renewGrants(ctx, "")
	}
	held := c.tables.leasesOf(key, fresh)

	switch token, err := r.tokenIn(ctx, loaded.Config); {
	case err != nil:
		return err
	case token.Value != "":
		held.bearer.Set(token)
		r.bearer = held.bearer
	}
	held.hasToken.Store(r.bearer != nil)
	vending := settings.Vending{Settings: r.settings}
	if c.delegation != never {
		if lease := r.grantsIn(loaded); len(lease.Value) > 0 {
			held.grants.Set(lease)
		}
		vending.SignS3 = r.signer(loaded.Signing)
		switch lease := held.grants.Peek(); {
		case vending.SignS3 != nil || lease != nil && len(lease.Value) > 0:
			c.tables.noteDelegated(key, id)
		case c.tables.wasDelegated(key, id): // a reply without credentials must not switch identities
			if state.etag = ""; lease == nil { // there is nothing to renew, so only a full load can bring them back
				held.grants.Set(grantsLease{})
			}
		}
		if held.grants.Peek() != nil {
			vending.Grants = held.grants
		}
	}
	state.Access, state.bearer = backend.Access{Files: c.env.Files.Vended(vending), Planner: r.planner(vending), Reporter: r.reporter()}, r.bearer
	return nil
}

// grantsIn falls back on the credentials in the config, which are for any location.
func (r remote) grantsIn(loaded icebergrest.Loaded) grantsLease {
	if lease := settings.Usable(loaded.Grants); len(lease.Value) > 0 {
		return lease
	}
	return settings.Usable([]settings.Grant{{Config: r.settings}})
}

// tokenIn returns the token that a table's config gives or leads to, or the zero lease.
func (r remote) tokenIn(ctx context.Context, config map[string]string) (bearerLease, error) {
	switch subject := findTypedToken(config, tokenTypes); {
	case config["token"] != "":
		return bearerLease{Value: config["token"], Expires: expiryOf(config["token"])}, nil
	case subject.token == "":
		return bearerLease{}, nil
	case r.client.bearer == nil:
		return r.exchangeToken(ctx, subject, "", false)
	default:
		own, err := r.client.bearer.Get(ctx)
		if err != nil {
			return bearerLease{}, err
		}
		return r.exchangeToken(ctx, subject, own.Value, true)
	}
}

// reload asks for the table again, with no ETag, only for the credentials that come with it.
func (r remote) reload(ctx context.Context) (loaded icebergrest.Loaded, _ error) {
	err := r.get(ctx, icebergrest.LoadTable, target{Key: r.key}, &loaded)
	return loaded, err
}

func (r remote) renewToken(ctx context.Context, _ *bearerLease) (bearerLease, error) {
	loaded, err := r.reload(ctx)
	if err != nil {
		return bearerLease{}, err
	}
	lease, err := r.tokenIn(ctx, loaded.Config)
	if err == nil && lease.Value == "" {
		err = errs.Errorf(errs.ErrUnauthenticated, "the server no longer gives the table a token; load it again")
	}
	return lease, err
}

// renewGrants tries the route for credentials, and then the table. planID is set for those of a scan's plan.
func (r remote) renewGrants(ctx context.Context, planID string) (grantsLease, error) {
	var vended icebergrest.Credentials
	request, err := r.newCredentialsRequest(ctx, planID)
	if err == nil {
		_, err = r.read(ctx, request, &vended)
	}
	if lease := settings.Usable(vended.Grants); err == nil && len(lease.Value) > 0 {
		return lease, nil
	}
	loaded, err := r.reload(ctx)
	if err != nil {
		// Its identity is the table's, and would be misread as the file's or the commit's.
		return grantsLease{}, errs.Errorf(kindOf(err), "the storage credentials could not be renewed: %s", err.Error())
	}
	lease := r.remote(r.key, loaded).grantsIn(loaded)
	if len(lease.Value) == 0 {
		return lease, errs.Errorf(errs.ErrUnauthenticated, "the storage credentials could not be renewed: the server vends none for %s now", r.key)
	}
	return lease, nil
}

func kindOf(err error) error {
	for _, kind := range []error{errs.ErrUnavailable, errs.ErrPermissionDenied} {
		if errors.Is(err, kind) {
			return kind
		}
	}
	return errs.ErrUnauthenticated
}

func (r remote) newCredentialsRequest(ctx context.Context, planID string) (*request, error) {
	endpoint := cmp.Or(r.settings["client.refresh-credentials-endpoint"],
		r.settings["gcs.oauth2.refresh-credentials-endpoint"], r.settings["adls.refresh-credentials-endpoint"])
	if endpoint != "" && planID == "" {
		return &request{route: icebergrest.LoadCredentials, method: http.MethodGet, url: resolve(r.session.Load().uri, endpoint), bearer: r.bearer}, nil
	}
	t := target{Key: r.key}
	if planID != "" {
		t.query = url.Values{"planId": {planID}}
	}
	return r.withToken(r.newRequest(ctx, icebergrest.LoadCredentials, t))
}

func (r remote) withToken(request *request, err error) (*request, error) {
	if err == nil {
		request.bearer = r.bearer
	}
	return request, err
}

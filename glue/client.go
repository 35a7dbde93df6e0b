package glue

import (
	"context"
	"regexp"
	"strings"
	"time"

	ice "github.com/apache/iceberg-go/catalog"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	sdk "github.com/aws/aws-sdk-go-v2/service/glue"

	"github.com/lakedial/lakedial/internal/awsauth"
	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/record"
	"github.com/lakedial/lakedial/internal/telemetry"
	"github.com/lakedial/lakedial/internal/wait"
)

// metastore is a record.Metastore.
type metastore struct {
	config
	api     *sdk.Client
	release func()
	env     driver.Env
}

func newMetastore(c config, env driver.Env) *metastore {
	settings, release := c.service.Config(env.HTTPClient, env.Files.Limits().Reply)
	api := sdk.NewFromConfig(settings, func(o *sdk.Options) {
		o.Retryer = retry.AddWithErrorCodes(retry.AddWithMaxAttempts(o.Retryer, c.retries+1), timedOut, federationFailed)
	})
	return &metastore{c, api, release, env}
}

// Connect implements driver.Service.
func (m *metastore) Connect(context.Context) error { return nil }

// Features implements driver.Service. No other client has Iceberg views in Glue.
func (m *metastore) Features() driver.Features {
	ours := !m.tableBucket
	return driver.Features{NamespaceProperties: ours, Rename: ours, Register: ours, Drop: ours, StagedCreate: ours, Purge: true}
}

// Ping implements driver.Service.
func (m *metastore) Ping(ctx context.Context) error {
	_, err := m.api.GetDatabases(ctx, &sdk.GetDatabasesInput{CatalogId: m.catalog, MaxResults: new(int32(1))})
	return m.classify(err)
}

// Close implements driver.Service.
func (m *metastore) Close() error {
	m.release()
	return nil
}

// Limits implements record.Metastore.
func (m *metastore) Limits() record.Limits { return record.Limits{Value: maxType, OwnMirror: true} }

// operation is one of the SDK's.
type operation[In, Out any] func(context.Context, *In, ...func(*sdk.Options)) (*Out, error)

// send makes a change, and marks the errors that prove that it had no effect. It sends again only what was
// throttled: a repeat of a request that had applied would be refused, and pass for a conflict.
func send[In, Out any](ctx context.Context, m *metastore, op operation[In, Out], in *In) (*Out, error) {
	return sendFor(ctx, m, nil, op, in)
}

// sendFor is send for a change to e, which must still be there after each pause: by then a new table could
// have its name, and even its VersionId.
func sendFor[In, Out any](ctx context.Context, m *metastore, e *entry, op operation[In, Out], in *In) (*Out, error) {
	for n := 1; ; n++ {
		if err := ctx.Err(); err != nil {
			return nil, driver.Refused(err)
		}
		if n > 1 && e != nil {
			if err := m.checkUnchanged(ctx, e); err != nil {
				return nil, err
			}
		}
		late, cancel := wait.InFlight(ctx)
		out, err := op(late, in, func(o *sdk.Options) { o.Retryer = aws.NopRetryer{} })
		cancel()
		switch {
		case !refused(err):
			return out, m.classify(err)
		case !awsauth.Throttled(err) || n > m.retries:
			return nil, driver.Refused(m.classify(err))
		}
		_ = backOff(ctx, n)
	}
}

func backOff(ctx context.Context, attempt int) error {
	return wait.Retry(ctx, telemetry.Request, wait.Delay(attempt, 100*time.Millisecond, 5*time.Second))
}

var athenaName = regexp.MustCompile(`^\w+$`)

// checkName is for a new name. Glue itself takes any line of text, and folds its case.
func (m *metastore) checkName(name string, longest int) error {
	if m.anyName || athenaName.MatchString(name) && len(name) <= longest {
		return nil
	}
	return driver.Refused(fault.Errorf(ice.ErrInvalidIdentifier, "the catalog takes up to %d letters, digits and _ in a new name, as Athena needs; %s=true allows others", longest, anyNameKey.Name))
}

// text is nil for "", which the service refuses in most fields.
func text(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func folded(name string) *string { return new(strings.ToLower(name)) }

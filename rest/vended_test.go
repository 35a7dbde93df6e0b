package rest_test

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// lake is a rig whose tables are on the S3 emulator.
type lake struct {
	*rig
	authority *testkit.Authority
	endpoint  string

	signers sync.Map // each access key that the emulator has seen, with the last request that it signed
}

// newLake puts fronts before the authority's.
func newLake(t *testing.T, authority *testkit.Authority, fronts ...testkit.Front) *lake {
	t.Setenv("AWS_ACCESS_KEY_ID", "the-hosts-own")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "the-hosts-own")
	l := &lake{authority: authority}
	keys := testkit.S3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		key := testkit.AccessKey(r)
		l.signers.Store(key, r.Header.Clone())
		if strings.HasPrefix(key, "key-") {
			authority.S3Front(w, r, s3)
		} else {
			s3.ServeHTTP(w, r)
		}
	})
	l.endpoint, authority.Settings = keys["s3.endpoint"], map[string]string{"s3.endpoint": keys["s3.endpoint"],
		"client.region": "eu-north-1"}
	l.rig = newRigOn(t, testkit.With(keys, "type", "sql", "uri", testkit.SQLite(t)["uri"], "warehouse", "s3://lake/w"),
		append(fronts, authority.Front)...)
	return l
}

// open also gives the emulator's address, so that a fault in the driver cannot send a request anywhere else.
func (l *lake) open(pairs ...string) catalog.Catalog {
	return l.rig.open(slices.Concat(testkit.AuthorityKeys, []string{"s3.endpoint", l.endpoint}, pairs)...)
}

func (l *lake) signedBy(key string) http.Header {
	header, _ := l.signers.Load(key)
	found, _ := header.(http.Header)
	return found
}

func keysOf(id string) object { return object{"s3.access-key-id": id, "s3.secret-access-key": "s"} }

func together(n int, run func(i int) error) []error {
	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { errs[i] = run(i) })
	}
	group.Wait()
	return errs
}

func TestVendedKeysAreChosenByPrefix(t *testing.T) {
	l := newLake(t, &testkit.Authority{Life: time.Hour}, edit(onLoad, func(loaded object) {
		maps.Copy(loaded["config"].(object), keysOf("of-the-config"))
		loaded["storage-credentials"] = []object{
			{"prefix": "s3", "config": keysOf("widest")}, {"prefix": "s3a://lake/w/sales/orders/data/", "config": keysOf("for-data")},
			{"prefix": "s3://lake/w/sales/orders/metadata", "config": object{"gcs.oauth2.token": "of another kind"}},
		}
	}))
	require.NoError(t, testkit.Append(t.Context(), l.open("s3.access_key", "the-blocks-own", "s3.secret_key", "s"), orders, 1))
	require.Contains(t, l.signedBy("for-data").Get("Authorization"), "/eu-north-1/s3/", "the region came as client.region")
	require.NotNil(t, l.signedBy("widest"))
	require.Nil(t, l.signedBy("of-the-config"))
	require.Nil(t, l.signedBy("the-blocks-own"))
	require.Nil(t, l.signedBy("Bearer"), "the catalog's token is not for the storage")
}

func TestKeysMayComeInTheConfigOrNotAtAll(t *testing.T) {
	for want, config := range map[string]object{"of-the-config": keysOf("of-the-config"), "the-blocks-own": {}} {
		l := newLake(t, &testkit.Authority{Life: time.Hour}, edit(onLoad, func(loaded object) {
			loaded["config"], loaded["storage-credentials"] = config, []object{}
		}))
		require.NoError(t, testkit.Append(t.Context(), l.open("s3.access_key", "the-blocks-own", "s3.secret_key", "s"), orders, 1))
		require.NotNil(t, l.signedBy(want))
	}
}

func TestTablesPropertiesConfigureNoStorage(t *testing.T) {
	l := newLake(t, &testkit.Authority{Life: time.Hour})
	id := catalog.Identifier{"sales", "sly"}
	testkit.NewTable(t, l.backend, id, "s3.endpoint", "http://"+testkit.DeadAddress(), "s3.access-key-id", "planted",
		"s3.secret-access-key", "s")
	require.NoError(t, testkit.Append(t.Context(), l.open(), id, 1))
	require.Nil(t, l.signedBy("planted"))
}

func TestDelegationCanBeTurnedOff(t *testing.T) {
	for _, setting := range []string{"false", ""} {
		l := newLake(t, &testkit.Authority{Life: time.Hour}, edit(onLoad, func(loaded object) {
			loaded["config"], loaded["storage-credentials"] = object{"s3.remote-signing-enabled": "true"},
				[]object{{"prefix": "s3", "config": keysOf("unasked")}}
		}))
		c := l.open("iceberg.rest.vended-credentials-enabled", setting, "s3.access_key", "the-blocks-own", "s3.secret_key", "s")
		require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
		require.Nil(t, l.signedBy("unasked"))
		require.Empty(t, l.requests("/sign"))
		require.Empty(t, l.last(onLoad).Header.Get("X-Iceberg-Access-Delegation"))
	}
}

func TestOpenFileOutlivesItsKeys(t *testing.T) {
	for name, fronts := range map[string][]testkit.Front{
		"by the route":           nil,
		"by loading the table":   {noEndpoints},
		"after the route failed": {when("/credentials$", refuse(400, "x", "x"))},
	} {
		l := newLake(t, &testkit.Authority{Life: time.Hour, Unstated: true}, fronts...)
		fsys, content := testkit.FS(t, testkit.Load(t, l.open(), orders)), strings.Repeat("x", 300<<10)
		require.NoError(t, fsys.WriteFile("s3://lake/w/big", []byte(content)))
		f, err := fsys.Open("s3://lake/w/big")
		require.NoError(t, err)
		l.authority.Revoke()
		read, err := io.ReadAll(f)
		require.NoError(t, err, name)
		require.Len(t, read, len(content))
		require.Equal(t, name == "by the route", l.authority.Renewals.Load() == 1, name)
	}
}

func TestHostsOwnIdentityIsNeverAFallback(t *testing.T) {
	var broken atomic.Bool
	l := newLake(t, &testkit.Authority{Life: time.Hour}, edit(`/(credentials|orders)$`, func(reply object) {
		if broken.Load() {
			reply["storage-credentials"] = []object{}
		}
	}))
	c := l.open()
	fsys := testkit.FS(t, testkit.Load(t, c, orders))
	require.ErrorIs(t, fsys.WriteFile("s3://another-bucket/x", nil), catalog.ErrPermissionDenied)

	broken.Store(true)
	l.authority.Revoke()
	err := fsys.WriteFile("s3://lake/w/x", nil)
	require.ErrorIs(t, err, catalog.ErrUnauthenticated)
	require.ErrorContains(t, err, "could not be renewed")
	require.NoError(t, testkit.Append(t.Context(), l.backend, orders, 1))
	require.Error(t, testkit.Append(t.Context(), c, orders, 2), "nor after a load that vends nothing")
	require.Nil(t, l.signedBy("the-hosts-own"))

	broken.Store(false)
	require.NoError(t, fsys.WriteFile("s3://lake/w/x", nil))
}

// sign plays a signer, whose signature is the name of a key.
func sign(t *testing.T) testkit.Front {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		var asked struct {
			Region, URI string
			Headers     http.Header
			Properties  map[string]string
		}
		assert.NoError(t, json.Unmarshal(testkit.Body(r), &asked))
		asked.Headers.Set("Authorization",
			"AWS4-HMAC-SHA256 Credential=signer"+asked.Properties["p"]+r.Header.Get("X-Signer")+"/"+asked.Region)
		testkit.Reply(w, http.StatusOK, object{"uri": asked.URI, "headers": asked.Headers})
	}
}

func TestServerSignsEachRequest(t *testing.T) {
	api := testkit.LoadOpenAPI(t, specification)
	guard := func(w http.ResponseWriter, r *http.Request, next http.Handler) { api.Guard(t, next).ServeHTTP(w, r) }
	l := newLake(t, &testkit.Authority{Life: time.Hour}, when("/sign$", guard), when("/sign$", sign(t)), edit(onLoad, func(loaded object) {
		loaded["remote-signing-config"] = object{"properties": object{"p": "-a"}, "headers": object{"x-signer": []string{"-b"}}}
	}))
	c := l.open("iceberg.rest.vended-credentials-enabled", "", "s3.remote-signing-enabled", "true")
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, c, orders)))
	require.NotNil(t, l.signedBy("signer-a-b"))
	require.Nil(t, l.signedBy("the-hosts-own"))
	require.Equal(t, "remote-signing", l.last(onLoad).Header.Get("X-Iceberg-Access-Delegation"))
	require.Contains(t, l.last("^POST /v1/namespaces/sales/tables/orders/sign$").Header.Get("Authorization"), "Bearer token-")
}

func TestSignersAddressIsUsedAsGiven(t *testing.T) {
	elsewhere := newRig(t, sign(t))
	for _, base := range []string{"", elsewhere.block["uri"]} {
		l := newLake(t, &testkit.Authority{Life: time.Hour}, when("/s3sign", sign(t)), edit(onLoad, func(loaded object) {
			loaded["config"] = object{"s3.remote-signing-enabled": "true", "s3.signer.uri": base,
				"s3.signer.endpoint": "v1/main%7Cw/s3sign/t?e=1&x=a%2Fb"}
			delete(loaded, "storage-credentials")
		}))
		require.NoError(t,
			testkit.Append(t.Context(), l.open("header.X-Iceberg-Access-Delegation", "remote-signing,vended-credentials"), orders, 1))
		asked := map[bool]*rig{true: l.rig, false: elsewhere}[base == ""].last("/s3sign")
		require.Equal(t, "/v1/main%7Cw/s3sign/t?e=1&x=a%2Fb", asked.RequestURI)
		require.Equal(t, base == "", asked.Header.Get("Authorization") != "", "the catalog's token goes to its own host only")
	}
}

func TestWorkGoesOnAcrossExpiries(t *testing.T) {
	const life, expiries = 2 * time.Second, 3
	l := newLake(t, &testkit.Authority{Life: life})
	c := l.open()
	require.NoError(t, testkit.Append(t.Context(), c, orders, 0))
	held, opened, started := testkit.Load(t, c, orders), testkit.OpenTable(t, c, orders), time.Now()
	written := catalog.Identifier{"sales", "written"}
	testkit.NewTable(t, c, written)

	var rows atomic.Int64
	require.NoError(t, errors.Join(together(32, func(i int) error {
		for n := 0; n < 10_000 && time.Since(started) < expiries*life; n++ {
			scan := held.Scan().ToArrowTable
			if i%2 == 0 {
				scan = catalog.Scan(held).ToArrowTable
			}
			scanned, err := scan(t.Context())
			if err == nil && n%16 == i%16 {
				err = testkit.Append(t.Context(), c, written, rows.Add(1))
			}
			if err != nil {
				return err
			}
			assert.EqualValues(t, 1, scanned.NumRows())
			scanned.Release()
			time.Sleep(50 * time.Millisecond)
		}
		return nil
	})...))

	// Each is renewed after three quarters of its life. Only the held table has no load to bring it new keys.
	most := int(time.Since(started)/(life*3/4)) + 1
	tokens, keys := int(l.authority.Tokens.Load())-1, len(l.requests("/orders/credentials$"))
	t.Logf("%d commits in %v; %d renewals of the token and %d of the held table's keys; %d refusals", rows.Load(), time.Since(started),
		tokens, keys, l.authority.Refusals.Load())
	require.True(t, tokens >= expiries-1 && tokens <= most, "%d renewals of the token", tokens)
	require.True(t, keys >= expiries-1 && keys <= most, "%d renewals of the keys", keys)
	require.Len(t, testkit.Rows(t, testkit.Load(t, l.backend, written)), int(rows.Load()))
	require.Equal(t, []int64{0}, testkit.Scanned(t, opened, testkit.Where(t, "true")))
	require.Positive(t, rows.Load())
	require.Nil(t, l.signedBy("the-hosts-own"))
}

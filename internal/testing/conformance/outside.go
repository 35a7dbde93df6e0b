package conformance

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/driver"
	"github.com/lakedial/lakedial/internal/base/config"
)

// outsideTypes is what Main was given.
var outsideTypes []string

// RunOutside is Run for a driver of package driver. It first checks the store alone, where a failure is easier to read.
func RunOutside(t *testing.T, target Target) {
	catalogType := target.Block(t)["iceberg.catalog.type"]
	if _, registered := driver.Lookup(catalogType); !registered {
		t.Fatalf("iceberg.catalog.type is %q, and no driver has registered that type", catalogType)
	}
	if !slices.Contains(outsideTypes, catalogType) {
		t.Fatalf("the package needs: func TestMain(m *testing.M) { drivertest.Main(m, %q) }", catalogType)
	}
	runChecks(t, target, []check{storeKeepsWhatItIsGiven, staleBaseIsAConflict, oneOfRacingSwapsWins,
		oneOfRacingChangesWins, takenNameStopsARename})
	Run(t, target)
}

var ordersKey, refundsKey = driver.Key{Namespace: sales, Name: "orders"}, driver.Key{Namespace: sales, Name: "refunds"}

// bareStore is a driver's store with nothing of ours above it.
type bareStore struct {
	*session
	driver.PointerStore
	renames bool
}

func (s *session) bareStore() bareStore {
	d, _ := driver.Lookup(s.block["iceberg.catalog.type"])
	properties, err := config.NewProperties(s.block)
	require.NoError(s, err)
	values, _ := config.OfDriver(d.Type).Values(properties)
	store, err := d.Open(driver.Config{Values: values, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(s, err)
	s.Cleanup(func() { require.NoError(s, store.Close()) })
	require.NoError(s, store.CreateNamespace(s.ctx, sales, nil))
	return bareStore{s, store, !d.CannotRename}
}

func revision(n int) driver.Revision {
	return driver.Revision{Pointer: driver.Pointer{Format: catalog.FormatIceberg, Location: fmt.Sprintf("s3://lake/t/%d.metadata.json", n)}}
}

func (s bareStore) get(key driver.Key) driver.Pointer {
	s.Helper()
	p, err := s.Get(s.ctx, key)
	require.NoError(s, err)
	return p
}

// move swaps an entry from whatever it is, and returns it as the store then has it.
func (s bareStore) move(key driver.Key, next driver.Revision) driver.Pointer {
	s.Helper()
	require.NoError(s, s.Swap(s.ctx, key, s.get(key), next))
	return s.get(key)
}

func unstamped(p driver.Pointer) driver.Pointer {
	p.Stamp, p.Digest = "", ""
	return p
}

func storeKeepsWhatItIsGiven(session *session) {
	s := session.bareStore()
	require.Zero(s, s.get(ordersKey), "Get must give the zero Pointer for a missing entry")
	for _, given := range []driver.Pointer{
		{Format: catalog.FormatIceberg, Location: `s3://lake/größe "1"/%20 ?.metadata.json`, Label: `{"from":"a\b 🦆"}`},
		{Format: catalog.FormatIceberg, Location: "s3://lake/t/2.metadata.json"},
	} {
		require.Equal(s, given, unstamped(s.move(ordersKey, driver.Revision{Pointer: given})))
	}
	view := driver.Pointer{Format: catalog.FormatView, Location: "s3://lake/v/1.metadata.json"}
	s.move(refundsKey, driver.Revision{Pointer: view})
	if s.renames {
		labelled, other := revision(3), driver.Key{Namespace: sales, Name: "other"}
		labelled.Label = "a mirror's"
		require.NoError(s, s.Rename(s.ctx, ordersKey, other, s.move(ordersKey, labelled)))
		require.Equal(s, labelled.Pointer, unstamped(s.get(other)), "Rename must keep all of the pointer")
	}
	listed, err := s.List(s.ctx, sales)
	require.NoError(s, err)
	require.Len(s, listed, 2)
	require.Equal(s, view, unstamped(listed["refunds"]))
	require.ErrorIs(s, s.DropNamespace(s.ctx, sales), catalog.ErrNamespaceNotEmpty)
}

func staleBaseIsAConflict(session *session) {
	s := session.bareStore()
	first := s.move(ordersKey, revision(1))
	second := s.move(ordersKey, revision(2))
	labelled := revision(2)
	labelled.Label = "a mirror's"
	current := s.move(ordersKey, labelled)

	require.ErrorIs(s, s.Swap(s.ctx, ordersKey, driver.Pointer{}, revision(3)), driver.ErrConflict, "Swap made an entry that exists")
	for differs, stale := range map[string]driver.Pointer{"location": first, "label": second} {
		require.ErrorIs(s, s.Swap(s.ctx, ordersKey, stale, revision(3)), driver.ErrConflict, "Swap from a base with another %s", differs)
		require.ErrorIs(s, s.Drop(s.ctx, ordersKey, stale), driver.ErrConflict, "Drop from a base with another %s", differs)
		if s.renames {
			require.ErrorIs(s, s.Rename(s.ctx, ordersKey, refundsKey, stale), driver.ErrConflict,
				"Rename from a base with another %s", differs)
		}
	}
	require.Equal(s, current, s.get(ordersKey))
	require.Zero(s, s.get(refundsKey))

	require.NoError(s, s.Drop(s.ctx, ordersKey, current))
	require.ErrorIs(s, s.Swap(s.ctx, ordersKey, current, revision(3)), driver.ErrConflict, "Swap brought back an entry that was dropped")
	require.Zero(s, s.get(ordersKey))
}

// A store that checks its condition in one request and writes in another passes the checks above.
func oneOfRacingSwapsWins(session *session) {
	const rounds, rivals = 50, 8
	s := session.bareStore()
	for round := range rounds {
		base := s.get(ordersKey)
		var winners []string
		for i, err := range together(rivals, func(i int) error { return s.Swap(s.ctx, ordersKey, base, revision(round*rivals+i)) }) {
			if !errors.Is(err, driver.ErrConflict) {
				require.NoError(s, err)
				winners = append(winners, revision(round*rivals+i).Location)
			}
		}
		require.Equal(s, []string{s.get(ordersKey).Location}, winners, "exactly one of the swaps from one base must apply")
	}
}

// A purge deletes the files of the state that it dropped, so a commit must not slip in between a drop's check and its removal.
func oneOfRacingChangesWins(session *session) {
	const rounds, rivals = 100, 6
	s := session.bareStore()
	for round := range rounds {
		base, winners := s.move(ordersKey, revision(round*rivals)), 0
		for _, err := range together(rivals, func(i int) error {
			switch kind := (round + i) % 3; {
			case kind == 0:
				return s.Swap(s.ctx, ordersKey, base, revision(-round*rivals-i-1))
			case kind == 1 && s.renames:
				return s.Rename(s.ctx, ordersKey, driver.Key{Namespace: sales, Name: fmt.Sprint("t", round, "_", i)}, base)
			}
			return s.Drop(s.ctx, ordersKey, base)
		}) {
			if !errors.Is(err, driver.ErrConflict) {
				require.NoError(s, err)
				winners++
			}
		}
		require.Equal(s, 1, winners, "exactly one of the swaps, renames and drops from one base must apply")
	}
}

func takenNameStopsARename(session *session) {
	s := session.bareStore()
	if !s.renames {
		return
	}
	from, to := s.move(ordersKey, revision(1)), s.move(refundsKey, revision(2))
	require.ErrorIs(s, s.Rename(s.ctx, ordersKey, refundsKey, from), driver.ErrConflict)
	require.Equal(s, []driver.Pointer{from, to}, []driver.Pointer{s.get(ordersKey), s.get(refundsKey)})
}

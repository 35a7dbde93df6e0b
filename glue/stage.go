package glue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/base/telemetry"
)

// Glue has no rename, and its deletion takes no condition. Both are made of conditional updates that pass an
// entry through stages, which are stored as its table_type. docs/glue.md has the format.
type stage string

const (
	live     stage = ""
	arriving stage = "LAKEDIAL_ARRIVING" // the new name of a rename
	leaving  stage = "LAKEDIAL_LEAVING"  // its old name, once the rename has taken effect
	dropped  stage = "LAKEDIAL_DROPPED"  // about to be deleted, by whoever put it in this stage
)

const (
	changeParameter   = "lakedial.change"
	databaseParameter = "lakedial.other-database"
	nameParameter     = "lakedial.other-name"
	versionParameter  = "lakedial.other-version"
	// held goes before the pointer of an entry that is not live. Java's commit compares only the pointer, and would revive it.
	held = "held:"
)

func (e *entry) stage() stage {
	if s := stage(e.Parameters[metastore.TypeParameter]); s == arriving || s == leaving || s == dropped {
		return s
	}
	return live
}

// change tells one rename or drop from any other. It stays on a renamed table.
func (e *entry) change() string {
	if e == nil {
		return ""
	}
	return e.Parameters[changeParameter]
}

func (e *entry) isAt(s stage, change string) bool {
	return e != nil && e.change() == change && e.stage() == s
}

func (e *entry) other() address {
	return address{e.Parameters[databaseParameter], e.Parameters[nameParameter]}
}

func (e *entry) heldLocation() string { return strings.TrimPrefix(e.location(), held) }

// at returns the entry's record for a stage. other is the rename's other name.
func (e *entry) at(s stage, change string, other address) *types.TableInput {
	in := e.input()
	maps.Copy(in.Parameters, map[string]string{metastore.TypeParameter: string(s), metastore.LocationParameter: held + e.heldLocation(),
		changeParameter: change, databaseParameter: other.database, nameParameter: other.name, versionParameter: ""})
	if s == live {
		in.Parameters[metastore.TypeParameter], in.Parameters[metastore.LocationParameter] = metastore.IcebergType, e.heldLocation()
	}
	maps.DeleteFunc(in.Parameters, func(key, value string) bool { return value == "" && strings.HasPrefix(key, "lakedial.other-") })
	return in
}

// advance updates e to a record of one change, and finds out what became of that. Unlike a commit it may be
// sent again, since its mark tells our own update from a rival's.
func (m *metastoreClient) advance(ctx context.Context, e *entry, in *types.TableInput) error {
	err := m.update(ctx, e, in)
	if err == nil || errors.Is(err, errs.ErrRefused) && !errors.Is(err, errs.ErrConflict) {
		return err
	}
	unanswered, cause := !errors.Is(err, errs.ErrConflict), errors.New(err.Error())
	return backend.CheckCommitStatus(ctx, m.env.StatusTimeout, cause, func(ctx context.Context) (backend.CommitStatus, error) {
		switch now, err := m.get(ctx, e.address); {
		case err != nil:
			return backend.Pending, err
		case now != nil && now.change() == in.Parameters[changeParameter] &&
			now.Parameters[metastore.TypeParameter] == in.Parameters[metastore.TypeParameter]:
			return backend.Applied, nil
		case !unanswered:
			return backend.NotApplied, nil
		case now == nil, now.stage() == dropped:
			return backend.Undecidable, nil
		case !e.sameAs(now):
			return backend.NotApplied, nil
		}
		if err := m.update(ctx, e, in); err != nil {
			return backend.Pending, err
		}
		return backend.Applied, nil
	})
}

// deletionWindow is how long after its mark an entry's deletion may be sent. The lease allows for it.
const deletionWindow = 30 * time.Second

// retire drops an entry if it has not changed. Only the caller that wins the update deletes, and only once:
// a second deletion could reach a new table of that name.
func (m *metastoreClient) retire(ctx context.Context, e *entry) error {
	change, deadline := rand.Text(), time.Now().Add(deletionWindow)
	if err := m.advance(ctx, e, e.at(dropped, change, address{})); err != nil {
		return err
	}
	ctx, cancel := retry.CleanUp(ctx)
	defer cancel()
	soon, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := m.remove(soon, e.address, nil)
	switch {
	case err == nil, is(err, notFound):
		return nil
	case errors.Is(err, errs.ErrRefused) && m.restore(ctx, e, change):
		return err
	}
	m.env.Logger.WarnContext(ctx, "a dropped table's entry may be left, and blocks its name for a time",
		"table", e.String(), "for", m.lease, "error", err)
	if errors.Is(err, errs.ErrRefused) {
		return fmt.Errorf("the entry was taken out of use, and could be neither deleted nor put back: %s", err.Error())
	}
	return nil
}

// restore takes back a mark whose deletion was refused. Otherwise an identity that may not delete a table could drop it.
func (m *metastoreClient) restore(ctx context.Context, e *entry, change string) bool {
	marked, err := m.get(ctx, e.address)
	return err == nil && marked.isAt(dropped, change) && m.advance(ctx, marked, e.input()) == nil
}

// occupy stores a new record under a name. It gives errs.ErrConflict if the name is taken.
func (m *metastoreClient) occupy(ctx context.Context, a address, in *types.TableInput) error {
	switch e, err := m.claim(ctx, a); {
	case err != nil:
		return errs.Refused(err)
	case e == nil:
		return m.create(ctx, a, in)
	case e.stage() == live:
		return errs.ErrConflict
	default:
		// In place, so that its versions go on. A new entry would start at the version that rivals have just read.
		in.Name = &a.name
		return m.update(ctx, e, in)
	}
}

// claim returns the live entry of a name, the reservation of a rename that can no longer take effect, or nil.
// It clears away whatever else a rename or a drop has left there.
func (m *metastoreClient) claim(ctx context.Context, a address) (*entry, error) {
	const patience = 10
	for n := 1; ; n++ {
		e, err := m.get(ctx, a)
		if err != nil || e == nil || e.stage() == live {
			return e, err
		}
		if n > patience {
			return nil, errs.Errorf(errs.ErrUnavailable, "a drop or a rename of %s is under way or was cut off, "+
				"and holds the name for up to %v more (see %s)", a, max(m.lease-e.age, 0).Round(time.Second), leaseKey.Name)
		}
		switch err = m.conclude(ctx, e); {
		case err != nil:
		case e.stage() == arriving:
			return e, nil
		case e.stage() == leaving, e.age >= m.lease:
			err = m.retire(ctx, e)
		}
		if err != nil && !errors.Is(err, errs.ErrConflict) {
			// Whatever became of the clearing, the caller's own change was not sent.
			kind := errs.ErrUnavailable
			if errors.Is(err, errs.ErrPermissionDenied) {
				kind = errs.ErrPermissionDenied
			}
			return nil, errs.Errorf(kind, "what a drop or a rename left at %s could not be cleared: %s", a, err.Error())
		}
		if err := retry.Retry(ctx, telemetry.Conflict, retry.Visibility.Delay(n)); err != nil {
			return nil, err
		}
	}
}

package delta

import (
	"errors"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/internal/base/errs"
)

const newestReader = 3

// readerFeatures are those that this package implements, or that bear only on how rows are read.
var readerFeatures = []string{"columnMapping", "deletionVectors", "v2Checkpoint", "vacuumProtocolCheck",
	"timestampNtz", "timestampNanos", "typeWidening", "variantType", "variantShredding", "geospatial"}

func (p *protocol) check() error {
	if p.Reader > newestReader {
		return errs.Errorf(errors.ErrUnsupported, "the table needs Delta's reader version %d, and those up to %d are supported", p.Reader, newestReader)
	}
	for _, feature := range p.ReaderFeatures {
		switch name := strings.TrimSuffix(feature, "-preview"); {
		case name == "catalogManaged", name == "catalogOwned":
			return heldElsewhere(feature)
		case !slices.Contains(readerFeatures, name):
			return errs.Errorf(errors.ErrUnsupported, "the table needs Delta's reader feature %s, which is not supported", feature)
		}
	}
	return nil
}

// check looks for the forerunners of catalogManaged, which the protocol asks only writers to know.
func (m *metadata) check() error {
	for key := range m.Configuration {
		if name := strings.TrimSuffix(key, "-preview"); name == "delta.coordinatedCommits.commitCoordinator" {
			return heldElsewhere("coordinatedCommits")
		}
	}
	return nil
}

func heldElsewhere(feature string) error {
	return errs.Errorf(errors.ErrUnsupported, "the table has Delta's feature %s, which is not supported: its newest commits may be missing from its log", feature)
}

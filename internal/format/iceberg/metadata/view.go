package metadata

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
)

// DecodeView parses the content of a view's metadata file.
func DecodeView(location string, content []byte, limits limit.Limits) (view.Metadata, error) {
	return decode(location, content, limits, view.ErrInvalidViewMetadata, func(text []byte, depth limit.Depth) (view.Metadata, error) {
		if err := depth.CheckJSON(text); err != nil {
			return nil, err
		}
		return ParseView(text)
	})
}

// ViewSize is about how many bytes of memory a view's metadata holds.
func ViewSize(meta view.Metadata) int {
	const decodedPerByte = 6
	text, _ := json.Marshal(meta) // it was parsed from JSON
	return decodedPerByte * len(text)
}

// ParseView parses a view's metadata. Like Java, and unlike iceberg-go, it reads a version that has
// two queries in one dialect.
func ParseView(text []byte) (meta view.Metadata, err error) {
	defer errs.RefuseOnPanic(&err)
	meta, err = view.ParseMetadataBytes(text)
	if err == nil {
		return meta, nil
	}
	if lenient := parseRepeatedDialects(text); lenient != nil {
		return lenient, nil
	}
	return nil, err
}

// BuildView applies updates to a view.
func BuildView(previous view.Metadata, updates []view.Update) (_ *view.MetadataBuildResult, err error) {
	defer errs.RefuseOnPanic(&err)
	builder, err := view.MetadataBuilderFromBase(previous)
	if err != nil {
		return nil, err
	}
	for _, u := range reuseVersions(previous, updates) {
		if err := u.Apply(builder); err != nil {
			return nil, fmt.Errorf("%s: %w", u.Action(), err)
		}
	}
	return builder.Build()
}

// reuseVersions rewrites updates that add a version which the view has, as replacing a view with its own
// query does. iceberg-go's builder would list that version twice.
func reuseVersions(meta view.Metadata, updates []view.Update) (rewritten []view.Update) {
	lastSchema, lastVersion := view.LastAddedID, int64(view.LastAddedID)
	for _, u := range updates {
		if add, ok := As(view.NewAddSchemaUpdate(nil), u); ok {
			lastSchema = view.LastAddedID
			if i := slices.IndexFunc(meta.Schemas(), add.Schema.Equals); i >= 0 {
				lastSchema = meta.Schemas()[i].ID
			}
		} else if add, ok := As(view.NewAddViewVersionUpdate(nil), u); ok {
			version := add.Version.Clone()
			lastVersion = view.LastAddedID
			if version.SchemaID == view.LastAddedID {
				version.SchemaID = lastSchema
			}
			if i := slices.IndexFunc(meta.Versions(), version.Equals); i >= 0 {
				lastVersion = meta.Versions()[i].VersionID
				continue
			}
			u = view.NewAddViewVersionUpdate(version)
		} else if set, ok := As(view.NewSetCurrentVersionUpdate(0), u); ok && set.VersionID == view.LastAddedID {
			u = view.NewSetCurrentVersionUpdate(lastVersion)
		}
		rewritten = append(rewritten, u)
	}
	return rewritten
}

// repeatedDialects is metadata that was validated without its repeated queries, and reports them all the same.
type repeatedDialects struct {
	view.Metadata
	text     []byte
	versions []*view.Version
}

func parseRepeatedDialects(text []byte) view.Metadata {
	var (
		document map[string]json.RawMessage
		m        = repeatedDialects{text: text}
	)
	if json.Unmarshal(text, &document) != nil || json.Unmarshal(document["versions"], &m.versions) != nil ||
		slices.Contains(m.versions, nil) {
		return nil
	}
	thinned := m.Versions()
	for _, v := range thinned {
		seen := map[string]bool{}
		v.Representations = slices.DeleteFunc(v.Representations, func(r view.Representation) bool {
			dialect := strings.ToLower(strings.TrimSpace(r.Dialect))
			repeated := seen[dialect]
			seen[dialect] = true
			return repeated
		})
	}
	var err error
	if document["versions"], err = json.Marshal(thinned); err != nil {
		return nil
	}
	if text, err = json.Marshal(document); err != nil {
		return nil
	}
	if m.Metadata, err = view.ParseMetadataBytes(text); err != nil {
		return nil
	}
	return &m
}

func (m *repeatedDialects) MarshalJSON() ([]byte, error) { return slices.Clone(m.text), nil }

func (m *repeatedDialects) Versions() []*view.Version {
	versions := make([]*view.Version, len(m.versions))
	for i, v := range m.versions {
		versions[i] = v.Clone()
	}
	return versions
}

func (m *repeatedDialects) CurrentVersion() *view.Version {
	i := slices.IndexFunc(m.versions, func(v *view.Version) bool { return v.VersionID == m.CurrentVersionID() })
	return m.versions[i].Clone()
}

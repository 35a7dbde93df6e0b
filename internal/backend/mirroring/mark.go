// Package mirroring is the mark that a mirror leaves on its entries, and the verbs that a backend offers to
// mirrors and migrations. docs/mirror.md has the mark's stored format, which is promised.
package mirroring

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

const (
	// Property holds the mark on a record, and in a copy of a metadata file.
	Property = "lakedial.mirror"
	// Prefix starts the key of each mark that a namespace holds.
	Prefix = Property + "."
)

// Key is the namespace's property for one entry. A digest fits every backend's keys, whatever their length and collation.
func Key(name string) string { return Prefix + Digest(name) }

// Digest is the first 16 bytes of the text's SHA-256.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// Mark says who made an entry, and of what.
type Mark struct {
	Mirror string   `json:"mirror"`
	Source []string `json:"source"`
	// Tables is what the entry has been pointed to, newest first. A mark that is stored apart from its entry is
	// written before it, and must cover it until it has moved.
	Tables []Table `json:"tables,omitempty"`
	// Copy is set where the entry is a copy, and tells one state of the source from another.
	Copy string `json:"copy,omitempty"`
}

// Table tells an Iceberg table from another of the same name.
type Table struct {
	UUID uuid.UUID `json:"uuid"`
	// Folder is the digest of its metadata files' folder, which is all the evidence left once a file is deleted.
	Folder string `json:"folder"`
}

var scheme = regexp.MustCompile(`^(\w+:)?/*`)

// TableAt is the table with a metadata file at location. Engines spell a scheme in several ways, so that is left out.
func TableAt(id uuid.UUID, location string) Table {
	path := scheme.ReplaceAllString(location, "")
	return Table{id, Digest(path[:max(strings.LastIndex(path, "/"), 0)])}
}

// Parse returns nil for no text. Text that it cannot read gives a mark of no mirror, which covers every table.
func Parse(text string) *Mark {
	if text == "" {
		return nil
	}
	m := &Mark{}
	if json.Unmarshal([]byte(text), m) != nil || len(m.Source) < 2 {
		return &Mark{}
	}
	return m
}

// String is the stored form, and is empty for nil.
func (m *Mark) String() string {
	if m == nil {
		return ""
	}
	text, _ := json.Marshal(m) // it holds nothing that could fail
	return string(text)
}

// TablesWith returns the tables of the mark that moves the entry to next. The one that it shows now is never
// pushed out, however many moves have been refused since.
func (e Entry) TablesWith(next Table) []Table {
	const kept = 3
	tables := []Table{next}
	if e.Mark == nil {
		return tables
	}
	shown := slices.IndexFunc(e.Mark.Tables, covers(e.UUID, e.Location))
	for i, t := range e.Mark.Tables {
		switch {
		case t == next:
		case len(tables) < kept:
			tables = append(tables, t)
		case i == shown:
			tables[kept-1] = t
		}
	}
	return tables
}

// Covering returns m if it is about the table at location, and otherwise nil: another engine may have replaced the
// entry and left the mark. id is uuid.Nil if it is not known. A numbered file is its folder's, whatever it holds now.
func (m *Mark) Covering(id uuid.UUID, location string) *Mark {
	if m == nil || len(m.Tables) == 0 || slices.ContainsFunc(m.Tables, covers(id, location)) {
		return m
	}
	return nil
}

func covers(id uuid.UUID, location string) func(Table) bool {
	folder := TableAt(id, location).Folder
	return func(t Table) bool {
		return id != uuid.Nil && t.UUID == id || t.Folder == folder && (id == uuid.Nil || !metadata.IsUnique(location))
	}
}

// ErrMarked is in every error of Refusal.
var ErrMarked = errors.New("a mirror keeps this entry")

// Refusal is the error for a change to the marked entry. It is nil for nil.
func (m *Mark) Refusal() error {
	if m == nil {
		return nil
	}
	return errs.Errorf(errs.ErrReadOnly, "%w, and its files belong to %s in the source of the mirror %q; change it there", ErrMarked,
		backend.Namespace(m.Source), m.Mirror)
}

const copyStart = `{"` + Property + `":`

// Copy returns a metadata file's text with the mark as its first member, in place of any that it had.
func Copy(text string, m *Mark) []byte {
	rest := strings.TrimPrefix(strings.TrimSpace(text), "{")
	if held := InCopy(text); held != "" {
		rest = text[len(copyStart)+len(held)+len(","):]
	}
	return []byte(copyStart + m.String() + "," + rest)
}

// InCopy returns the mark that Copy put in a text, or "".
func InCopy(text string) string {
	var held json.RawMessage
	if rest, marked := strings.CutPrefix(text, copyStart); marked {
		_ = json.NewDecoder(strings.NewReader(rest)).Decode(&held) // the whole text has been parsed before
	}
	return string(held)
}

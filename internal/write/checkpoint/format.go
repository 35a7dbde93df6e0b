package checkpoint

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// Checkpoint is the last batch that a writer has committed. It is zero if there is none.
type Checkpoint struct {
	Sequence int64
	Position string
}

func (c Checkpoint) String() string { return c.number() + ":" + url.QueryEscape(c.Position) }

func (c Checkpoint) number() string { return strconv.FormatInt(c.Sequence, 10) }

func parse(text string) (_ Checkpoint, ok bool) {
	number, escaped, _ := strings.Cut(text, ":")
	sequence, err := strconv.ParseInt(number, 10, 64)
	position, escapeErr := url.QueryUnescape(escaped)
	return Checkpoint{sequence, position}, err == nil && escapeErr == nil && sequence >= 0
}

// trust is how much is known of a checkpoint.
type trust int

const (
	tracked   trust = iota // every change of it has a step
	untracked              // an older release, or a person, wrote it
	unknown                // it was true once, and nothing shows whether it still is
)

type entry struct {
	Checkpoint
	trust trust
}

// branch is a branch's name. Its methods give the stored format, which docs/ingest.md describes. Writers' names are escaped.
type branch string

// valueKey is all that format 1 has. Older releases read and write it, and pass over the others.
func (b branch) valueKey(writer string) string {
	return "lakedial.ingest." + url.QueryEscape(string(b)) + "/" + writer
}

func (b branch) anchorKey() string { return "lakedial.tracked." + url.QueryEscape(string(b)) }

func (b branch) anchor(props iceberg.Properties) int64 {
	return props.GetInt64(b.anchorKey(), noSnapshot)
}

// sealKey repeats the sequence, so that a change by an older release shows. It is 0 for a writer whose batches have all been
// rolled back, and which may yet be rolled forward.
func (b branch) sealKey(writer string) string { return b.anchorKey() + "/" + writer }

const unknownMark, untrackedMark = "?", "~"

func (e entry) seal() string {
	if e.trust == unknown {
		return unknownMark + e.number()
	}
	return e.number()
}

// entries reads a table's properties. A damaged checkpoint is not taken for none, which would let every batch land again.
func (b branch) entries(props iceberg.Properties) (found map[string]entry, damaged map[string]bool) {
	found, damaged = map[string]entry{}, map[string]bool{}
	values, seals := b.valueKey(""), b.sealKey("")
	for key, text := range props {
		writer, isValue := strings.CutPrefix(key, values)
		if !isValue {
			continue
		}
		if c, ok := parse(text); ok && c.Sequence > 0 {
			found[writer] = entry{c, untracked}
		} else {
			damaged[writer] = true
		}
	}
	for key, seal := range props {
		writer, isSeal := strings.CutPrefix(key, seals)
		if !isSeal || damaged[writer] {
			continue
		}
		switch c := found[writer].Checkpoint; seal {
		case c.number():
			found[writer] = entry{c, tracked}
		case unknownMark + c.number():
			found[writer] = entry{c, unknown}
		}
	}
	return found, damaged
}

// step is what one snapshot did to one writer's checkpoint.
type step struct {
	from entry
	to   Checkpoint
}

func (s step) String() string {
	if s.from.trust == untracked {
		return untrackedMark + s.from.String() + " " + s.to.String()
	}
	return s.from.String() + " " + s.to.String()
}

// steps reads a snapshot's summary.
func (b branch) steps(s *table.Snapshot) map[string]step {
	if s == nil || s.Summary == nil {
		return nil
	}
	found, prefix := map[string]step{}, b.valueKey("")
	for key, text := range s.Summary.Properties {
		writer, isStep := strings.CutPrefix(key, prefix)
		if !isStep {
			continue
		}
		text, wasUntracked := strings.CutPrefix(text, untrackedMark)
		before, after, _ := strings.Cut(text, " ")
		from, fromOK := parse(before)
		to, toOK := parse(after)
		switch {
		case !fromOK || !toOK:
			found[writer] = step{from: entry{trust: unknown}}
		case wasUntracked:
			found[writer] = step{entry{from, untracked}, to}
		default:
			found[writer] = step{entry{from, tracked}, to}
		}
	}
	return found
}

package hudi

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/twmb/avro/ocf"

	"github.com/lakedial/lakedial/internal/fileio"
)

// instantFile has the time of the request, that of completion, the action, and the state if it is pending.
var instantFile = regexp.MustCompile(`^(\d+)(?:_(\d+))?(?:\.([a-z]+))??(\.requested|\.inflight)?$`)

// instant is a completed change of the table's data. Its times compare as text.
type instant struct {
	requested, action, location string
	completed                   string // is requested again in the first layout
}

// timeline is the active one. Older instants are archived, and had all completed.
type timeline struct {
	completed   []instant // newest first
	completions map[string]string
	pending     map[string]bool
	compactions map[string]bool
	start       string // the earliest request that is not archived
}

func readTimeline(ctx context.Context, store *fileio.FileSystem, folder string) (timeline, error) {
	t := timeline{completions: map[string]string{}, pending: map[string]bool{}, compactions: map[string]bool{}}
	saved := map[string]bool{}
	for file, err := range store.List(ctx, folder, "") {
		if err != nil {
			return t, err
		}
		match := instantFile.FindStringSubmatch(file.Name())
		if match == nil || file.Dir {
			continue
		}
		switch requested, action := match[1], match[3]; {
		case action == "savepoint":
			saved[requested] = true
		case match[4] != "":
			t.pending[requested], t.compactions[requested] = true, t.compactions[requested] || action == "compaction"
		case action == "commit", action == "deltacommit", action == "replacecommit":
			t.completions[requested] = cmp.Or(match[2], requested)
			t.completed = append(t.completed, instant{requested, action, file.Path, t.completions[requested]})
		}
	}
	slices.SortFunc(t.completed, func(a, b instant) int {
		return cmp.Or(cmp.Compare(b.completed, a.completed), cmp.Compare(b.requested, a.requested))
	})
	for _, i := range t.completed {
		// A savepoint may stay behind when the instants after it are archived.
		if !saved[i.requested] && (t.start == "" || i.requested < t.start) {
			t.start = i.requested
		}
	}
	if t.start == "" && len(t.completed) > 0 {
		t.start = t.completed[0].requested
	}
	return t, nil
}

// completion reports whether the write requested at a time has completed, and when.
func (t *timeline) completion(requested string) (string, bool) {
	if completed, ok := t.completions[requested]; ok {
		return completed, true
	}
	return requested, requested < t.start && !t.pending[requested]
}

// commit is the content of a completed instant.
type commit struct {
	Operation string                 `json:"operationType"`
	Extra     map[string]string      `json:"extraMetadata"`
	Written   map[string][]writeStat `json:"partitionToWriteStats"`
	Replaced  map[string][]string    `json:"partitionToReplaceFileIds"`
}

type writeStat struct {
	Path     string `json:"path"`
	BaseFile string `json:"baseFile"`
}

// readCommit goes by the content, since an upgraded table has instants of both kinds.
func (t *table) readCommit(ctx context.Context, i instant) (c commit, _ error) {
	text, err := t.store.ReadAvro(ctx, i.location)
	if err != nil {
		return c, err
	}
	if bytes.HasPrefix(text, []byte("Obj\x01")) {
		text, err = avroToJSON(text)
	}
	if err == nil {
		err = json.Unmarshal(text, &c)
	}
	if err != nil {
		return c, fmt.Errorf("%s is truncated or damaged: %w", i.location, err)
	}
	return c, nil
}

// avroToJSON is needed since the Avro reader fills a struct only if it has every field, and each release adds some.
func avroToJSON(container []byte) ([]byte, error) {
	in, err := ocf.NewReader(bytes.NewReader(container))
	if err != nil {
		return nil, err
	}
	defer in.Close()
	var record map[string]any
	if err := in.Decode(&record); err != nil {
		return nil, err
	}
	return json.Marshal(record)
}

package hadoop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/metadata"
)

// suffixes are the endings that one version's file may have, in the order in which Java tries them.
var suffixes = []string{metadata.Suffix(false), metadata.Suffix(true), ".metadata.json.gz", ".zstd.metadata.json"}

var versionPattern = regexp.MustCompile(`^v(0|[1-9]\d{0,17})(\..+)$`)

// version is one numbered metadata file.
type version struct {
	number int64
	rank   int // of its suffix
	files.Info
}

func parseVersion(file files.Info) (version, bool) {
	match := versionPattern.FindStringSubmatch(path.Base(file.Path))
	if match == nil || file.Dir {
		return version{}, false
	}
	number, _ := strconv.ParseInt(match[1], 10, 64) // the pattern bounds it
	rank := slices.Index(suffixes, match[2])
	return version{number, rank, file}, rank >= 0
}

func versionName(number int64, suffix string) string { return fmt.Sprintf("v%d%s", number, suffix) }

func (v version) pointer() driver.Pointer {
	if v.Path == "" {
		return driver.Pointer{}
	}
	p := driver.Pointer{Format: driver.IcebergTable, Location: v.Path, Stamp: v.Stamp()}
	if v.Digest != "" { // a size and a time alone can repeat
		p.Digest = p.Stamp
	}
	return p
}

// metadataDir is a table's metadata folder.
type metadataDir struct {
	files *files.Store
	path  string
}

// current returns the newest version, or the zero version. The hint is only where the search starts.
func (d metadataDir) current(ctx context.Context) (version, error) {
	hint, err := d.readHint(ctx)
	if err != nil {
		return version{}, err
	}
	if hint.file != "" {
		return d.hintedFile(ctx, hint.file)
	}
	if hint.number > 0 {
		if found, err := d.confirm(ctx, hint.number); err != nil || found.Path != "" {
			return found, err
		}
	}
	all, err := d.list(ctx)
	return newest(all), err
}

// confirm returns the hinted version if it is the newest. Anything else is left to a listing: the hint
// lags, and clean-up may have made gaps above it.
//
// It looks for the next version first. Clean-up removes the oldest first, so if the next is missing
// and the hinted one is then still there, the next has never existed. On an object store, one listing of the
// names that start like both shows both at once.
func (d metadataDir) confirm(ctx context.Context, number int64) (version, error) {
	searches := [][]int64{{number + 1, number}}
	if (number+1)%1000 == 0 { // thousands of names start like both
		searches = [][]int64{{number + 1}, {number}}
	}
	for _, numbers := range searches {
		if found, err := d.find(ctx, numbers); err != nil || found.number > number {
			return version{}, err
		} else if found.Path != "" {
			return found, nil
		}
	}
	return version{}, nil
}

// find returns the first of the versions that exists.
func (d metadataDir) find(ctx context.Context, numbers []int64) (version, error) {
	var names []string
	for _, number := range numbers {
		for _, suffix := range suffixes {
			names = append(names, versionName(number, suffix))
		}
	}
	file, err := d.files.Find(ctx, d.path, names)
	if errors.Is(err, fs.ErrNotExist) {
		return version{}, nil
	}
	found, _ := parseVersion(file)
	return found, err
}

// list returns every version, oldest first.
func (d metadataDir) list(ctx context.Context) (all []version, _ error) {
	for file, err := range d.files.List(ctx, d.path, "v") {
		if err != nil {
			return nil, err
		}
		if v, ok := parseVersion(file); ok {
			all = append(all, v)
		}
	}
	slices.SortFunc(all, func(a, b version) int { return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(b.rank, a.rank)) })
	return all, nil
}

func newest(all []version) version {
	if len(all) == 0 {
		return version{}
	}
	return all[len(all)-1]
}

// hintedFile is for a table that another catalog wrote. Its files are not numbered our way, so it can only be read.
func (d metadataDir) hintedFile(ctx context.Context, name string) (version, error) {
	names := []string{name}
	if !isMetadataFile(name) {
		names = []string{name + suffixes[0], name + suffixes[1], name + suffixes[2]}
	}
	file, err := d.files.Find(ctx, d.path, names)
	if !errors.Is(err, fs.ErrNotExist) {
		return version{Info: file}, err
	}
	all, err := d.list(ctx)
	return newest(all), err
}

func isMetadataFile(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".gz"), metadata.Suffix(false))
}

// unnumbered returns the metadata files that a catalog service named.
func (d metadataDir) unnumbered(ctx context.Context) (found []string, _ error) {
	for file, err := range d.files.List(ctx, d.path, "") {
		if err != nil {
			return nil, err
		}
		if metadata.Number(file.Path) >= 0 && isMetadataFile(file.Path) {
			found = append(found, file.Path)
		}
	}
	return found, nil
}

// Package versionhint finds the newest of a folder's numbered metadata files, as the hadoop catalog and Paimon write them.
package versionhint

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

	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// suffixes are the endings that one version's file may have, in the order in which Java tries them.
var suffixes = []string{metadata.Suffix(false), metadata.Suffix(true), ".metadata.json.gz", ".zstd.metadata.json"}

var versionPattern = regexp.MustCompile(`^v(0|[1-9]\d{0,17})(\..+)$`)

// File is one numbered metadata file.
type File struct {
	Number int64
	rank   int // of its suffix
	fileio.Info
}

// Parse reports whether a file is a version.
func Parse(file fileio.Info) (File, bool) {
	match := versionPattern.FindStringSubmatch(path.Base(file.Path))
	if match == nil || file.Dir {
		return File{}, false
	}
	number, _ := strconv.ParseInt(match[1], 10, 64) // the pattern bounds it
	rank := slices.Index(suffixes, match[2])
	return File{number, rank, file}, rank >= 0
}

// Name is a version's file name.
func Name(number int64, suffix string) string { return fmt.Sprintf("v%d%s", number, suffix) }

// Dir is a table's metadata folder.
type Dir struct {
	files *fileio.FileSystem
	Path  string
}

// Of returns the metadata folder of a table's folder.
func Of(store *fileio.FileSystem, table string) Dir {
	return Dir{store, fileio.Join(table, "metadata")}
}

// Current returns the newest version, or the zero version. The hint is only where the search starts.
func (d Dir) Current(ctx context.Context) (File, error) {
	for n := 1; ; n++ {
		hint, err := d.readHint(ctx)
		if err != nil {
			return File{}, err
		}
		// Paimon keeps only its newest file, and replaces one by deleting it first. A listing can miss both the old and the new.
		if found, err := d.from(ctx, hint); err != nil || found.Path != "" || hint.number == 0 || !metadata.AwaitRewrite(ctx, n) {
			return found, cmp.Or(err, ctx.Err())
		}
	}
}

func (d Dir) from(ctx context.Context, hint hint) (File, error) {
	if hint.file != "" {
		return d.hintedFile(ctx, hint.file)
	}
	if hint.number > 0 {
		if found, err := d.confirm(ctx, hint.number); err != nil || found.Path != "" {
			return found, err
		}
	}
	all, err := d.List(ctx)
	return Newest(all), err
}

// confirm returns the hinted version if it is the newest. Anything else is left to a listing: the hint
// lags, and clean-up may have made gaps above it.
//
// It looks for the next version first. Clean-up removes the oldest first, so if the next is missing
// and the hinted one is then still there, the next has never existed. On an object store, one listing of the
// names that start like both shows both at once.
func (d Dir) confirm(ctx context.Context, number int64) (File, error) {
	searches := [][]int64{{number + 1, number}}
	if (number+1)%1000 == 0 { // thousands of names start like both
		searches = [][]int64{{number + 1}, {number}}
	}
	for _, numbers := range searches {
		switch found, err := d.find(ctx, numbers); {
		case err != nil, found.Number > number:
			return File{}, err
		case found.Path != "":
			return found, nil
		}
	}
	return File{}, nil
}

// find returns the first of the versions that exists.
func (d Dir) find(ctx context.Context, numbers []int64) (File, error) {
	var names []string
	for _, number := range numbers {
		for _, suffix := range suffixes {
			names = append(names, Name(number, suffix))
		}
	}
	file, err := d.files.Find(ctx, d.Path, names)
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, nil
	}
	found, _ := Parse(file)
	return found, err
}

// List returns every version, oldest first.
func (d Dir) List(ctx context.Context) (all []File, _ error) {
	for file, err := range d.files.List(ctx, d.Path, "v") {
		if err != nil {
			return nil, err
		}
		if v, ok := Parse(file); ok {
			all = append(all, v)
		}
	}
	slices.SortFunc(all, func(a, b File) int { return cmp.Or(cmp.Compare(a.Number, b.Number), cmp.Compare(b.rank, a.rank)) })
	return all, nil
}

// Newest takes what List returned, and gives the zero File for none.
func Newest(all []File) File {
	if len(all) == 0 {
		return File{}
	}
	return all[len(all)-1]
}

// hintedFile is for a table that another catalog wrote. Its files are not numbered our way, so it can only be read.
func (d Dir) hintedFile(ctx context.Context, name string) (File, error) {
	names := []string{name}
	if !IsMetadataFile(name) {
		names = []string{name + suffixes[0], name + suffixes[1], name + suffixes[2]}
	}
	file, err := d.files.Find(ctx, d.Path, names)
	if !errors.Is(err, fs.ErrNotExist) {
		return File{Info: file}, err
	}
	all, err := d.List(ctx)
	return Newest(all), err
}

// IsMetadataFile goes by the ending of a name, numbered or not.
func IsMetadataFile(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".gz"), metadata.Suffix(false))
}

// Unnumbered returns the metadata files that a catalog service named.
func (d Dir) Unnumbered(ctx context.Context) (found []string, _ error) {
	for file, err := range d.files.List(ctx, d.Path, "") {
		if err != nil {
			return nil, err
		}
		if metadata.Number(file.Path) >= 0 && IsMetadataFile(file.Path) {
			found = append(found, file.Path)
		}
	}
	return found, nil
}

// HintName is the file that says which version is the newest.
const HintName = "version-hint.text"

// hint is what version-hint.text says. It is zero if the file is missing or cannot be understood.
type hint struct {
	number int64
	// file is set, in place of number, if the hint names a file that is not numbered our way.
	file string
}

var (
	numberHint = regexp.MustCompile(`^v?(\d{1,18})(\.[a-z.]+)?$`)
	fileHint   = regexp.MustCompile(`^\d+-[\w.-]+$`)
)

// parseHint takes the three things that writers put there: a number, a file's name without its ending, and its path.
func parseHint(text string) hint {
	line, _, _ := strings.Cut(text, "\n")
	name := path.Base(strings.Trim(line, "\ufeff \t\r"))
	if match := numberHint.FindStringSubmatch(name); match != nil {
		number, _ := strconv.ParseInt(match[1], 10, 64) // the pattern bounds it
		return hint{number: number}
	}
	return hint{file: fileHint.FindString(name)}
}

func (d Dir) readHint(ctx context.Context) (hint, error) {
	text, err := d.files.ReadFile(ctx, fileio.Join(d.Path, HintName))
	if errors.Is(err, fs.ErrNotExist) {
		return hint{}, nil
	}
	return parseHint(string(text)), err
}

// WriteHint replaces the hint.
func (d Dir) WriteHint(ctx context.Context, number int64) error {
	return d.files.WriteFile(ctx, fileio.Join(d.Path, HintName), strconv.AppendInt(nil, number, 10))
}

// RepairHint returns the newest version once the hint names it. It writes nothing if that is so already, or if the
// newest is not ours. After a write it looks again, since it may have undone the hint of a newer version.
func (d Dir) RepairHint(ctx context.Context, ours string) (File, error) {
	for wrote := false; ; wrote = true {
		hint, err := d.readHint(ctx)
		if err != nil {
			return File{}, err
		}
		newest, err := d.from(ctx, hint)
		if err != nil || newest.Number == hint.number || newest.Path == "" || !wrote && newest.Path != ours {
			return newest, err
		}
		if err := d.WriteHint(ctx, newest.Number); err != nil {
			return File{}, err
		}
	}
}

package versionhint

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/lakedial/lakedial/internal/fileio"
)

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

// MendHint returns the newest version once the hint names it. It writes nothing if that is so already, or if the
// newest is not ours. After a write it looks again, since it may have undone the hint of a newer version.
func (d Dir) MendHint(ctx context.Context, ours string) (File, error) {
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

package cloudhttp

import (
	"context"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
)

// CheckName refuses a name that, as a step of a URL's path, would lead to what holds it: the bucket, or the account.
// One that is not UTF-8 could be stored under another.
func CheckName(name string) error {
	if name == "" || name == "." || name == ".." || !utf8.ValidString(name) {
		return errs.Errorf(iceberg.ErrInvalidArgument, "the storage allows no file or bucket to be named %q", name)
	}
	return nil
}

// NewBucket makes a bucket of a driver's verbs, which never see a key that CheckName refuses.
func NewBucket(o fileio.Objects) fileio.Bucket { return fileio.NewObjectBucket(checked{o}) }

type checked struct{ fileio.Objects }

// checkKey takes a folder's key by its name, under which Azure keeps its marker.
func checkKey(key string) error { return CheckName(strings.TrimSuffix(key, "/")) }

func (c checked) ReadRange(ctx context.Context, key string, offset, length int64) (io.ReadCloser, fileio.Info, error) {
	if err := checkKey(key); err != nil {
		return nil, fileio.Info{}, err
	}
	return c.Objects.ReadRange(ctx, key, offset, length)
}

func (c checked) Stat(ctx context.Context, key string) (fileio.Info, error) {
	if checkKey(key) != nil { // so that a search for a folder can ask
		return fileio.Info{}, fs.ErrNotExist
	}
	return c.Objects.Stat(ctx, key)
}

func (c checked) Stream(ctx context.Context, key string) (io.WriteCloser, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	return c.Objects.Stream(ctx, key)
}

func (c checked) WriteFile(ctx context.Context, key string, data []byte) error {
	if err := checkKey(key); err != nil {
		return err
	}
	return c.Objects.WriteFile(ctx, key, data)
}

func (c checked) WriteNew(ctx context.Context, key string, data []byte) error {
	if err := checkKey(key); err != nil {
		return errs.Tag(fileio.ErrNotWritten, err)
	}
	return c.Objects.WriteNew(ctx, key, data)
}

func (c checked) Remove(ctx context.Context, key string) error {
	if err := checkKey(key); err != nil {
		return err
	}
	return c.Objects.Remove(ctx, key)
}

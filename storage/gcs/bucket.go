package gcs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"google.golang.org/api/googleapi"

	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/fileio/cloudhttp"
)

// bucket is fileio.Objects on the JSON API.
type bucket struct {
	*cloudhttp.Service
	name string
}

type object struct {
	Name       string
	Size       int64 `json:",string"`
	Updated    time.Time
	Generation string
}

const objectFields = "name,size,updated,generation"

func (o object) info() fileio.Info {
	return fileio.Info{Path: o.Name, Length: o.Size, Modified: o.Updated, Digest: o.Generation}
}

func (b bucket) objects() string { return "/storage/v1/b/" + url.PathEscape(b.name) + "/o" }

func (b bucket) object(key string) string {
	return b.Endpoint + b.objects() + "/" + strings.ReplaceAll(url.PathEscape(key), "+", "%2B")
}

// request returns a reply of success, which the caller closes.
func (b bucket) request(ctx context.Context, method, address string, header http.Header, body []byte) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, errors.Unwrap(err) // without the address, which may hold an upload's id
	}
	if header != nil {
		r.Header = header
	}
	response, err := b.Do(r)
	if err != nil {
		return nil, err
	}
	if err := googleapi.CheckResponse(response); err != nil {
		return nil, b.classify(response, err)
	}
	return response, nil
}

// call is request for a reply of which only the header matters.
func (b bucket) call(ctx context.Context, method, address string, header http.Header, body []byte) (http.Header, error) {
	response, err := b.request(ctx, method, address, header, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return response.Header, nil
}

func get[T any](ctx context.Context, b bucket, address string) (result T, _ error) {
	response, err := b.request(ctx, http.MethodGet, address, nil, nil)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&result); err != nil {
		return result, b.Refusal(response, err)
	}
	return result, nil
}

func (b bucket) ReadRange(ctx context.Context, key string, offset, length int64) (io.ReadCloser, fileio.Info, error) {
	// Unless gzip is accepted, GCS unpacks an object that is stored so, and ignores the range.
	header := http.Header{"Accept-Encoding": {"gzip"}}
	if length > 0 {
		header.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	} else if offset > 0 {
		header.Set("Range", "bytes="+strconv.FormatInt(offset, 10)+"-")
	}
	response, err := bucket{b.Streaming(), b.name}.request(ctx, http.MethodGet, b.object(key)+"?alt=media", header, nil)
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok && refusal.Code == http.StatusRequestedRangeNotSatisfiable && offset == 0 && length > 0 {
		return b.ReadRange(ctx, key, 0, -1) // an empty object has no range
	}
	if err != nil {
		return nil, fileio.Info{}, err
	}
	if response.Header.Get("Content-Encoding") == "gzip" && response.Header.Get("X-Goog-Stored-Content-Encoding") == "identity" {
		_ = response.Body.Close()
		return nil, fileio.Info{}, b.Refusal(response, errors.New("a gateway compressed the file on its way"))
	}
	return cloudhttp.Download(response, key, offset)
}

func (b bucket) Stat(ctx context.Context, key string) (fileio.Info, error) {
	found, err := get[object](ctx, b, b.object(key)+"?fields="+objectFields)
	return found.info(), err
}

func (b bucket) Remove(ctx context.Context, key string) error {
	if _, err := b.call(ctx, http.MethodDelete, b.object(key), nil, nil); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

type listing struct {
	Items         []object
	Prefixes      []string
	NextPageToken string
}

func (b bucket) ListKeys(ctx context.Context, prefix string, deep bool) iter.Seq2[fileio.Info, error] {
	return func(yield func(fileio.Info, error) bool) {
		query := url.Values{"prefix": {prefix}, "fields": {"items(" + objectFields + "),prefixes,nextPageToken"}}
		if !deep {
			query.Set("delimiter", "/")
		}
		for {
			page, err := get[listing](ctx, b, b.Endpoint+b.objects()+"?"+query.Encode())
			if err != nil {
				yield(fileio.Info{}, err)
				return
			}
			for _, folder := range page.Prefixes {
				page.Items = append(page.Items, object{Name: folder})
			}
			for _, item := range page.Items {
				if !yield(item.info(), nil) {
					return
				}
			}
			if page.NextPageToken == "" {
				return
			}
			query.Set("pageToken", page.NextPageToken)
		}
	}
}

package cloudhttp

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/lakedial/lakedial/internal/fileio"
)

// Download turns the reply to a read from offset into the results of fileio.Objects.ReadRange. It refuses a
// reply that starts elsewhere, as one does that a gateway has unpacked or served whole.
func Download(r *http.Response, key string, offset int64) (io.ReadCloser, fileio.Info, error) {
	start, size := int64(0), r.ContentLength
	if span, total, ok := strings.Cut(strings.TrimPrefix(r.Header.Get("Content-Range"), "bytes "), "/"); ok {
		from, _, _ := strings.Cut(span, "-")
		start, _ = strconv.ParseInt(from, 10, 64)
		if n, err := strconv.ParseInt(total, 10, 64); err == nil {
			size = n
		} else {
			size = -1
		}
	}
	if start != offset || size < 0 {
		_ = r.Body.Close()
		return nil, fileio.Info{}, fmt.Errorf("the storage was asked for the bytes from %d, and sent others or did not say how many there are", offset)
	}
	modified, _ := http.ParseTime(r.Header.Get("Last-Modified"))
	return r.Body, fileio.Info{Path: key, Length: size, Modified: modified}, nil
}

package gcs

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/fileio/cloudhttp"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// withChecksum has the service refuse an object that arrives changed.
func withChecksum(header http.Header, sum uint32) http.Header {
	header.Set("X-Goog-Hash", "crc32c="+base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, sum)))
	return header
}

func (b bucket) upload(key, kind string) string {
	return b.Endpoint + "/upload" + b.objects() + "?" + url.Values{"name": {key}, "uploadType": {kind}}.Encode()
}

func (b bucket) put(ctx context.Context, address string, data []byte) error {
	header := withChecksum(http.Header{"Content-Type": {fileio.ContentType}}, crc32.Checksum(data, castagnoli))
	_, err := b.call(ctx, http.MethodPost, address, header, data)
	return err
}

func (b bucket) WriteFile(ctx context.Context, key string, data []byte) error {
	return b.put(ctx, b.upload(key, "media"), data)
}

func (b bucket) WriteNew(ctx context.Context, key string, data []byte) error {
	return b.CreateOnce(func(once *cloudhttp.Service) error {
		return bucket{once, b.name}.put(ctx, b.upload(key, "media")+"&ifGenerationMatch=0", data)
	})
}

// Stream makes a resumable upload. One that is abandoned never becomes an object.
func (b bucket) Stream(ctx context.Context, key string) (io.WriteCloser, error) {
	started, err := b.call(ctx, http.MethodPost, b.upload(key, "resumable"),
		http.Header{"Content-Type": {"application/json"}, "X-Upload-Content-Type": {fileio.ContentType}}, []byte("{}"))
	if err != nil {
		return nil, err
	}
	session, err := url.Parse(started.Get("Location"))
	if err != nil || session.RawQuery == "" {
		return nil, errors.New("the storage gave no address for the upload")
	}
	// Only the query is taken: behind a gateway the host is not ours to reach, and the token is for the endpoint.
	address, sum := b.Endpoint+"/upload"+b.objects()+"?"+session.RawQuery, crc32.New(castagnoli)
	return cloudhttp.Parts(func(part []byte, offset int64, last bool) error {
		_, _ = sum.Write(part)
		err := b.sendPart(ctx, address, part, offset, last, sum.Sum32())
		if errors.Is(err, fs.ErrNotExist) {
			err = errs.Errorf(errs.ErrUnavailable, "the storage has lost the upload: %s", err.Error())
		}
		return errs.Scrub(err, session.Query().Get("upload_id"))
	}), nil
}

// sendPart goes on from wherever the service says that it has got to, since it may keep only some of a request.
func (b bucket) sendPart(ctx context.Context, address string, part []byte, offset int64, last bool, sum uint32) error {
	end := offset + int64(len(part))
	for {
		// Without the first header, "go on" has the status of a redirect.
		header, span, total := http.Header{"X-Guploader-No-308": {"yes"}}, "*", "*"
		if len(part) > 0 {
			span = fmt.Sprintf("%d-%d", offset, end-1)
		}
		if last {
			header, total = withChecksum(header, sum), strconv.FormatInt(end, 10)
		}
		header.Set("Content-Range", "bytes "+span+"/"+total)
		reply, err := b.call(ctx, http.MethodPut, address, header, part)
		if err != nil || last && reply.Get("X-Http-Status-Code-Override") != "308" {
			return err
		}
		kept := int64(-1)
		_, _ = fmt.Sscanf(reply.Get("Range"), "bytes=0-%d", &kept)
		switch kept++; {
		case kept == end && !last:
			return nil
		case kept <= offset || kept >= end:
			return errs.Errorf(errs.ErrUnavailable, "the storage holds %d bytes of the upload after %d were sent, and does not go on", kept, end)
		}
		part, offset = part[kept-offset:], kept
	}
}

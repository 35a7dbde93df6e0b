package azure

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/fileio/cloudhttp"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

// bucket is fileio.Objects on a container. gocloud's azureblob is not used: it rewrites keys, which other
// engines would then not find, and it links the whole of Azure's identity library.
type bucket struct {
	*cloudhttp.Service
	sdk, downloads *container.Client
	config         *settings.AzureConfig
	name           string
}

var (
	asBinary = &blob.HTTPHeaders{BlobContentType: new(fileio.ContentType)}
	ifAbsent = &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}}
)

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func (b bucket) ReadRange(ctx context.Context, key string, offset, length int64) (io.ReadCloser, fileio.Info, error) {
	var response *http.Response
	got, err := b.downloads.NewBlobClient(key).DownloadStream(policy.WithCaptureResponse(ctx, &response),
		&blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: offset, Count: max(length, 0)}})
	switch {
	case offset == 0 && length > 0 && bloberror.HasCode(err, bloberror.InvalidRange): // an empty blob has no range
		return b.ReadRange(ctx, key, 0, -1)
	case err != nil:
		return nil, fileio.Info{}, b.classify(err)
	case isFolder(got.Metadata):
		_ = got.Body.Close()
		return nil, fileio.Info{}, fs.ErrNotExist
	}
	return cloudhttp.Download(response, key, offset)
}

func (b bucket) Stat(ctx context.Context, key string) (fileio.Info, error) {
	name, wantsFolder := strings.CutSuffix(key, "/")
	found, err := b.sdk.NewBlobClient(name).GetProperties(ctx, nil)
	if err != nil {
		return fileio.Info{}, b.classify(err)
	}
	if isFolder(found.Metadata) != wantsFolder {
		return fileio.Info{}, fs.ErrNotExist
	}
	return fileio.Info{Path: key, Length: value(found.ContentLength), Modified: value(found.LastModified)}, nil
}

func (b bucket) put(ctx context.Context, name string, data []byte, options blockblob.UploadOptions) error {
	options.HTTPHeaders = asBinary
	_, err := b.sdk.NewBlockBlobClient(name).Upload(ctx, streaming.NopCloser(bytes.NewReader(data)), &options)
	return b.classify(err)
}

func (b bucket) WriteFile(ctx context.Context, key string, data []byte) error {
	if strings.HasSuffix(key, "/") && len(data) == 0 {
		return b.makeFolder(ctx, key)
	}
	return b.put(ctx, key, data, blockblob.UploadOptions{})
}

func (b bucket) WriteNew(ctx context.Context, key string, data []byte) error {
	return b.CreateOnce(func(once *cloudhttp.Service) (err error) {
		if b.sdk, err = b.connect(once); err != nil { // b is this call's own copy
			return err
		}
		return b.put(ctx, key, data, blockblob.UploadOptions{AccessConditions: ifAbsent})
	})
}

// Stream stages blocks, and commits them on Close. Those of an abandoned stream are never seen.
func (b bucket) Stream(ctx context.Context, key string) (io.WriteCloser, error) {
	target, stream := b.sdk.NewBlockBlobClient(key), rand.Text()
	var blocks []string
	return cloudhttp.Parts(func(part []byte, _ int64, last bool) (err error) {
		if len(part) > 0 {
			id := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s%06d", stream, len(blocks))) // all of one length
			blocks = append(blocks, id)
			_, err = target.StageBlock(ctx, id, streaming.NopCloser(bytes.NewReader(part)), nil)
		}
		if err == nil && last {
			_, err = target.CommitBlockList(ctx, blocks, &blockblob.CommitBlockListOptions{HTTPHeaders: asBinary})
		}
		return b.classify(err)
	}), nil
}

func (b bucket) Remove(ctx context.Context, key string) error {
	if strings.HasSuffix(key, "/") {
		return b.removeFolder(ctx, key)
	}
	return b.delete(ctx, key)
}

func (b bucket) delete(ctx context.Context, name string) error {
	_, err := b.sdk.NewBlobClient(name).Delete(ctx, nil)
	if err = b.classify(err); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

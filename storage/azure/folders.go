package azure

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"iter"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
)

// folderMark is the metadata of an empty blob that stands for the folder of its name. Hadoop writes such blobs,
// and an account with a hierarchical namespace shows its directories so. Above this package, the key ends in "/".
const folderMark = "hdi_isfolder"

func isFolder(metadata map[string]*string) bool {
	for name, marked := range metadata {
		if strings.EqualFold(name, folderMark) {
			return strings.EqualFold(value(marked), "true")
		}
	}
	return false
}

// makeFolder must not replace a file that has the folder's name.
func (b bucket) makeFolder(ctx context.Context, key string) error {
	err := b.put(ctx, strings.TrimSuffix(key, "/"), nil, blockblob.UploadOptions{AccessConditions: ifAbsent, Metadata: map[string]*string{folderMark: new("true")}})
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if _, err = b.Stat(ctx, key); errors.Is(err, fs.ErrNotExist) {
		return errors.New("a file has the folder's name")
	}
	return err
}

// removeFolder also removes a marker whose own name ends in "/", as other tools write on a flat account.
func (b bucket) removeFolder(ctx context.Context, key string) error {
	for first, err := range b.ListKeys(ctx, key, false) {
		if err == nil && first.Path == key {
			err = b.delete(ctx, key)
		}
		if err != nil {
			return err
		}
		break
	}
	_, err := b.Stat(ctx, key)
	if err == nil {
		err = b.delete(ctx, strings.TrimSuffix(key, "/"))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case bloberror.HasCode(err, "DirectoryIsNotEmpty"):
		return errs.Tag(fileio.ErrNotEmpty, err)
	}
	return err
}

func (b bucket) ListKeys(ctx context.Context, prefix string, deep bool) iter.Seq2[fileio.Info, error] {
	return func(yield func(fileio.Info, error) bool) {
		folders := map[string]bool{} // one that has a marker and files is listed twice
		for marker := (*string)(nil); ; {
			page, next, err := b.page(ctx, prefix, deep, marker)
			if err != nil {
				yield(fileio.Info{}, err)
				return
			}
			for _, info := range page {
				if folders[info.Path] {
					continue
				}
				if !deep && strings.HasSuffix(info.Path, "/") {
					folders[info.Path] = true
				}
				if !yield(info, nil) {
					return
				}
			}
			if marker = next; value(marker) == "" {
				return
			}
		}
	}
}

func (b bucket) items(ctx context.Context, prefix string, deep bool, marker *string) (_ []*container.BlobItem, next *string, _ error) {
	include := container.ListBlobsInclude{Metadata: true}
	if deep {
		got, err := b.sdk.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: &prefix, Marker: marker, Include: include}).NextPage(ctx)
		return value(got.Segment).BlobItems, got.NextMarker, err
	}
	got, err := b.sdk.NewListBlobsHierarchyPager("/", &container.ListBlobsHierarchyOptions{Prefix: &prefix, Marker: marker, Include: include}).NextPage(ctx)
	items := value(got.Segment).BlobItems
	for _, folder := range value(got.Segment).BlobPrefixes {
		items = append(items, &container.BlobItem{Name: folder.Name})
	}
	return items, got.NextMarker, err
}

func (b bucket) page(ctx context.Context, prefix string, deep bool, marker *string) (page []fileio.Info, next *string, _ error) {
	var response *http.Response
	items, next, err := b.items(policy.WithCaptureResponse(ctx, &response), prefix, deep, marker)
	if response != nil && response.StatusCode == http.StatusOK { // the SDK takes any XML, such as a web page, for an empty listing
		if body, _ := runtime.Payload(response); !bytes.Contains(body, []byte("<EnumerationResults")) {
			return nil, nil, b.Refusal(response, errors.New("it is not a listing"))
		}
	}
	if err != nil {
		return nil, nil, b.classify(err)
	}
	for _, item := range items {
		p := value(item.Properties)
		info := fileio.Info{Path: value(item.Name), Length: value(p.ContentLength), Modified: value(p.LastModified), Digest: string(value(p.ETag))}
		if isFolder(item.Metadata) && !strings.HasSuffix(info.Path, "/") {
			info.Path += "/"
		}
		page = append(page, info)
	}
	return page, next, nil
}

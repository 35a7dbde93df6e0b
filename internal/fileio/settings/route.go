package settings

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/internal/base/config"
)

// Location is a parsed file name. Nothing in it is URL-decoded: engines store keys as literal text.
type Location struct {
	Scheme string // lower case; "" for a plain path
	Bucket string
	Key    string // for a local file, its path
}

// One letter before the colon is a Windows drive.
var schemePattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+):/`)

// A colon that no port follows. The "@" after a secret key may lie beyond a "/" in it.
var holdsPassword = regexp.MustCompile(`^[^\[]*:(\d*\D|$)`)

var holdsSignature = regexp.MustCompile(`\?(.*&)?(sig|X-Amz-Signature|X-Goog-Signature)=`)

// Parse splits a location.
func Parse(location string) (Location, error) {
	match := schemePattern.FindStringSubmatch(location)
	if match == nil {
		if location == "" {
			return Location{}, fmt.Errorf("the location is empty")
		}
		return Location{Key: location}, nil
	}
	l := Location{Scheme: strings.ToLower(match[1]), Key: location[len(match[1])+1:]}
	if rest, ok := strings.CutPrefix(l.Key, "//"); ok {
		l.Bucket, l.Key, _ = strings.Cut(rest, "/")
	} else {
		l.Key = l.Key[1:]
	}
	switch {
	case holdsPassword.MatchString(l.Bucket), l.Scheme != "file" && holdsSignature.MatchString(l.Key):
		return Location{}, fmt.Errorf("a %s location cannot hold credentials; give them as properties", l.Scheme)
	case l.Scheme == "file":
		return l.local()
	case l.Bucket == "" && l.Scheme != "hdfs":
		return Location{}, fmt.Errorf("the location %q names no bucket; write %s://bucket/path", location, l.Scheme)
	}
	return l, nil
}

func (l Location) local() (Location, error) {
	if l.Bucket != "" && !strings.EqualFold(l.Bucket, "localhost") {
		return Location{}, fmt.Errorf("file://%s names a host; write file:///%s for an absolute path", l.Bucket, l.Bucket)
	}
	if runtime.GOOS != "windows" || filepath.VolumeName(l.Key) == "" {
		l.Key = "/" + l.Key
	}
	l.Bucket = ""
	return l, nil
}

// idleSteps lead nowhere on a disk. A step up is left, since it may follow a link.
var idleSteps = regexp.MustCompile(`/(\.?/)+`)

// Canonical writes the several spellings of one place alike. It is empty for a malformed location.
func Canonical(location string) string {
	l, err := Parse(location)
	if err != nil {
		return ""
	}
	switch l.Scheme {
	case "", "file":
		return "file:" + idleSteps.ReplaceAllString(l.Key, "/")
	case "s3a", "s3n":
		l.Scheme = "s3"
	case "cosn":
		l.Scheme = "cos"
	case "abfs", "abfss", "wasb", "wasbs":
		l.Scheme, l.Bucket = "abfss", blobHost(l.Bucket)
	}
	return l.Scheme + "://" + l.Bucket + "/" + l.Key
}

// The clouds are the object stores that have a protocol of their own. Each is named as its package is.
const (
	cloudGCS   = "gcs"
	cloudAzure = "azure"
)

// Secret is a bearer token or a signature.
type Secret struct {
	Value string
	// Reject reports that the store did not accept it. It is nil if there is no other to be had.
	Reject func()
}

// Secrets gives the secret for the next request.
type Secrets func(context.Context) (Secret, error)

// fixed returns nil for an empty value.
func fixed(value string) Secrets {
	if value == "" {
		return nil
	}
	return func(context.Context) (Secret, error) { return Secret{Value: value}, nil }
}

// anyFlag reports whether the block names its stores, so that none is to be guessed.
func anyFlag(b *config.Properties) bool {
	return hdfsFlag.Get(b) || ossHDFSFlag.Get(b) || azureFlag.Get(b) ||
		slices.ContainsFunc(flavors, func(f *flavor) bool { return f.flag.Get(b) })
}

// HasIdentity reports whether the block chooses an identity for any object store.
func (c Config) HasIdentity() bool {
	_, forS3 := c.Identity()
	return forS3 || c.gcs.hasIdentity() || c.azure.hasIdentity()
}

// cloudFor names the cloud that serves a scheme. It is empty for an S3-compatible store, and for any other.
func (c Config) cloudFor(scheme string) string {
	switch s3, err := c.s3For(scheme); {
	case isAzure(scheme):
		return cloudAzure
	case !speaksS3(scheme):
		return ""
	case err == nil && s3.Flavor == gcsFlavor.name && c.gcs.native, len(c.s3) == 0 && scheme == "gs":
		return cloudGCS
	case len(c.s3) == 0 && c.azure.declared && slices.Contains(s3Flavor.schemes, scheme):
		return cloudAzure
	}
	return ""
}

// Route is the way to one bucket of an object store. Exactly one of its configs is set.
type Route struct {
	// Service is the same for the buckets of one account, which can share its tokens.
	Service, Bucket string

	S3    *S3Config
	GCS   *GCSConfig
	Azure *AzureConfig
}

// Route returns the way to a location's bucket, under the block's own identity.
func (c Config) Route(l Location) (Route, error) {
	switch c.cloudFor(l.Scheme) {
	case cloudGCS:
		return Route{Service: cloudGCS + "@", Bucket: l.Bucket, GCS: new(c.gcs.GCSConfig)}, nil
	case cloudAzure:
		place := placeOf(l)
		azure, err := c.azure.reach(place)
		return Route{Service: cloudAzure + "@" + place.host, Bucket: place.container, Azure: &azure}, err
	}
	s3, err := c.s3For(l.Scheme)
	return Route{Service: s3.Flavor, Bucket: l.Bucket, S3: &s3}, err
}

// Declared returns a Route for each object store that the block declares. It tells only the kind of store.
func (c Config) Declared() (routes []Route) {
	for _, store := range c.s3 {
		if store.Flavor == gcsFlavor.name && c.gcs.native {
			routes = append(routes, Route{GCS: &GCSConfig{}})
		} else {
			routes = append(routes, Route{S3: &store})
		}
	}
	if c.azure.declared {
		routes = append(routes, Route{Azure: &AzureConfig{}})
	}
	return routes
}

func speaksS3(scheme string) bool {
	return slices.ContainsFunc(flavors, func(f *flavor) bool { return slices.Contains(f.schemes, scheme) })
}

package settings

import (
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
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

// Canonical writes the several spellings of one place alike. It is empty for a malformed location.
func Canonical(location string) string {
	l, err := Parse(location)
	if err != nil {
		return ""
	}
	switch l.Scheme {
	case "", "file":
		return "file:" + l.Key
	case "s3a", "s3n":
		l.Scheme = "s3"
	case "cosn":
		l.Scheme = "cos"
	case "abfs", "abfss", "wasb", "wasbs":
		l.Scheme, l.Bucket = "abfss", blobHost(l.Bucket)
	}
	return l.Scheme + "://" + l.Bucket + "/" + l.Key
}

package sts

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

type statement struct {
	Effect    string
	Action    []string
	Resource  []string
	Condition map[string]map[string][]string `json:",omitempty"`
}

var (
	bucketName = regexp.MustCompile(`^[\w.-]+$`)
	special    = regexp.MustCompile(`[*?]|\$\{`)
	literally  = strings.NewReplacer("*", "${*}", "?", "${?}", "$", "${$}")
	partition  = regexp.MustCompile(`^arn:(aws[\w-]*):`)
)

// policy allows the objects under one folder, and nothing else.
func (v *vendor) policy(folder settings.Location, write bool) (string, error) {
	prefix := strings.TrimRight(folder.Key, "/")
	if !bucketName.MatchString(folder.Bucket) || prefix == "" {
		return "", errs.Errorf(errs.ErrPermissionDenied, "its location is not a folder in a bucket")
	}
	if v.store.OnAWS() {
		prefix = literally.Replace(prefix)
	} else if special.MatchString(prefix) { // a store that lacks AWS's escapes would find wildcards in them
		return "", errs.Errorf(errs.ErrPermissionDenied, "its location holds *, ? or ${, which this store may take for a pattern")
	}
	cloud := "aws"
	if match := partition.FindStringSubmatch(v.store.Role); match != nil {
		cloud = match[1]
	}
	bucket := "arn:" + cloud + ":s3:::" + folder.Bucket
	onObjects, onKeys := []string{"s3:GetObject"}, []string{"kms:Decrypt"}
	if write {
		// SeaweedFS has an action for each step of a multipart upload, and MinIO refuses a name that it does not know.
		onObjects = append(onObjects, "s3:PutObject", "s3:DeleteObject", "s3:*Upload*")
		onKeys = append(onKeys, "kms:GenerateDataKey")
	}
	statements := []statement{
		{"Allow", onObjects, []string{bucket + "/" + prefix + "/*"}, nil},
		{"Allow", []string{"s3:ListBucket"}, []string{bucket, bucket + "/*"}, like("s3:prefix", prefix+"/*")}, // SeaweedFS takes the prefix for an object
		{"Allow", []string{"s3:GetBucketLocation"}, []string{bucket}, nil},
	}
	if v.store.OnAWS() { // a bucket may encrypt by default, with any key that the role has
		statements = append(statements, statement{"Allow", onKeys, []string{"*"}, like("kms:ViaService", "s3.*")})
	}
	text, err := json.Marshal(struct {
		Version   string
		Statement []statement
	}{"2012-10-17", statements})
	return asASCII(string(text)), err
}

func like(key, pattern string) map[string]map[string][]string {
	return map[string]map[string][]string{"StringLike": {key: {pattern}}}
}

// asASCII escapes JSON, since STS takes no character beyond Latin-1.
func asASCII(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit <= unicode.MaxASCII {
			out.WriteRune(rune(unit))
		} else {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

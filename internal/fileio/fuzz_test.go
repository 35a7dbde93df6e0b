package fileio

import (
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzLocation(f *testing.F) {
	for _, location := range []string{"s3://lake/w/t/a%2Fb c", "S3A://lake/w/../x", "s3://lake/w/%2e%2E/x", "s3://lake/w/.\t./x?y",
		"s3://id:secret@lake/w",
		"/lake/w/t", "file:/lake/w/a/./b", "file://localhost/lake/w/..;/x", `C:\lake\w`, "hdfs:///w", "hdfs://[::1]:8020/w",
		"abfss://c@a.dfs.core.windows.net/w?sig=x"} {
		f.Add(location)
	}
	f.Fuzz(func(t *testing.T, location string) {
		l, err := Parse(location)
		if err == nil && l.Scheme != "" {
			spelt := l.Scheme + "://" + l.Bucket + "/" + l.Key
			if l.Scheme == "file" {
				spelt = "file://" + l.Key
			}
			back, err := Parse(spelt)
			require.NoError(t, err)
			require.Equal(t, l, back)
		}
		// What is permitted is inside, whether its next reader takes it as it is or as a URL.
		for folder, inside := range map[string]string{"s3://lake/w": "/w/", "/lake/w": "/lake/w/"} {
			if (Folders{folder}).Permit(location) != nil {
				continue
			}
			require.NoError(t, err)
			paths := []string{l.Key}
			if u, err := url.Parse(location); err == nil {
				paths = append(paths, u.Path)
			}
			for _, p := range paths {
				require.True(t, strings.HasPrefix(path.Clean("/"+p)+"/", inside), "%q is not in %s", p, folder)
			}
		}
	})
}

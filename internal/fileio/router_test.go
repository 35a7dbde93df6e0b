package fileio

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/base/config"
)

func TestOSSHDFSValidatesAndReachesNoFile(t *testing.T) {
	for key, value := range map[string]string{"oss.endpoint": "cn-beijing.oss-dls.aliyuncs.com",
		"oss.hdfs.endpoint": "cn-beijing.oss-dls.aliyuncs.com", "oss.hdfs.enabled": "true"} {
		b, err := config.NewProperties(map[string]string{key: value})
		require.NoError(t, err)
		c, err := Configure(b, "")
		require.NoError(t, err)
		require.Equal(t, []string{"oss-hdfs"}, c.Stores())
		store, err := New(c, Options{})
		require.NoError(t, err)
		_, err = store.ReadFile(t.Context(), "oss://lake/a")
		require.ErrorIs(t, err, errors.ErrUnsupported)
		require.ErrorContains(t, err, "OSS-HDFS")
	}
}

package metadata

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/view"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/base/limit"
)

func FuzzTableMetadata(f *testing.F) {
	for seed := range uint64(6) {
		a := author{rand.New(rand.NewPCG(seed, 4))}
		d := a.first(f)
		for range 3 {
			d = a.grow(f, d)
		}
		f.Add(d.Text())
	}
	f.Fuzz(func(t *testing.T, text string) {
		if parseRepaired([]byte(text)) == nil { // which iceberg-go refuses
			RequireSameParse(t, text)
		}
	})
}

func FuzzViewMetadata(f *testing.F) {
	const query = `{"type":"sql","sql":"select 1","dialect":"spark"}`
	const seed = `{"view-uuid":"3f0c1b9e-5d2a-4c7b-8e61-0a9d4b7c2e15","format-version":1,"location":"s3://lake/v",
		"current-version-id":1,"properties":{"comment":"c"},
		"versions":[{"version-id":1,"timestamp-ms":5,"schema-id":0,"summary":{"a":"b"},"default-namespace":["sales"],"representations":[` +
		query + `]}],
		"schemas":[{"type":"struct","schema-id":0,"fields":[{"id":1,"name":"n",
		"required":false,"type":"int"}]}],"version-log":[{"version-id":1,"timestamp-ms":5}]}`
	for _, text := range []string{seed, strings.Replace(seed, query, query+","+query, 1)} {
		_, err := ParseView([]byte(text))
		require.NoError(f, err)
		packed, err := Pack([]byte(text), true)
		require.NoError(f, err)
		f.Add([]byte(text))
		f.Add(packed)
	}
	limits := limit.Default
	limits.File.Bytes = 1 << 20
	f.Fuzz(func(t *testing.T, content []byte) {
		meta, err := DecodeView("v", content, limits)
		if err != nil {
			if !strings.Contains(err.Error(), "the limit of") {
				require.ErrorIs(t, err, view.ErrInvalidViewMetadata)
			}
			return
		}
		require.Equal(t, meta.CurrentVersionID(), meta.CurrentVersion().VersionID)
		require.NotNil(t, meta.CurrentSchema())
		text, err := json.Marshal(meta)
		require.NoError(t, err)
		back, err := ParseView(text)
		require.NoError(t, err)
		again, err := json.Marshal(back)
		require.NoError(t, err)
		require.Equal(t, string(text), string(again))
	})
}

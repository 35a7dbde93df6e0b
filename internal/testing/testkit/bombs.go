package testkit

import (
	"bytes"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/flate"
	"github.com/stretchr/testify/require"
)

// Allocated is how many bytes the process allocates while do runs, and so at least the most that do holds at once.
// No parallel test may run beside it.
func Allocated(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// Nested puts inner inside so many levels.
func Nested(levels int, open, inner, shut string) string {
	return strings.Repeat(open, levels) + inner + strings.Repeat(shut, levels)
}

// AvroBomb returns an Avro file that unpacks to so many megabytes, in blocks that the Avro library would each accept.
func AvroBomb(t testing.TB, megabytes int) []byte {
	var packed bytes.Buffer
	w, err := flate.NewWriter(&packed, flate.BestCompression)
	require.NoError(t, err)
	_, err = w.Write(make([]byte, 1<<20))
	require.NoError(t, err)
	require.NoError(t, w.Close())

	header := avroHeader(map[string][]byte{"avro.schema": []byte(`"long"`), "avro.codec": []byte("deflate")})
	return []byte(header + strings.Repeat(avroBlock(1<<20, packed.String()), megabytes))
}

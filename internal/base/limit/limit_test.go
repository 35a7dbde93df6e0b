package limit

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestContentOfAnySizeWithinTheLimitIsUnpackedWhole(t *testing.T) {
	const most = keptAtOnce + 5
	content := bytes.Repeat([]byte("0123456"), most/7+1)
	for _, n := range []int{1, keptAtOnce, keptAtOnce + 1, most, most + 1} {
		got, err := Size{Bytes: most}.Unpack(func(to io.Writer) error {
			_, err := io.Copy(to, io.LimitReader(bytes.NewReader(content), int64(n)))
			return err
		})
		if n > most {
			require.ErrorIs(t, err, ErrExceeded)
		} else {
			require.NoError(t, err)
			require.True(t, bytes.Equal(content[:n], got), n)
		}
	}
}

func TestBracketsInStringsDoNotNest(t *testing.T) {
	for text, want := range map[string]int{`1`: 0, `[[],{"a":[]}]`: 3, `["[[[\"[[", "\\", [1]]`: 2, `["]]]", [[`: 3} {
		require.Equal(t, want, Nesting([]byte(text)), text)
	}
}

package catalog

import (
	"context"
	"time"

	"github.com/lakedial/lakedial/internal/core"
)

const openTimeout = 30 * time.Second

// Open is [OpenContext] with a time-out of 30 seconds.
func Open(props map[string]string, opts ...Option) (Catalog, error) {
	ctx, cancel := context.WithTimeout(context.Background(), openTimeout)
	defer cancel()
	return OpenContext(ctx, props, opts...)
}

// OpenContext checks a property block and opens its catalog. Unless test_connection is false, it pings the
// backend and the storage. ctx bounds only the opening. An unknown key is logged, and is not an error.
func OpenContext(ctx context.Context, props map[string]string, opts ...Option) (Catalog, error) {
	in, err := core.Open(ctx, props, core.SettingsOf(opts))
	if err != nil {
		return nil, err
	}
	return core.New(in), nil
}

// Validate makes every check that Open makes before its first request. It touches no network and no file.
func Validate(props map[string]string, opts ...Option) (Summary, error) {
	summary, _, err := core.Validate(props, core.SettingsOf(opts))
	return summary, err
}

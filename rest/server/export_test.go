package server

import "github.com/lakedial/lakedial/internal/wire/icebergrest"

// Ruled says of every route, whether or not a catalog offers it, whether it has a rule.
func Ruled() map[icebergrest.Route]bool {
	ruled := map[icebergrest.Route]bool{}
	for _, e := range append(endpoints(), configEndpoint) {
		ruled[e.route] = e.rule != nil
	}
	return ruled
}

// WithPartFiles has plans come in parts of so many files.
func WithPartFiles(n int64) Option {
	return func(s *settings) error {
		s.partFiles = n
		return nil
	}
}

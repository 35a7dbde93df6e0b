package server

import "github.com/lakedial/lakedial/internal/restapi"

// Ruled says of every route, whether or not a catalog offers it, whether it has a rule.
func Ruled() map[restapi.Route]bool {
	ruled := map[restapi.Route]bool{}
	for _, e := range append(endpoints(), configEndpoint) {
		ruled[e.route] = e.rule != nil
	}
	return ruled
}

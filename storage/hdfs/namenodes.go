package hdfs

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

const defaultPort = "8020"

// namenodes returns the addresses that a location's authority stands for.
func namenodes(b *config.Properties, authority string) ([]string, error) {
	if authority = cmp.Or(authority, settings.DefaultAuthority(b)); authority == "" {
		return nil, config.Invalid("the location names no namenode; set fs.defaultFS to hdfs://host:port, or write file:// for a local path")
	}
	service, _, _ := strings.Cut(authority, ":") // Java ignores a port after a name service too
	if !slices.Contains(settings.NameServicesKey.Get(b), service) {
		address, ok := withPort(authority)
		if !ok {
			return nil, config.Invalid("the location's namenode is not valid; write hdfs://host:port/path, or a name from %s", settings.NameServicesKey.Name)
		}
		return []string{address}, nil
	}
	given := addressKey.Get(b)
	var names []string
	for id := range strings.SplitSeq(namenodesKey.Get(b)[service], ",") {
		if id = strings.TrimSpace(id); id != "" {
			names = append(names, service+"."+id)
		}
	}
	if names == nil {
		if given[service] == "" {
			return nil, config.Invalid("the name service %s has no namenodes; set %s%[1]s", service, namenodesKey.Name)
		}
		names = []string{service} // a member of a federation need not be highly available
	}
	addresses := make([]string, len(names))
	for i, name := range names {
		var ok bool
		if addresses[i], ok = withPort(strings.TrimPrefix(given[name], "hdfs://")); !ok {
			return nil, config.Invalid("%s%s must be set to a namenode's host:port", addressKey.Name, name)
		}
	}
	return addresses, nil
}

func withPort(authority string) (string, bool) {
	u, err := url.Parse("hdfs://" + authority)
	if err != nil || u.Host != authority || u.Hostname() == "" {
		return "", false
	}
	port := cmp.Or(u.Port(), defaultPort)
	_, err = strconv.ParseUint(port, 10, 16)
	return net.JoinHostPort(u.Hostname(), port), err == nil
}

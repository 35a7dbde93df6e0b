package kerberos

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	krbconfig "github.com/jcmturner/gokrb5/v8/config"

	"github.com/lakedial/lakedial/internal/auth/hadoopconf"
	"github.com/lakedial/lakedial/internal/base/config"
)

// usedDefaults are the settings of [libdefaults] that bear on a login. gokrb5 fails on values of the others that
// MIT's library accepts, such as dns_canonicalize_hostname = fallback.
var usedDefaults = []string{"default_realm", "dns_lookup_kdc", "udp_preference_limit", "ticket_lifetime", "clockskew", "noaddresses", "canonicalize"}

var (
	include      = regexp.MustCompile(`^include(dir)?\s+(.+)`)
	includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)
)

// profile is krb5.conf with its includes read in, which gokrb5 does not do: the lines of each section.
type profile map[string][]string

func (id Identity) loadConf() (*krbconfig.Config, error) {
	first, _, _ := strings.Cut(os.Getenv("KRB5_CONFIG"), string(os.PathListSeparator))
	path, p := cmp.Or(id.Krb5Conf, first, "/etc/krb5.conf"), profile{}
	unusable := func(err error) error {
		return config.Invalid("Kerberos's configuration %s cannot be used; set %s: %w", path, hadoopconf.Krb5ConfKey.Name, err)
	}
	if err := p.read(path, 0); err != nil {
		return nil, unusable(err)
	}
	conf, err := krbconfig.NewFromString(p.String())
	if err != nil && !errors.As(err, new(krbconfig.UnsupportedDirective)) {
		return nil, unusable(err)
	}
	conf.LibDefaults.DefaultTGSEnctypeIDs = aes
	return conf, nil
}

func (p profile) read(path string, depth int) error {
	if depth > 10 {
		return errors.New("its files include each other")
	}
	text, err := os.ReadFile(path)
	section := ""
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		line = strings.TrimSpace(line)
		switch match := include.FindStringSubmatch(line); {
		case match != nil && match[1] == "":
			err = cmp.Or(err, p.read(match[2], depth+1))
		case match != nil:
			err = cmp.Or(err, p.readFolder(match[2], depth+1))
		case strings.HasPrefix(line, "["):
			section, _, _ = strings.Cut(line[1:], "]")
		case section != "libdefaults" || slices.Contains(usedDefaults, strings.TrimSpace(strings.Split(line, "=")[0])):
			p[section] = append(p[section], line)
		}
	}
	return err
}

func (p profile) readFolder(dir string, depth int) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if includedName.MatchString(entry.Name()) {
			err = cmp.Or(err, p.read(filepath.Join(dir, entry.Name()), depth))
		}
	}
	return err
}

func (p profile) String() string {
	var lines []string
	for _, section := range []string{"libdefaults", "realms", "domain_realm"} {
		body := slices.Clone(p[section])
		if section != "realms" { // the first value of a setting counts, and gokrb5 keeps the last
			slices.Reverse(body)
		}
		if len(body) > 0 {
			lines = slices.Concat(lines, []string{"[" + section + "]"}, body)
		}
	}
	return strings.Join(lines, "\n")
}

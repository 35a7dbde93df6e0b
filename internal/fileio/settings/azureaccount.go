package settings

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/httpx"
)

// azurePlace is what a location says of its container: abfss://container@account.dfs.core.windows.net.
type azurePlace struct {
	container string
	host      string // of the blob service; the account's name alone, or empty, if the location gives no more
}

func placeOf(l Location) azurePlace {
	container, host, _ := strings.Cut(l.Bucket, "@")
	return azurePlace{container, blobHost(strings.ToLower(host))}
}

// blobHost turns an account's Data Lake host into that of its blob service, which reaches the same files.
func blobHost(host string) string { return strings.Replace(host, ".dfs.", ".blob.", 1) }

func accountOf(host string) string {
	account, _, _ := strings.Cut(host, ".")
	return account
}

var (
	microsoftHost = regexp.MustCompile(`^[a-z0-9.-]+\.(?:blob|dfs)\.` +
		`(?:core\.(?:windows\.net|chinacloudapi\.cn|usgovcloudapi\.net|cloudapi\.de)|storage\.azure\.net|fabric\.microsoft\.com)$`)
	accountName = regexp.MustCompile(`^[a-z0-9-]+$`)
)

func isMicrosofts(host string) bool { return microsoftHost.MatchString(host) }

// azureAccess is what a set of properties gives for one place.
type azureAccess struct {
	endpoint, account string
	key, sas, token   string
	namesHost         bool // the properties mention the place's host, and so vouch for it
}

func (a azureAccess) hasSecret() bool { return a.key != "" || a.sas != "" || a.token != "" }

func holdsAzureSecret(settings map[string]string) bool {
	for name, value := range settings {
		if strings.HasPrefix(name, azureSASKeys.Name) && value != "" {
			return true
		}
		if strings.HasPrefix(name, azureConnectionKey.Name) {
			if connection, _ := parseConnection(value); connection.hasSecret() {
				return true
			}
		}
	}
	return commonAccess(settings).hasSecret()
}

// commonAccess reads the keys that do not end in an account.
func commonAccess(settings map[string]string) azureAccess {
	get := func(k config.Value[string]) string { return first(settings, ownNames(k)...) }
	connection, _ := parseConnection(get(azureConnectionKey))
	return azureAccess{
		endpoint: cmp.Or(get(azureEndpointKey), connection.endpoint, get(azureHostKey)),
		account:  cmp.Or(get(azureAccountKey), connection.account),
		key:      cmp.Or(get(azureSecretKey), connection.key), sas: cmp.Or(get(azureSASKey), connection.sas), token: get(azureTokenKey),
	}
}

// accessIn picks what applies to the place. One account's endpoint and keys must never serve another's locations.
func (p azurePlace) accessIn(settings map[string]string) azureAccess {
	a, host := commonAccess(settings), p.host
	home := a.account
	if given := blobHost(hostOf(withScheme(a.endpoint))); strings.Contains(given, ".blob.") {
		home, host = accountOf(given), cmp.Or(host, given)
	}
	host = cmp.Or(host, home)
	if home != "" && !strings.EqualFold(home, accountOf(host)) {
		a = azureAccess{token: a.token}
	}
	// Servers end a key in the host, as the location spells it or not, or in the account's name.
	hosts := []string{host, strings.Replace(host, ".blob.", ".dfs.", 1)}
	find := func(family config.Prefix) string {
		value := first(settings, family.Name+hosts[0], family.Name+hosts[1])
		a.namesHost = a.namesHost || value != ""
		return cmp.Or(value, settings[family.Name+accountOf(host)])
	}
	connection, _ := parseConnection(find(azureConnectionKeys))
	if sas := cmp.Or(find(azureSASKeys), connection.sas); sas != "" || connection.key != "" {
		a.sas, a.key = sas, connection.key
	}
	a.endpoint, a.account = cmp.Or(connection.endpoint, a.endpoint), cmp.Or(connection.account, a.account, accountOf(host))
	return a
}

func withScheme(endpoint string) string {
	parsed, _ := httpx.ParseEndpoint(endpoint)
	return parsed
}

// endpoint is the one that was given, or else the location's own host. A table's metadata can name any
// host, so a secret goes there only if the host is Microsoft's or the properties vouch for it.
func (p azurePlace) endpoint(a azureAccess) (string, error) {
	switch {
	case a.endpoint != "":
		endpoint, err := httpx.ParseEndpoint(a.endpoint)
		if err != nil {
			return "", config.Invalid("the azure endpoint is not an http or https URL")
		}
		return blobHost(endpoint), nil
	case !strings.ContainsAny(p.host, ".:") && accountName.MatchString(a.account):
		return "https://" + a.account + ".blob.core.windows.net", nil
	case p.host == "":
		return "", config.Invalid(
			"the location names no azure account; write abfss://container@account.dfs.core.windows.net/path, or set %s",
			azureAccountKey.Name)
	case isMicrosofts(p.host) || a.namesHost:
		return "https://" + p.host, nil
	}
	return "", config.Invalid("%q is not a known host of Azure Storage; to use it, name it in %s", p.host, azureEndpointKey.Name)
}

// parseConnection reads a connection string as Azure's portal gives it, or the URL that Java takes for one.
func parseConnection(text string) (a azureAccess, _ error) {
	if lower := strings.ToLower(text); text == "" || strings.HasPrefix(lower, "http://") || strings.HasPrefix(lower, "https://") {
		a.endpoint, a.sas, _ = strings.Cut(text, "?")
		return a, nil
	}
	fields := map[string]string{}
	for field := range strings.SplitSeq(text, ";") {
		name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		fields[strings.ToLower(name)] = value
	}
	a = azureAccess{endpoint: fields["blobendpoint"], account: fields["accountname"],
		key: fields["accountkey"], sas: fields["sharedaccesssignature"]}
	if a.endpoint == "" && a.account == "" {
		return azureAccess{}, errors.New("it accepts a URL, or a connection string with AccountName or BlobEndpoint")
	}
	if suffix := fields["endpointsuffix"]; a.endpoint == "" && suffix != "" {
		a.endpoint = cmp.Or(fields["defaultendpointsprotocol"], "https") + "://" + a.account + ".blob." + suffix
	}
	return a, nil
}

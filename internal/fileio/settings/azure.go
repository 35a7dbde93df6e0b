package settings

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/internal/base/config"
)

// The values of azure.auth_type.
const (
	azureSharedKey = "SharedKey"
	azureSAS       = "SAS"
	azureOAuth2    = "OAuth2"
)

var (
	azureKeys = config.NewGroup("Store: azure").Ignoring(
		"container", "azure.container", "azure.bucket", "AZURE_CONTAINER", "AZURE_BUCKET", "adls.sas-token-expires-at-ms*")

	azureFlag = azureKeys.Bool(config.Key{Name: "fs.azure.support", Default: "false",
		Help: "Use this store. Once any store is named this way, none is guessed from the other keys."})
	azureProviderKey = azureKeys.String(config.Key{Name: "provider",
		Help: "With the value azure, the generic keys such as s3.access_key are this store's. An Azure host in s3.endpoint does the same."})
	azureEndpointKey = declareEndpoint(azureKeys, config.Key{Name: "azure.endpoint",
		Aliases: slices.Concat([]string{"AZURE_ENDPOINT"}, anyEndpoint),
		Help:    "The account's blob service; https if it has no scheme. By default it follows from each location."})
	azureAuthKey = azureKeys.Enum(config.Key{Name: "azure.auth_type",
		Help: "The identity to use. By default the one whose keys are given."},
		azureSharedKey, azureSAS, azureOAuth2)
	azureAccountKey = azureKeys.String(config.Key{Name: "azure.account_name", Secret: true, Help: "The storage account.",
		Aliases: slices.Concat([]string{"azure.access_key", "AZURE_ACCOUNT_NAME", "adls.auth.shared-key.account.name", "adls.account-name"},
			anyAccessKey)})
	azureSecretKey = azureKeys.String(config.Key{Name: "azure.account_key", Secret: true, Help: "The account's shared key, in base64.",
		Aliases: slices.Concat([]string{"azure.secret_key", "AZURE_ACCOUNT_KEY", "adls.auth.shared-key.account.key", "adls.account-key"},
			anySecretKey)})
	azureSASKey = azureKeys.String(config.Key{Name: "azure.sas_token", Aliases: []string{"adls.sas-token"}, Secret: true,
		Help: "A shared access signature. It is not renewed."})
	azureSASKeys = azureKeys.Prefix(config.Key{Name: "adls.sas-token.", Secret: true,
		Help: "The signature for one account. The key ends in the account's host or name."})
	azureConnectionKey = azureKeys.String(config.Key{Name: "adls.connection-string", Secret: true,
		Help: "A connection string, or the URL of the blob service, with or without a signature."})
	azureConnectionKeys = azureKeys.Prefix(config.Key{Name: "adls.connection-string.", Secret: true,
		Help: "The same for one account. The key ends in the account's host or name."})
	azureTokenKey  = azureKeys.String(config.Key{Name: "adls.token", Secret: true, Help: "An OAuth2 access token. It is not renewed."})
	azureClientKey = azureKeys.String(config.Key{Name: "azure.oauth2_client_id", Aliases: []string{"AZURE_CLIENT_ID", "adls.client-id"},
		Help: "The application's id."})
	azureClientSecretKey = azureKeys.String(config.Key{Name: "azure.oauth2_client_secret",
		Aliases: []string{"AZURE_CLIENT_SECRET", "adls.client-secret"}, Secret: true,
		Help: "The application's secret."})
	azureServerKey = declareEndpoint(azureKeys, config.Key{Name: "azure.oauth2_server_uri",
		Help: "The token endpoint. By default the tenant's at login.microsoftonline.com."})
	azureTenantKey = azureKeys.String(config.Key{Name: "azure.oauth2_client_tenant_id",
		Aliases: []string{"AZURE_TENANT_ID", "adls.tenant-id"},
		Help:    "The tenant, if no token endpoint is given."})
	azureHostKey = declareEndpoint(azureKeys, config.Key{Name: "azure.oauth2_account_host", Aliases: []string{"adls.account-host"},
		Help: "The account's host, if no endpoint is given."})
)

// AzureConfig is how to reach one storage account. With no identity, requests are anonymous.
type AzureConfig struct {
	Endpoint string // of its blob service

	// At most one of these four is set.
	Key        string // of Account
	SAS, Token Secrets
	Client     *AzureClient

	Account string
	Vended  bool // the identity comes from a catalog's server
}

// AzureClient is an application that logs in to Microsoft Entra ID.
type AzureClient struct{ ID, Secret, TokenURL string }

type azureConfig struct {
	declared bool
	// settings has the block's values under the keys' names, so that it reads like what a server vends.
	settings map[string]string
	client   *AzureClient
}

func isAzure(scheme string) bool {
	return slices.Contains([]string{"abfs", "abfss", "wasb", "wasbs"}, scheme)
}

// genericIsAzure reports whether keys such as s3.endpoint and s3.access_key describe an Azure account.
func genericIsAzure(b *config.Properties) bool {
	if anyFlag(b) {
		return azureFlag.Get(b) && !slices.ContainsFunc(flavors, func(f *flavor) bool { return f.flag.Get(b) })
	}
	return strings.EqualFold(azureProviderKey.Get(b), cloudAzure) || isMicrosofts(hostOf(s3Flavor.endpoint.Get(b)))
}

// ownNames are the names of a key that belong to Azure alone.
func ownNames(k config.Value[string]) []string {
	generic := slices.Concat(anyEndpoint, anyAccessKey, anySecretKey)
	return slices.DeleteFunc(append([]string{k.Name}, k.Aliases...), func(name string) bool { return slices.Contains(generic, name) })
}

func (c *Config) configureAzure(b *config.Properties, warehouseScheme string) error {
	settings, generic := map[string]string{}, genericIsAzure(b)
	for _, k := range []config.Value[string]{azureEndpointKey, azureHostKey, azureAccountKey,
		azureSecretKey, azureSASKey, azureConnectionKey, azureTokenKey} {
		if name := k.Given(b); name != "" && (generic || slices.Contains(ownNames(k), name)) {
			settings[k.Name] = k.Get(b)
		}
	}
	for _, family := range []config.Prefix{azureSASKeys, azureConnectionKeys} {
		for account, value := range family.Get(b) {
			settings[family.Name+account] = value
		}
	}
	suggested := generic || isAzure(warehouseScheme) || len(settings) > 0 || azureAuthKey.Given(b) != "" || azureClientKey.Given(b) != ""
	// A flag that is malformed selects its store, so that the mistake is reported.
	if !azureFlag.Get(b) && azureFlag.Valid(b) && (anyFlag(b) || !suggested) {
		return nil
	}
	if err := b.Bind(azureKeys); err != nil {
		return err
	}
	c.azure = azureConfig{declared: true, settings: settings}
	return c.azure.chooseIdentity(b)
}

// chooseIdentity drops the identities that azure.auth_type rules out, and checks what is left.
func (c *azureConfig) chooseIdentity(b *config.Properties) error {
	auth := azureAuthKey.Get(b)
	for name := range c.settings {
		isSAS := name == azureSASKey.Name || strings.HasPrefix(name, azureSASKeys.Name)
		if auth != "" && (isSAS && auth != azureSAS || name == azureSecretKey.Name && auth != azureSharedKey ||
			name == azureTokenKey.Name && auth != azureOAuth2) {
			delete(c.settings, name)
		}
	}
	if key := c.settings[azureSecretKey.Name]; key != "" || auth == azureSharedKey && c.settings[azureConnectionKey.Name] == "" {
		if key == "" || c.settings[azureAccountKey.Name] == "" {
			return config.Invalid("a shared key needs both %s and %s", azureAccountKey.Name, azureSecretKey.Name)
		}
		if _, err := base64.StdEncoding.DecodeString(key); err != nil {
			return config.Invalid("%s is not valid: it accepts a key in base64", azureSecretKey.Given(b))
		}
	}
	for name, value := range c.settings {
		if !strings.HasPrefix(name, azureConnectionKey.Name) {
			continue
		}
		switch connection, err := parseConnection(value); {
		case err != nil:
			return config.Invalid("%s is not valid: %w", name, err)
		case auth != "" && (connection.key != "" && auth != azureSharedKey || connection.sas != "" && auth != azureSAS):
			return config.Invalid("%s holds another identity than %s=%s; keep one", name, azureAuthKey.Name, auth)
		}
	}
	client := AzureClient{azureClientKey.Get(b), azureClientSecretKey.Get(b), azureServerKey.Get(b)}
	if tenant := azureTenantKey.Get(b); tenant != "" {
		client.TokenURL = cmp.Or(client.TokenURL, "https://login.microsoftonline.com/"+url.PathEscape(tenant)+"/oauth2/v2.0/token")
	}
	switch {
	case auth == azureSAS && !c.hasIdentity():
		return config.Invalid("%s=%s needs %s", azureAuthKey.Name, azureSAS, azureSASKey.Name)
	case auth == azureOAuth2 && c.settings[azureTokenKey.Name] == "", auth == "" && client.ID+client.Secret != "":
		if client.ID == "" || client.Secret == "" || client.TokenURL == "" {
			return config.Invalid("OAuth2 for azure needs %s, %s, and %s or %s",
				azureClientKey.Name, azureClientSecretKey.Name, azureServerKey.Name, azureTenantKey.Name)
		}
		c.client = &client
	}
	return nil
}

func (c azureConfig) hasIdentity() bool { return c.client != nil || holdsAzureSecret(c.settings) }

// reach says how the block reaches a place.
func (c azureConfig) reach(p azurePlace) (AzureConfig, error) {
	access := p.accessIn(c.settings)
	endpoint, err := p.endpoint(access)
	cfg := AzureConfig{Endpoint: endpoint}
	switch {
	case err != nil:
	case access.sas != "":
		cfg.SAS = fixed(access.sas)
	case access.key != "":
		cfg.Account, cfg.Key = access.account, access.key
	case access.token != "":
		cfg.Token = fixed(access.token)
	case c.client != nil:
		cfg.Client = c.client
	case c.hasIdentity():
		err = config.Invalid("the block's azure keys are for another account than this location's; add %s%s",
			azureSASKeys.Name, cmp.Or(p.host, "<account>"))
	}
	return cfg, err
}

// covers reports whether the block has an identity for a place.
func (c azureConfig) covers(p azurePlace) bool {
	return c.client != nil || p.accessIn(c.settings).hasSecret()
}

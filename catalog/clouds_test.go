package catalog_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/storage"
)

const onAzure = "abfss://lake@rig.dfs.core.windows.net/w"

func hadoopAt(warehouse string, pairs ...string) map[string]string {
	return testkit.With(map[string]string{"iceberg.catalog.type": "hadoop", "warehouse": warehouse}, pairs...)
}

func TestBlocksOfGCSAndAzureValidateWithNoRequest(t *testing.T) {
	web := testkit.NewWeb(t, http.NotFound)
	for _, tc := range []struct {
		stores string
		block  map[string]string
	}{
		{"[gcs]", hadoopAt("gs://lake/w")},
		{"[gcs]", hadoopAt("gs://lake/w", "gs.access_key", "hunter2", "gs.secret_key", "hunter2")},
		{"[gcs]", hadoopAt("gs://lake/w", "gcs.keypath", "/absent", "gcs.project-id", "p")},
		{"[gcs]", hadoopAt("gs://lake/w", "gcs.credentials-json", `{"private_key":"hunter2"}`)},
		{"[gcs]", hadoopAt("s3://lake/w", "fs.gcs.support", "true", "gs.credential_provider_type", "compute_engine")},
		{"[s3 gcs]", hadoopAt("gs://lake/w", "gcs.oauth2.token", "hunter2", "s3.region", "eu-west-1", "s3.access_key", "hunter2",
			"s3.secret_key", "hunter2")},
		{"[azure]", hadoopAt(onAzure)},
		{"[azure]", hadoopAt(onAzure, "fs.azure.support", "true", "azure.account_name", "rig", "azure.account_key", "hunter22")},
		{"[azure]", hadoopAt(onAzure, "adls.auth.shared-key.account.name", "rig", "adls.auth.shared-key.account.key", "hunter22")},
		{"[azure]", hadoopAt(onAzure, "adls.sas-token.rig.dfs.core.windows.net", "sig=hunter2",
			"adls.sas-token-expires-at-ms.rig.dfs.core.windows.net", "1")},
		{"[azure]", hadoopAt(onAzure, "adls.connection-string", "AccountName=rig;AccountKey=hunter22")},
		{"[azure]", hadoopAt("s3://lake/w", "provider", "AZURE", "s3.access_key", "rig", "s3.secret_key", "hunter22")},
		{"[azure]",
			hadoopAt("abfss://space@onelake.dfs.fabric.microsoft.com/item/Tables", "fs.azure.support", "true", "azure.auth_type", "OAuth2",
				"azure.endpoint", "https://onelake.dfs.fabric.microsoft.com", "azure.oauth2_account_host",
				"onelake.dfs.fabric.microsoft.com",
				"azure.oauth2_server_uri", "https://login.microsoftonline.com/t/oauth2/token", "azure.oauth2_client_id", "app",
				"azure.oauth2_client_secret", "hunter2")},
		{"[gcs azure]", hadoopAt(onAzure, "adls.token", "hunter2", "gcs.no-auth", "true")},
	} {
		summary, err := catalog.Validate(tc.block, catalog.WithHTTPClient(web.Client()))
		require.NoError(t, err, tc.block)
		require.Equal(t, tc.stores, fmt.Sprint(summary.Stores), tc.block)
		require.Empty(t, summary.Unused, tc.block)
		require.Equal(t, tc.block["warehouse"], summary.Properties["warehouse"])
		require.NotContains(t, fmt.Sprint(summary), "hunter2")
	}
	require.Empty(t, web.Sent())
}

func TestMistakesInBlocksOfGCSAndAzureAreNamed(t *testing.T) {
	for want, block := range map[string]map[string]string{
		"gcs.jsonkey is not JSON":                  hadoopAt("gs://lake/w", "gcs.jsonkey", "/hunter2.json"),
		"gcs.keypath takes the name of a file":     hadoopAt("gs://lake/w", "gcs.keypath", `{"private_key":"hunter2"}`),
		"gcs.oauth2.token and gcs.keypath are two": hadoopAt("gs://lake/w", "gcs.keypath", "/k", "gcs.oauth2.token", "hunter2"),
		"gs.access_key and gcs.keypath are two": hadoopAt("gs://lake/w", "gcs.keypath", "/k", "gs.access_key", "hunter2",
			"gs.secret_key", "hunter2"),
		"needs an identity to start from": hadoopAt("gs://lake/w", "gcs.no-auth", "true",
			"gs.impersonation_service_account", "etl"),
		"gs.credential_provider_type":               hadoopAt("gs://lake/w", "gs.credential_provider_type", "magic"),
		"needs both azure.account_name":             hadoopAt(onAzure, "azure.account_key", "hunter22"),
		"azure.secret_key is not valid":             hadoopAt(onAzure, "azure.account_name", "rig", "azure.secret_key", "hunter2!"),
		"azure.auth_type=SAS needs azure.sas_token": hadoopAt(onAzure, "azure.auth_type", "sas"),
		"OAuth2 for azure needs": hadoopAt(onAzure, "azure.oauth2_client_id", "app", "azure.oauth2_client_secret",
			"hunter2"),
		"adls.connection-string is not valid": hadoopAt(onAzure, "adls.connection-string", "AccountKey=hunter22"),
		"another identity than azure.auth_type=SAS": hadoopAt(onAzure, "adls.connection-string", "AccountName=rig;AccountKey=hunter22",
			"azure.auth_type", "SAS"),
		"for another account":                   hadoopAt(onAzure, "azure.account_name", "other", "azure.account_key", "hunter22"),
		"names no azure account":                hadoopAt("abfss://lake/w", "adls.token", "hunter2"),
		`"rig.example.com" is not a known host`: hadoopAt("wasbs://lake@rig.example.com/w", "adls.token", "hunter2"),
		"azure.endpoint":                        hadoopAt(onAzure, "azure.endpoint", "https://rig.blob.core.windows.net/?sig=hunter2"),
	} {
		_, err := catalog.Validate(block)
		require.ErrorIs(t, err, catalog.ErrInvalidConfig, want)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestHMACKeysStillReachGCSThroughS3(t *testing.T) {
	web := testkit.NewWeb(t, func(http.ResponseWriter, *http.Request) {})
	store := testkit.Storage(t, map[string]string{"gs.access_key": "hmac-id", "gs.secret_key": "s"}, storage.WithHTTPClient(web.Client()))
	require.NoError(t, store.WriteFile(t.Context(), "gs://lake/f", nil))
	require.Equal(t, "hmac-id", testkit.AccessKey(web.Last()))
}

package catalog_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// A block is given as lines of key=value. Validate makes no request, whatever it names.
func FuzzProperties(f *testing.F) {
	for _, block := range []string{
		"type=rest uri=https://rest.test/api credential=id:s header.X-Team=a iceberg.rest.sigv4-enabled=false limit.file-size=1GB " +
			"limit.json-depth=40",
		"type=iceberg iceberg.catalog.type=jdbc uri=jdbc:postgresql://db.test:5432/lake?sslmode=require warehouse=s3://lake/w " +
			"s3.endpoint=s3.test:9000 s3.region=eu-west-1",
		"type=hms hive.metastore.uris=thrift://a.test:9083,thrift://[::1]:9083 hive.version=3.1.2 include_database_list=a,b " +
			"lower_case_table_names=1",
		"type=hadoop warehouse=hdfs://ns/w dfs.nameservices=ns dfs.ha.namenodes.ns=a dfs.namenode.rpc-address.ns.a=a.test:8020 " +
			"hadoop.username=etl",
		"type=hadoop warehouse=abfss://lake@account.dfs.core.windows.net/w adls.connection-string=AccountName=account;AccountKey=a2V5",
		"type=glue glue.region=us-east-1 glue.endpoint=https://glue.test glue.catalog_id=111122223333 " +
			"meta.cache.iceberg.table.ttl-second=-1",
		"type=iceberg iceberg.catalog.type=s3tables warehouse=arn:aws:s3tables:us-east-1:111122223333:bucket/lake",
		"type=iceberg iceberg.catalog.type=dlf dlf.region=cn-beijing dlf.uid=1 dlf.access_key=a dlf.secret_key=s warehouse=oss://lake/w",
		"type=paimon warehouse=gs://lake/w gcs.service.host=http://gcs.test",
		"type=unity uri=https://unity.test warehouse=main",
		`type=jdbc jdbc_url=jdbc:mysql://db.test/shop user=u meta_names_mapping={"databases":[{"remoteDatabase":"A","mapping":"a"}]}`,
	} {
		f.Add(strings.ReplaceAll(block, " ", "\n"))
	}
	f.Fuzz(func(t *testing.T, lines string) {
		const planted = "planted-by-the-test"
		block, padded := map[string]string{}, map[string]string{}
		for line := range strings.Lines(lines) {
			key, value, _ := strings.Cut(line, "=")
			block[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
		for _, key := range []string{"s3.session_token", "password", "dlf.session_token", "adls.sas-token.other"} {
			block[key] = planted
		}
		for key, value := range block {
			padded[" "+key+"\t"] = " " + value + "\r\n"
		}
		summary, err := catalog.Validate(block, catalog.WithHTTPClient(testkit.Offline))
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			require.ErrorIs(t, err, catalog.ErrInvalidConfig)
		}
		if !strings.Contains(lines, planted) {
			require.NotContains(t, fmt.Sprint(summary, err), planted)
		}
		same, sameErr := catalog.Validate(padded, catalog.WithHTTPClient(testkit.Offline))
		require.Equal(t, err == nil, sameErr == nil, "%v, and with spaces %v", err, sameErr)
		require.Equal(t, summary, same)
	})
}

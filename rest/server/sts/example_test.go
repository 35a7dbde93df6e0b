package sts_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/lakedial/lakedial/rest/server"
	"github.com/lakedial/lakedial/rest/server/sts"
)

func ExampleNew() {
	// This stands in for the storage's STS.
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w,
			`<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>temporary</AccessKeyId><SecretAccessKey>key</SecretAccessKey>
			<SessionToken>token</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>
			</Credentials></AssumeRoleResult></AssumeRoleResponse>`)
	}))
	defer listener.Close()

	// Pass it to server.WithVendor.
	vendor, err := sts.New(sts.Config{Properties: map[string]string{
		"s3.endpoint": listener.URL, "s3.region": "us-east-1", "s3.access_key": "gateway", "s3.secret_key": "its-secret",
		"s3.role_arn": "arn:aws:iam::000000000000:role/lake",
	}})
	if err != nil {
		log.Panic(err)
	}
	config, err := vendor.Vend(context.Background(),
		server.StorageAccess{Caller: server.Caller{Name: "ann"}, Location: "s3://lake/sales/orders"})
	fmt.Println(config["s3.access-key-id"], err)
	// Output: temporary <nil>
}

package sts_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lakedial/lakedial/rest/server"
	"github.com/lakedial/lakedial/rest/server/sts"
)

func ExampleNew() {
	// Pass it to server.WithVendor.
	vendor, err := sts.New(sts.Config{Properties: map[string]string{
		"s3.endpoint": "http://127.0.0.1:1", "s3.region": "us-east-1", "s3.access_key": "gateway", "s3.secret_key": "its-secret",
		"s3.role_arn": "arn:aws:iam::000000000000:role/lake",
	}})
	if err != nil {
		log.Fatal(err)
	}
	_, err = vendor.Vend(context.Background(), server.StorageAccess{Location: "s3://lake"})
	fmt.Println(err)
	// Output: its location is not a folder in a bucket
}

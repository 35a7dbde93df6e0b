package rest

import (
	"regexp"
	"slices"

	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// vendor is how one service departs from the protocol, where its config reply does not say.
type vendor struct {
	name string
	// sign recognises it in "<signing name> <uri> <warehouse>".
	sign *regexp.Regexp
	// never lists routes that it lacks or, worse, answers without doing anything.
	never []icebergrest.Route
	// lacks has the words of icebergrest.LacksKey.
	lacks []string
	// needsLocation means that a new table must be given one, with the scheme s3.
	needsLocation bool
	// conflict recognises the message of a 400 that means 409.
	conflict *regexp.Regexp
}

var (
	glueNever = []icebergrest.Route{icebergrest.CommitTransaction, icebergrest.ReportMetrics, icebergrest.PlanScan, icebergrest.LoadCredentials, icebergrest.RenameTable}

	// The first that is recognised is used, and the last always is.
	vendors = []vendor{
		{name: "glue-s3tables", sign: regexp.MustCompile(`^(glue |\S+ https://glue\.).*:s3tablescatalog/`), never: glueNever,
			lacks: []string{icebergrest.LacksNesting, icebergrest.LacksStaging, icebergrest.LacksDrop}},
		{name: "glue", sign: regexp.MustCompile(`^(glue |\S+ https://glue\.)`), never: glueNever,
			lacks: []string{icebergrest.LacksNesting, icebergrest.LacksStaging, icebergrest.LacksPurge}, needsLocation: true},
		{name: "s3tables", sign: regexp.MustCompile(`^(s3tables |\S+ https://s3tables\.)`),
			never: []icebergrest.Route{icebergrest.CommitTransaction, icebergrest.ReportMetrics, icebergrest.LoadCredentials, icebergrest.UpdateNamespace, icebergrest.RegisterTable},
			lacks: []string{icebergrest.LacksNesting, icebergrest.LacksStaging, icebergrest.LacksDrop}},
		{name: "unity", sign: regexp.MustCompile(`/unity-catalog/iceberg`), never: []icebergrest.Route{icebergrest.CommitTransaction},
			lacks: []string{icebergrest.LacksNesting}, conflict: regexp.MustCompile(`(?i)commit validation|ErrorCode: ?2010`)},
		{name: "biglake", sign: regexp.MustCompile(` https://biglake\.googleapis\.com/`), never: []icebergrest.Route{icebergrest.CommitTransaction, icebergrest.RenameTable}},
		{name: "generic", sign: regexp.MustCompile(``)},
	}
)

func vendorNames() (names []string) {
	for _, v := range vendors {
		names = append(names, v.name)
	}
	return names
}

func chooseVendor(name, signs string) vendor {
	return vendors[slices.IndexFunc(vendors, func(v vendor) bool { return v.name == name || name == "" && v.sign.MatchString(signs) })]
}

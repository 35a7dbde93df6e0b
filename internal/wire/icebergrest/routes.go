// Package icebergrest is the routes and messages of the Iceberg REST catalog protocol, for the driver and the server alike.
package icebergrest

import "strings"

// Route is an operation, written as the config reply lists it.
type Route string

// The routes.
const (
	Config Route = "GET /v1/config"

	ListNamespaces  Route = "GET /v1/{prefix}/namespaces"
	CreateNamespace Route = "POST /v1/{prefix}/namespaces"
	LoadNamespace   Route = "GET " + namespace
	NamespaceExists Route = "HEAD " + namespace
	DropNamespace   Route = "DELETE " + namespace
	UpdateNamespace Route = "POST " + namespace + "/properties"

	ListTables        Route = "GET " + namespace + "/tables"
	CreateTable       Route = "POST " + namespace + "/tables"
	RegisterTable     Route = "POST " + namespace + "/register"
	LoadTable         Route = "GET " + aTable
	TableExists       Route = "HEAD " + aTable
	CommitTable       Route = "POST " + aTable
	DropTable         Route = "DELETE " + aTable
	UnregisterTable   Route = "POST " + aTable + "/unregister"
	RenameTable       Route = "POST /v1/{prefix}/tables/rename"
	CommitTransaction Route = "POST /v1/{prefix}/transactions/commit"

	ReportMetrics   Route = "POST " + aTable + "/metrics"
	LoadCredentials Route = "GET " + aTable + "/credentials"
	Sign            Route = "POST " + aTable + "/sign"
	PlanScan        Route = "POST " + aTable + "/plan"
	FetchPlan       Route = "GET " + aTable + "/plan/{plan-id}"
	CancelPlan      Route = "DELETE " + aTable + "/plan/{plan-id}"
	FetchTasks      Route = "POST " + aTable + "/tasks"

	ListViews    Route = "GET " + namespace + "/views"
	CreateView   Route = "POST " + namespace + "/views"
	RegisterView Route = "POST " + namespace + "/register-view"
	LoadView     Route = "GET " + aView
	ViewExists   Route = "HEAD " + aView
	UpdateView   Route = "POST " + aView
	DropView     Route = "DELETE " + aView
	RenameView   Route = "POST /v1/{prefix}/views/rename"

	// Notify is Polaris's own, and no config reply lists it.
	Notify Route = "POST " + aTable + "/notifications"

	namespace = "/v1/{prefix}/namespaces/{namespace}"
	aTable    = namespace + "/tables/{table}"
	aView     = namespace + "/views/{view}"
)

// Method is the route's HTTP method.
func (r Route) Method() string {
	method, _, _ := strings.Cut(string(r), " ")
	return method
}

// Segments is the route's path after the prefix, with a name in braces for each parameter.
func (r Route) Segments() []string {
	_, path, _ := strings.Cut(string(r), " /v1/")
	return strings.Split(strings.TrimPrefix(path, "{prefix}/"), "/")
}

// Separator joins a namespace's levels in a URL, unless the server names another.
const Separator = "\x1f"

// What our server adds to the protocol. Other clients and servers pass over it.
const (
	// PinsKey, in the config reply, says that the server honours BaseHeader and MarkHeader. It is given only if
	// both came with the config request, with any value, which shows that no gateway strips them.
	PinsKey = "lakedial.pins"
	// BaseKey takes its place if the server honours all but MarkHeader, as one in front of a program's wrapper does.
	BaseKey = "lakedial.base"
	// BaseHeader and MarkHeader carry the fields of a backend.Precondition with a commit. The first is query-escaped.
	BaseHeader = "X-Lakedial-Base"
	MarkHeader = "X-Lakedial-Mark"
	// MirrorHeader carries a mirror's mark, query-escaped, with a request to register. BaseHeader may go with it.
	MirrorHeader = "X-Lakedial-Mirror"
	// MirroredType is the error type of a change to an entry that a mirror keeps.
	MirroredType = "MirroredTableException"
	// FilesLeftType is the error type of a purge that dropped the table and could not delete all of its files.
	FilesLeftType = "FilesLeftException"
	// LacksKey lists, with commas, what the backend cannot do that no route of its own stands for.
	LacksKey = "lakedial.lacks"

	LacksDrop    = "drop"
	LacksPurge   = "purge"
	LacksStaging = "staging"
	LacksNesting = "nesting"
)

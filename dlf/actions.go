package dlf

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
)

// action is one operation of the DataLake API.
type action struct{ name, method, path string }

const (
	apiVersion = "2020-07-10"

	catalogsPath   = "/api/metastore/catalogs"
	databasesPath  = catalogsPath + "/databases"
	tablesPath     = databasesPath + "/tables"
	partitionsPath = tablesPath + "/partitions"
	locksPath      = tablesPath + "/locks"
)

// None of these has a way to delete a file.
var (
	getCatalog = action{"GetCatalog", http.MethodGet, catalogsPath}

	listDatabases  = action{"ListDatabases", http.MethodGet, databasesPath + "/list"}
	getDatabase    = action{"GetDatabase", http.MethodGet, databasesPath}
	createDatabase = action{"CreateDatabase", http.MethodPost, databasesPath}
	updateDatabase = action{"UpdateDatabase", http.MethodPut, databasesPath}
	deleteDatabase = action{"DeleteDatabase", http.MethodDelete, databasesPath}

	listTables  = action{"ListTables", http.MethodGet, "/api/metastore/databases/tables/list"} // alone in having no "catalogs"
	getTable    = action{"GetTable", http.MethodGet, tablesPath}
	createTable = action{"CreateTable", http.MethodPost, tablesPath}
	updateTable = action{"UpdateTable", http.MethodPut, tablesPath}
	renameTable = action{"RenameTable", http.MethodPut, tablesPath + "/rename"}
	deleteTable = action{"DeleteTable", http.MethodDelete, tablesPath}

	listPartitions   = action{"ListPartitions", http.MethodPost, partitionsPath + "/list"}
	getPartition     = action{"GetPartition", http.MethodPost, partitionsPath + "/get"}
	createPartitions = action{"BatchCreatePartitions", http.MethodPost, partitionsPath + "/batchcreate"}
	deletePartition  = action{"DeletePartition", http.MethodPost, partitionsPath + "/delete"}

	createLock  = action{"CreateLock", http.MethodPost, locksPath}
	refreshLock = action{"RefreshLock", http.MethodPut, locksPath}
	unlock      = action{"UnLock", http.MethodDelete, locksPath}
	abortLock   = action{"AbortLock", http.MethodDelete, locksPath + "/abort"}
)

// request has a query or a body, as its action requires.
type request struct {
	action
	query   url.Values
	body    *input
	lock    int64 // the lock that it is made under, or 0
	changes bool
}

// subject names a catalog, or something in one.
type subject struct {
	Catalog  string `json:"CatalogId,omitempty"`
	Database string `json:"DatabaseName,omitempty"`
	Table    string `json:"TableName,omitempty"`
}

// input is the body of any action. A switch is a pointer so that false is sent, and not left to a default.
type input struct {
	subject
	Name          string    `json:",omitempty"`
	DatabaseInput *database `json:",omitzero"`
	TableInput    *table    `json:",omitzero"`
	IsAsync       *bool     `json:",omitzero"`

	PartitionValues []string    `json:",omitzero"`
	PartitionInputs []partition `json:",omitzero"`
	IfNotExists     *bool       `json:",omitzero"`
	IfExists        *bool       `json:",omitzero"`
	NeedResult      *bool       `json:",omitzero"`

	PartialPartValues []string `json:",omitzero"`
	IsShareSd         *bool    `json:",omitzero"`
	PageSize          int      `json:",omitzero"`
	NextPageToken     *string  `json:",omitzero"`

	LockObjList []subject `json:",omitzero"`
}

// reply is the answer to any action.
type reply struct {
	Success       bool
	Code, Message string
	RequestID     string `json:"RequestId"`
	NextPageToken string

	Database  *database
	Databases []database
	Table     *table
	Tables    []table

	Partition       *partition
	Partitions      []partition
	PartitionSpecs  []partitionGroup
	PartitionErrors []struct {
		PartitionValues []string
		ErrorDetail     struct{ Code, Message string }
	}

	LockStatus struct {
		ID    int64  `json:"LockId"`
		State string `json:"LockState"`
	}
}

// inQuery makes a request whose input is the catalog's id, and pairs of names and values.
func (c *client) inQuery(a action, pairs ...string) request {
	query := url.Values{}
	if c.catalog != "" {
		query.Set("CatalogId", c.catalog)
	}
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
	}
	return request{action: a, query: query}
}

// inBody makes a request about a database or a table. The names that it does not take are empty.
func (c *client) inBody(a action, database, table string, in input) request {
	in.subject = subject{c.catalog, database, table}
	return request{action: a, body: &in}
}

func (r request) page(size int, token string) request {
	if r.body != nil {
		r.body.PageSize, r.body.NextPageToken = size, &token
	} else {
		r.query.Set("PageSize", strconv.Itoa(size))
		r.query.Set("NextPageToken", token)
	}
	return r
}

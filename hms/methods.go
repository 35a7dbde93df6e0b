package hms

import "github.com/lakedial/lakedial/internal/backend/metastore"

func call(name string, throws ...exception) method { return method{name, throws} }

var (
	setUGI     = call("set_ugi", meta)
	getCatalog = call("get_catalog", noSuchObject, meta)

	getDatabases   = call("get_databases", meta)
	getDatabase    = call("get_database", noSuchObject, meta)
	createDatabase = call("create_database", alreadyExists, invalidObject, meta)
	alterDatabase  = call("alter_database", meta, noSuchObject)
	dropDatabase   = call("drop_database", noSuchObject, invalidOperation, meta)

	getAllTables = call("get_all_tables", meta)
	createTable  = call("create_table", alreadyExists, invalidObject, meta, noSuchObject)
	alterTable   = call("alter_table_with_environment_context", invalidOperation, meta)
	dropTable    = call("drop_table", noSuchObject, meta)
	getFields    = call("get_fields", meta, noSuchObject, noSuchObject)
	// Hive 4 has only the first two, and Hive before 2.3 only the others.
	getTableReq  = call("get_table_req", meta, noSuchObject)
	getTablesReq = call("get_table_objects_by_name_req", meta, invalidOperation, noSuchObject)
	getTable     = call("get_table", meta, noSuchObject)
	getTables    = call("get_table_objects_by_name", meta, invalidOperation, noSuchObject)

	getPartitionNames = call("get_partition_names", noSuchObject, meta)
	getPartitions     = call("get_partitions_by_names", meta, noSuchObject)
	getPartition      = call("get_partition", meta, noSuchObject)
	addPartitions     = call("add_partitions_req", invalidObject, alreadyExists, meta)
	dropPartition     = call("drop_partition", noSuchObject, meta)

	requestLock = call("lock", ofTransaction, ofTransaction)
	checkLock   = call("check_lock", ofTransaction, ofTransaction, noSuchLock)
	heartbeat   = call("heartbeat", noSuchLock, ofTransaction, ofTransaction)
	unlock      = call("unlock", noSuchLock, ofTransaction)
	showLocks   = call("show_locks")
)

// one is the arguments of a call that takes one, and a struct that has one field.
type one[T any] struct {
	Value T `thrift:"1"`
}

type two[A, B any] struct {
	First  A `thrift:"1"`
	Second B `thrift:"2"`
}

// ofTable is the arguments of a call about a table, with one more.
type ofTable[T any] struct {
	Database string `thrift:"1"`
	Table    string `thrift:"2"`
	More     T      `thrift:"3"`
}

type ugiArgs = two[string, []string]

type dropDatabaseArgs struct {
	Name       string `thrift:"1"`
	DeleteData bool   `thrift:"2"`
	Cascade    bool   `thrift:"3"`
}

type alterArgs struct {
	Database string                 `thrift:"1"`
	Table    string                 `thrift:"2"`
	Record   *metastore.Table       `thrift:"3"`
	Context  one[map[string]string] `thrift:"4"`
}

// tableRequest asks for one name, or for a list of them.
type tableRequest[Names any] struct {
	Database     string       `thrift:"1"`
	Names        Names        `thrift:"2"`
	Capabilities one[[]int32] `thrift:"3"`
	Catalog      string       `thrift:"4"`
}

// canSeeInsertOnly keeps Hive 3 from refusing to return such a table.
var canSeeInsertOnly = one[[]int32]{[]int32{2}}

type addPartitionsRequest struct {
	Database    string                 `thrift:"1"`
	Table       string                 `thrift:"2"`
	Partitions  []*metastore.Partition `thrift:"3"`
	IfNotExists bool                   `thrift:"4"`
	NeedResult  bool                   `thrift:"5"`
	Catalog     string                 `thrift:"6"`
}

type dropPartitionArgs struct {
	Database   string   `thrift:"1"`
	Table      string   `thrift:"2"`
	Values     []string `thrift:"3"`
	DeleteData bool     `thrift:"4"`
}

type lockRequest struct {
	Components []lockComponent `thrift:"1"`
	User       string          `thrift:"3"`
	Host       string          `thrift:"4"`
	Agent      string          `thrift:"5"`
}

type lockComponent struct {
	Type     int32  `thrift:"1"`
	Level    int32  `thrift:"2"`
	Database string `thrift:"3"`
	Table    string `thrift:"4"`
}

const (
	exclusiveLock = 3
	tableLevel    = 2

	lockAcquired = 1
	lockWaiting  = 2
)

type lockReply struct {
	ID    int64 `thrift:"1"`
	State int32 `thrift:"2"`
}

type shownLock struct {
	ID       int64  `thrift:"1"`
	Database string `thrift:"2"`
	Table    string `thrift:"3"`
	State    int32  `thrift:"5"`
	User     string `thrift:"10"`
	Host     string `thrift:"11"`
}

package hms

import "github.com/lakedial/lakedial/internal/backend/metastore"

var (
	setUGI     = method{"set_ugi", throws{meta}}
	getCatalog = method{"get_catalog", throws{noSuchObject, meta}}

	getDatabases   = method{"get_databases", throws{meta}}
	getDatabase    = method{"get_database", throws{noSuchObject, meta}}
	createDatabase = method{"create_database", throws{alreadyExists, invalidObject, meta}}
	alterDatabase  = method{"alter_database", throws{meta, noSuchObject}}
	dropDatabase   = method{"drop_database", throws{noSuchObject, invalidOperation, meta}}

	getAllTables = method{"get_all_tables", throws{meta}}
	createTable  = method{"create_table", throws{alreadyExists, invalidObject, meta, noSuchObject}}
	alterTable   = method{"alter_table_with_environment_context", throws{invalidOperation, meta}}
	dropTable    = method{"drop_table", throws{noSuchObject, meta}}
	getFields    = method{"get_fields", throws{meta, noSuchObject, noSuchObject}}
	// Hive 4 has only the first two, and Hive before 2.3 only the others.
	getTableReq  = method{"get_table_req", throws{meta, noSuchObject}}
	getTablesReq = method{"get_table_objects_by_name_req", throws{meta, invalidOperation, noSuchObject}}
	getTable     = method{"get_table", throws{meta, noSuchObject}}
	getTables    = method{"get_table_objects_by_name", throws{meta, invalidOperation, noSuchObject}}

	getPartitionNames = method{"get_partition_names", throws{noSuchObject, meta}}
	getPartitions     = method{"get_partitions_by_names", throws{meta, noSuchObject}}
	getPartition      = method{"get_partition", throws{meta, noSuchObject}}
	addPartitions     = method{"add_partitions_req", throws{invalidObject, alreadyExists, meta}}
	dropPartition     = method{"drop_partition", throws{noSuchObject, meta}}

	requestLock = method{"lock", throws{ofTransaction, ofTransaction}}
	checkLock   = method{"check_lock", throws{ofTransaction, ofTransaction, noSuchLock}}
	heartbeat   = method{"heartbeat", throws{noSuchLock, ofTransaction, ofTransaction}}
	unlock      = method{"unlock", throws{noSuchLock, ofTransaction}}
	showLocks   = method{"show_locks", nil}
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

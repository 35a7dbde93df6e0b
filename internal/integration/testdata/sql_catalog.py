"""sql_catalog.py URI WAREHOUSE STEP...: runs each step through PyIceberg's SqlCatalog.

A step is create:TABLE, append:TABLE:ID, expire:TABLE or read:TABLE, which prints the table's ids.
"""
import sys
from datetime import datetime, timezone

import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog

uri, warehouse, *steps = sys.argv[1:]
catalog = SqlCatalog("default", uri=uri, warehouse="file://" + warehouse)
schema = pa.schema([("id", pa.int64())])
for step in steps:
    verb, name, *ids = step.split(":")
    if verb == "create":
        catalog.create_namespace_if_not_exists(name.rpartition(".")[0])
        catalog.create_table(name, schema)
    elif verb == "append":
        catalog.load_table(name).append(pa.table({"id": [int(i) for i in ids]}, schema))
    elif verb == "expire":
        catalog.load_table(name).maintenance.expire_snapshots().older_than(datetime.now(timezone.utc)).commit()
    else:
        print(sorted(catalog.load_table(name).scan().to_arrow()["id"].to_pylist()))

"""take_turn.py URI TABLE: changes and reads a table of a REST catalog with PyIceberg, for as long as it is given orders.

An order is a line of JSON, with a filter to "delete" by, rows to "append", both (an overwrite), or neither.
The answer is a line of JSON with the table's rows, and then the ids that each of the order's "filters" finds.
"""
import json
import sys

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog

catalog = RestCatalog("lake", uri=sys.argv[1])
for line in sys.stdin:
    order, table = json.loads(line), catalog.load_table(sys.argv[2])
    where, rows = order.get("delete"), order.get("append")
    if rows:
        schema = table.schema().as_arrow()
        rows = pa.Table.from_pylist([dict(zip(schema.names, row)) for row in rows], schema)
    if where and rows:
        table.overwrite(rows, where)
    elif where:
        table.delete(where)
    elif rows:
        table.append(rows)
    answers = [table.scan().to_arrow()] + [table.scan(f, selected_fields=("id",)).to_arrow() for f in order.get("filters", [])]
    print(json.dumps([[list(row.values()) for row in answer.to_pylist()] for answer in answers]), flush=True)

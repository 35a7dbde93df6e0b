"""changed_table.py URI: has PyIceberg write sales.pyiceberg through a REST catalog, and change its rows, schema and spec.

It prints each id that PyIceberg then reads, in brackets and in the order of their text.
"""
import random
import sys
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.types import LongType, StringType

random.seed(1)
columns = {
    "n": (pa.int32(), [0, 1, -1, 7, 2147483647]),
    "d": (pa.float64(), [0.0, 0.1, -2.5, 1e300, float("nan")]),
    "price": (pa.decimal128(9, 2), [Decimal("0.01"), Decimal("-0.01"), Decimal("12.50")]),
    "word": (pa.string(), ["", "a", "paid", "sixteen letters and then some more"]),
    "day": (pa.date32(), [date(1969, 12, 31), date(2024, 2, 29)]),
    "at": (pa.timestamp("us"), [datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(2024, 3, 1)]),
    "tags": (pa.list_(pa.string()), [[], ["a", None]]),
    "place": (pa.struct([("b", pa.int32()), ("c", pa.string())]), [{"b": 1, "c": "x"}, {"b": 2, "c": None}]),
}


def rows(first, count):
    values = {name: pa.array(random.choices(some + [None], k=count), kind) for name, (kind, some) in columns.items()}
    return pa.table({"id": pa.array(range(first, first + count), pa.int64()), **values})


table = RestCatalog("lake", uri=sys.argv[1]).create_table("sales.pyiceberg", rows(0, 0).schema)
table.append(rows(0, 40))
with table.update_spec() as spec:
    spec.add_identity("day")
table.append(rows(40, 40))
table.delete("id >= 30 and id < 50")
with table.update_schema() as schema:
    schema.update_column("n", LongType())
    schema.rename_column("word", "s")
    schema.add_column("added", StringType())
columns["n"] = (pa.int64(), [7, 5000000000])
columns["s"] = columns.pop("word")
columns["added"] = (pa.string(), ["new"])
table.append(rows(80, 20))
table.delete("id = 85")
print("\n".join(sorted(f"[{i}]" for i in table.scan().to_arrow()["id"].to_pylist())))

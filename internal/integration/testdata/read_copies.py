"""read_copies.py URI TABLE [COPY...]: has PyIceberg read tables of the namespace sales through a REST catalog.

Given no copy, it prints each id of the table, in brackets and in the order of their text. Otherwise each copy must have the table's rows,
each of its files must be in the partition that PyIceberg computes for its rows, and no filter may lose a row.
"""
import operator
import sys
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import expressions as ex
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.types import UUIDType

catalog = RestCatalog("lake", uri=sys.argv[1])
original = catalog.load_table("sales." + sys.argv[2]).scan().to_arrow().sort_by("id")
if len(sys.argv) == 3:
    print("\n".join(sorted(f"[{i}]" for i in original["id"].to_pylist())))
    sys.exit()


def plain(column):
    """Gives dates and times as Iceberg counts them, since Python's have no nanoseconds."""
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.int32() if pa.types.is_date(column.type) else pa.int64())
    return column.to_pylist()


def same(a, b):
    return a == b or a != a and b != b or isinstance(a, uuid.UUID) and a.bytes == b


columns = {name: plain(original[name]) for name in original.column_names}
tests = {ex.EqualTo: operator.eq, ex.LessThan: operator.lt, ex.GreaterThanOrEqual: operator.ge}


def filters(field):
    """Gives each filter of a column, with the ids of the rows that it keeps."""
    values = dict(zip(columns["id"], columns[field.name]))
    yield ex.IsNull(field.name), {i for i, v in values.items() if v is None}
    if nans := {i for i, v in values.items() if v != v}:
        yield ex.IsNaN(field.name), nans
    if "_ns" in str(field.field_type):  # PyIceberg has no such literal
        return
    for value in sorted({v for v in values.values() if v is not None and v == v and v not in (float("inf"), float("-inf"))})[:4]:
        for expression, test in tests.items():
            yield expression(field.name, value), {i for i, v in values.items() if v is not None and test(v, value)}


asked = pruned = 0
for name in sys.argv[3:]:
    table = catalog.load_table("sales." + name)
    rows = table.scan().to_arrow().sort_by("id")
    for column, values in columns.items():
        assert repr(plain(rows[column])) == repr(values), (name, column)

    ids = {}
    for task in table.scan().plan_files():
        ids[task.file.file_path] = set(pq.ParquetFile(task.file.file_path.removeprefix("file:")).read(["id"])["id"].to_pylist())
        for at, part in enumerate(table.spec().fields):
            source = table.schema().find_field(part.source_id)
            for i in ids[task.file.file_path]:
                want = part.transform.transform(source.field_type)(columns[source.name][columns["id"].index(i)])
                assert same(want, task.file.partition[at]), (name, part, want, task.file.partition[at])

    sources = {part.source_id for part in table.spec().fields}
    for field in table.schema().fields:
        if not field.field_type.is_primitive or sources and field.field_id not in sources:
            continue
        if isinstance(field.field_type, UUIDType) and name.endswith("identity"):
            continue  # PyIceberg 0.11.1 cannot compare such a partition's value, in Trino's tables either
        for where, want in filters(field):
            planned = set().union(*(ids[task.file.file_path] for task in table.scan(where).plan_files()))
            assert want <= planned, (name, where)
            asked, pruned = asked + 1, pruned + (len(planned) < len(rows))
            # PyArrow cannot compare UUIDs. It also loses NaNs within a file, as docs/datafiles.md says, so those are only planned.
            if not sources and not isinstance(field.field_type, UUIDType) and not isinstance(where, ex.IsNaN):
                assert set(table.scan(where, ("id",)).to_arrow()["id"].to_pylist()) == want, (name, where)

assert pruned > asked / 4, (asked, pruned)
print(f"{asked} filters agree, of which {pruned} passed over some file")

"""Upserts the rows of a Parquet file into a table of a SQL catalog, and prints the seconds that it took."""

import sys
import time

import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog

uri, name, source = sys.argv[1:]
table = SqlCatalog("default", uri=uri).load_table(name)
rows = pq.read_table(source)
began = time.perf_counter()
result = table.upsert(rows, join_cols=["id"])
took = time.perf_counter() - began
assert result.rows_updated == len(rows), result
print(took)

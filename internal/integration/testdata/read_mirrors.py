"""read_mirrors.py TABLE TARGET...: prints the table's ids as PyIceberg reads them from each target.

A target is the URI of a metastore, a SQL database or a REST server, or the warehouse of a hadoop catalog.
"""
import sys

from pyiceberg.catalog import load_catalog
from pyiceberg.table import StaticTable

name, *targets = sys.argv[1:]
for target in targets:
    if target.startswith("/"):  # PyIceberg has no hadoop catalog, but follows a folder's version hint
        table = StaticTable.from_metadata(target + "/" + name.replace(".", "/"))
    else:
        table = load_catalog("default", uri=target).load_table(name)
    print(sorted(table.scan().to_arrow()["id"].to_pylist()))

"""gateway.py URI WRITER READER S3 CATALOG...: uses each catalog through a gateway, given only two of its credentials."""
import sys

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import ForbiddenError

uri, writer, reader, s3 = sys.argv[1:5]
# These keys open nothing. They keep PyIceberg from looking for AWS if none are vended.
storage = {"s3.endpoint": s3, "s3.region": "us-east-1", "s3.access-key-id": "none", "s3.secret-access-key": "none"} if s3 else {}
schema = pa.schema([("id", pa.int64())])


def ids(catalog, name):
    return sorted(catalog.load_table(name).scan().to_arrow()["id"].to_pylist())


for name in sys.argv[5:]:
    writing, reading = (RestCatalog(name, uri=uri, warehouse=name, credential=c, scope="PRINCIPAL_ROLE:ALL", **storage) for c in (writer, reader))
    writing.load_table("sales.orders").append(pa.table({"id": [2]}, schema))
    writing.create_namespace("python")
    writing.create_table("python.draft", schema).append(pa.table({"id": [3]}, schema))
    writing.rename_table("python.draft", "python.made")
    with writing.create_table_transaction("python.staged", schema) as transaction:
        transaction.append(pa.table({"id": [4]}, schema))
    print(name, ids(reading, "sales.orders"), ids(writing, "python.made"), ids(writing, "python.staged"), reading.list_namespaces(), end=" ")
    writing.purge_table("python.staged")
    try:
        reading.load_table("sales.orders").append(pa.table({"id": [9]}, schema))
    except (ForbiddenError, OSError) as refusal:  # the gateway's, or the storage's
        print(type(refusal).__name__)

-- Two catalogs, whose files are made in the current folder.
CREATE CATALOG lake PROPERTIES (
  'type' = 'iceberg',
  'iceberg.catalog.type' = 'jdbc',
  'uri' = 'jdbc:sqlite:gateway-lake.db',
  'warehouse' = 'gateway-lake'
);

CREATE CATALOG archive PROPERTIES (
  'type' = 'iceberg',
  'iceberg.catalog.type' = 'hadoop',
  'warehouse' = 'gateway-archive'
);

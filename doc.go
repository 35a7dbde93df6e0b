// Package lakedial opens a lakehouse catalog from the property block that Apache Doris takes, and lets the
// same Go code read and commit to any of them. This package is only an overview.
//
//   - [github.com/lakedial/lakedial/catalog] has Open, the Catalog interface, OpenTable and Transact. Start there.
//   - [github.com/lakedial/lakedial/rest], [github.com/lakedial/lakedial/hms], [github.com/lakedial/lakedial/glue],
//     [github.com/lakedial/lakedial/s3tables], [github.com/lakedial/lakedial/dlf], [github.com/lakedial/lakedial/jdbc] and
//     [github.com/lakedial/lakedial/hadoop] are drivers. Importing one links it.
//   - [github.com/lakedial/lakedial/rest/paimon] and [github.com/lakedial/lakedial/rest/unity] are drivers that only read.
//   - [github.com/lakedial/lakedial/catalog/ingest] appends batches that land exactly once.
//   - [github.com/lakedial/lakedial/catalog/federation] holds many named catalogs in one process.
//   - [github.com/lakedial/lakedial/catalog/mirror] keeps other catalogs pointing at the same tables, and moves tables between catalogs.
//   - [github.com/lakedial/lakedial/rest/server] serves one catalog, or many, over the Iceberg REST protocol.
//   - [github.com/lakedial/lakedial/storage] reaches files. The packages inside it link S3 and its kin, HDFS, GCS and Azure.
//   - [github.com/lakedial/lakedial/catalog/lake] is a table of any format at one version: its rows and its description.
//   - [github.com/lakedial/lakedial/catalog/driver] adds a backend from outside, and
//     [github.com/lakedial/lakedial/catalog/drivertest] checks it.
//   - [github.com/lakedial/lakedial/catalog/all] links every driver and store.
//
// Tables and schemas are those of Apache Iceberg's Go library.
package lakedial

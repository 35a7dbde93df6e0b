// Package bench measures lakedial beside iceberg-go's own catalogs, in one run and on the same files.
package bench

// Package promises holds the library to what it has released: its Go API, its property keys and its server's routes.
// It has only tests. They refuse a break that has no upgrade step in CHANGELOG.md, and ask for any other change to be recorded:
//
//	go test ./promises -record
package promises

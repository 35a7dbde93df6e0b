// Package promises holds the library to what it has released: its Go API, its property keys and its server's routes.
// It has only tests. They refuse a break, and ask for an addition to be recorded:
//
//	go test ./promises -record
package promises

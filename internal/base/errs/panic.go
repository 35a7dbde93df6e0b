package errs

import "fmt"

// RefuseOnPanic is deferred to keep a damaged document, such as one with a null where a schema belongs, from ending the program.
func RefuseOnPanic(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("malformed document: %v", r)
	}
}

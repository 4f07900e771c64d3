// Package goroottest runs the programs that test Go's own compiler, in $GOROOT/test, as kernels. Each checks
// itself: it must end without a panic, and print what its .out file has, or nothing.
//
//	make test-goroot                                             # all of them, with a tally of refusals
//	go test ./internal/test/goroottest -v -programs 'ken/str.*'  # some, each with its outcome
package goroottest

// Package sys hides the operating system: reserved and executable memory, and calls into machine code. It needs no C library.
// Its functions exist in every build. Where Native is false, those that would start something fail with ErrUnsupported.
package sys

import (
	"errors"
	"fmt"
	"runtime"
)

// ErrUnsupported tells why a build is not Native. It matches errors.ErrUnsupported.
var ErrUnsupported error = &UnusableError{Cause: fmt.Errorf(
	"%s/%s has no back end: that takes Linux or macOS on amd64 or arm64, or Windows on amd64", runtime.GOOS, runtime.GOARCH)}

// UnusableError tells that this process can run no machine code at all. It matches errors.ErrUnsupported.
type UnusableError struct{ Cause error }

func (e *UnusableError) Error() string   { return e.Cause.Error() }
func (e *UnusableError) Unwrap() []error { return []error{e.Cause, errors.ErrUnsupported} }

// forbidden explains the failure of a call that asks for executable memory, and names what may be behind it.
func forbidden(call string, err error, suspects string) error {
	return &UnusableError{fmt.Errorf("this process may not make memory executable (%s: %w); look for %s", call, err, suspects)}
}

// Entry holds the arguments of a function of package abi's kind. One goroutine may use it at a time.
//
// On every system the function has the convention of C on Linux, but it must use no red zone, and on arm64 neither x18 nor x28.
type Entry struct {
	Frame, Worker uintptr
	// ClobbersG lets a function use x28 all the same, which on Linux can take two system calls.
	ClobbersG bool

	function uintptr
	stack    *stack // that of the latest call, or nil for the thread's own
	keeps    bool   // the stack is no other Entry's
	once     bool   // it is not worth a stack to keep
}

// LLVMVariable names the environment variable that holds the path of libLLVM, or "off".
const LLVMVariable = "KILN_LLVM"

package main

import (
	"runtime"

	"github.com/kiln/kiln/internal/sys/clib"
)

// bind returns a call of a library's function, which only this goroutine may make.
func bind(path, name string, arguments []uintptr) (func() error, error) {
	runtime.LockOSThread() // OpenMP keeps a team for each thread that calls it
	library, err := clib.Open(path)
	if err != nil {
		return nil, err
	}
	function, err := library.Symbol(name)
	return func() error { clib.Call(function, arguments...); return nil }, err
}

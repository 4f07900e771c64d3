//go:build !linux

package main

import "errors"

var errNotLinux = errors.New("this benchmark needs Linux")

func bind(string, string, []uintptr) (func() error, error) { return nil, errNotLinux }

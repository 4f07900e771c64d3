// Package compilerdigest tells one version of the compiler from every other,
// by a digest of all the source that decides what machine code comes out.
// It is part of every cache key.
package compilerdigest

//go:generate go test -count=1 -run=TestValueIsCurrent . -update

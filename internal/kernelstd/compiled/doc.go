// Package compiled tests that every function of num, vec, math and math/bits gives the same bits in a
// compiled kernel as its source does as ordinary Go.
package compiled

//go:generate go tool kiln gen

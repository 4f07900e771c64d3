// Package derivatives times four of the benchmark kernels, written over fields, a heat equation and a matrix product, with and without derivatives.
//
//	go test ./bench/derivatives -bench .
package derivatives

//go:generate go tool kiln gen

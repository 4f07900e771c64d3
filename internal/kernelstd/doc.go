// Package kernelstd groups the maths that kiln supplies to kernels as source: the stand-ins for math and
// math/bits, the algorithms that they share with package num, and the registry of all that source.
package kernelstd

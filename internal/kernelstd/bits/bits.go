// Package bits is what a kernel's import of math/bits resolves to: the same API and the same results,
// written in the kernel language without tables.
package bits

import "github.com/kiln/kiln/internal/kernelstd/machine"

// UintSize is the size of a uint in bits.
const UintSize = 32 << (^uint(0) >> 63)

// OnesCount counts the set bits of x.
func OnesCount(x uint) int { return machine.OnesCount(x) }

// OnesCount8 counts the set bits of x.
func OnesCount8(x uint8) int { return machine.OnesCount8(x) }

// OnesCount16 counts the set bits of x.
func OnesCount16(x uint16) int { return machine.OnesCount16(x) }

// OnesCount32 counts the set bits of x.
func OnesCount32(x uint32) int { return machine.OnesCount32(x) }

// OnesCount64 counts the set bits of x.
func OnesCount64(x uint64) int { return machine.OnesCount64(x) }

// LeadingZeros counts the zeros above x's highest set bit.
func LeadingZeros(x uint) int { return machine.LeadingZeros(x) }

// LeadingZeros8 counts the zeros above x's highest set bit.
func LeadingZeros8(x uint8) int { return machine.LeadingZeros8(x) }

// LeadingZeros16 counts the zeros above x's highest set bit.
func LeadingZeros16(x uint16) int { return machine.LeadingZeros16(x) }

// LeadingZeros32 counts the zeros above x's highest set bit.
func LeadingZeros32(x uint32) int { return machine.LeadingZeros32(x) }

// LeadingZeros64 counts the zeros above x's highest set bit.
func LeadingZeros64(x uint64) int { return machine.LeadingZeros64(x) }

// TrailingZeros counts the zeros below x's lowest set bit.
func TrailingZeros(x uint) int { return machine.TrailingZeros(x) }

// TrailingZeros8 counts the zeros below x's lowest set bit.
func TrailingZeros8(x uint8) int { return machine.TrailingZeros8(x) }

// TrailingZeros16 counts the zeros below x's lowest set bit.
func TrailingZeros16(x uint16) int { return machine.TrailingZeros16(x) }

// TrailingZeros32 counts the zeros below x's lowest set bit.
func TrailingZeros32(x uint32) int { return machine.TrailingZeros32(x) }

// TrailingZeros64 counts the zeros below x's lowest set bit.
func TrailingZeros64(x uint64) int { return machine.TrailingZeros64(x) }

// Len is the number of bits that x needs.
func Len(x uint) int { return UintSize - machine.LeadingZeros(x) }

// Len8 is the number of bits that x needs.
func Len8(x uint8) int { return 8 - machine.LeadingZeros8(x) }

// Len16 is the number of bits that x needs.
func Len16(x uint16) int { return 16 - machine.LeadingZeros16(x) }

// Len32 is the number of bits that x needs.
func Len32(x uint32) int { return 32 - machine.LeadingZeros32(x) }

// Len64 is the number of bits that x needs.
func Len64(x uint64) int { return 64 - machine.LeadingZeros64(x) }

// RotateLeft rotates x left by k bits, or right if k is negative.
func RotateLeft(x uint, k int) uint {
	return x<<(uint(k)&(UintSize-1)) | x>>(uint(-k)&(UintSize-1))
}

// RotateLeft8 rotates x left by k bits, or right if k is negative.
func RotateLeft8(x uint8, k int) uint8 {
	return x<<(uint8(k)&7) | x>>(uint8(-k)&7)
}

// RotateLeft16 rotates x left by k bits, or right if k is negative.
func RotateLeft16(x uint16, k int) uint16 {
	return x<<(uint16(k)&15) | x>>(uint16(-k)&15)
}

// RotateLeft32 rotates x left by k bits, or right if k is negative.
func RotateLeft32(x uint32, k int) uint32 {
	return x<<(uint32(k)&31) | x>>(uint32(-k)&31)
}

// RotateLeft64 rotates x left by k bits, or right if k is negative.
func RotateLeft64(x uint64, k int) uint64 {
	return x<<(uint64(k)&63) | x>>(uint64(-k)&63)
}

// Reverse mirrors the bits of x.
func Reverse(x uint) uint { return uint(Reverse64(uint64(x)) >> (64 - UintSize)) }

// Reverse8 mirrors the bits of x.
func Reverse8(x uint8) uint8 {
	x = x&0x55<<1 | x>>1&0x55
	x = x&0x33<<2 | x>>2&0x33
	x = x&0x0f<<4 | x>>4&0x0f
	return x
}

// Reverse16 mirrors the bits of x.
func Reverse16(x uint16) uint16 {
	x = x&0x5555<<1 | x>>1&0x5555
	x = x&0x3333<<2 | x>>2&0x3333
	x = x&0x0f0f<<4 | x>>4&0x0f0f
	return ReverseBytes16(x)
}

// Reverse32 mirrors the bits of x.
func Reverse32(x uint32) uint32 {
	x = x&0x55555555<<1 | x>>1&0x55555555
	x = x&0x33333333<<2 | x>>2&0x33333333
	x = x&0x0f0f0f0f<<4 | x>>4&0x0f0f0f0f
	return ReverseBytes32(x)
}

// Reverse64 mirrors the bits of x.
func Reverse64(x uint64) uint64 {
	x = x&0x5555555555555555<<1 | x>>1&0x5555555555555555
	x = x&0x3333333333333333<<2 | x>>2&0x3333333333333333
	x = x&0x0f0f0f0f0f0f0f0f<<4 | x>>4&0x0f0f0f0f0f0f0f0f
	return ReverseBytes64(x)
}

// ReverseBytes mirrors the bytes of x.
func ReverseBytes(x uint) uint { return uint(ReverseBytes64(uint64(x)) >> (64 - UintSize)) }

// ReverseBytes16 mirrors the bytes of x.
func ReverseBytes16(x uint16) uint16 { return x<<8 | x>>8 }

// ReverseBytes32 mirrors the bytes of x.
func ReverseBytes32(x uint32) uint32 {
	x = x&0x00ff00ff<<8 | x>>8&0x00ff00ff
	return x<<16 | x>>16
}

// ReverseBytes64 mirrors the bytes of x.
func ReverseBytes64(x uint64) uint64 {
	x = x&0x00ff00ff00ff00ff<<8 | x>>8&0x00ff00ff00ff00ff
	x = x&0x0000ffff0000ffff<<16 | x>>16&0x0000ffff0000ffff
	return x<<32 | x>>32
}

package driver

import "unsafe"

// Text returns a string in guarded memory, of some letters.
func Text(in *Input, n int, letters string) string {
	bytes := Zeros[byte](in, n)
	for i := range bytes {
		bytes[i] = letters[in.random.IntN(len(letters))]
	}
	return unsafe.String(unsafe.SliceData(bytes), n)
}

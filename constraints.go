package kiln

// Integer is any integer type.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

// Float is any floating-point type.
type Float interface {
	~float32 | ~float64
}

// Number is any integer or floating-point type.
type Number interface {
	Integer | Float
}

// Word is any number of 32 or 64 bits, which atomics can update.
type Word interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~uintptr | ~float32 | ~float64
}

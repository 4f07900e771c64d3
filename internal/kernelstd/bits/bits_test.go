package bits

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"testing"
)

// call returns what f returns for the arguments, each cut to its parameter's width, or what it panics with.
func call(f reflect.Value, arguments [3]uint64) (outcome string) {
	defer func() {
		if r := recover(); r != nil {
			outcome = fmt.Sprint(r)
		}
	}()
	var in []reflect.Value
	for i := range f.Type().NumIn() {
		in = append(in, reflect.ValueOf(arguments[i]).Convert(f.Type().In(i)))
	}
	for _, out := range f.Call(in) {
		outcome += fmt.Sprint(out, " ")
	}
	return outcome
}

// word draws from values with long runs of equal bits, where carries and quotient corrections happen.
func word(random *rand.Rand) uint64 {
	half := func() uint64 {
		return []uint64{0, 1, 1 << 31, 1<<31 - 1, 1<<32 - 1, 1<<32 - 2, uint64(random.Uint32()), uint64(random.Uint32())}[random.IntN(8)]
	}
	return (half()<<32 | half()) >> (random.IntN(2) * random.IntN(64))
}

func TestFunctionsEqualGos(t *testing.T) {
	for _, f := range []struct {
		name      string
		ours, gos any
	}{
		{"Add", Add, bits.Add},
		{"Add32", Add32, bits.Add32},
		{"Add64", Add64, bits.Add64},
		{"Div", Div, bits.Div},
		{"Div32", Div32, bits.Div32},
		{"Div64", Div64, bits.Div64},
		{"LeadingZeros", LeadingZeros, bits.LeadingZeros},
		{"LeadingZeros16", LeadingZeros16, bits.LeadingZeros16},
		{"LeadingZeros32", LeadingZeros32, bits.LeadingZeros32},
		{"LeadingZeros64", LeadingZeros64, bits.LeadingZeros64},
		{"LeadingZeros8", LeadingZeros8, bits.LeadingZeros8},
		{"Len", Len, bits.Len},
		{"Len16", Len16, bits.Len16},
		{"Len32", Len32, bits.Len32},
		{"Len64", Len64, bits.Len64},
		{"Len8", Len8, bits.Len8},
		{"Mul", Mul, bits.Mul},
		{"Mul32", Mul32, bits.Mul32},
		{"Mul64", Mul64, bits.Mul64},
		{"OnesCount", OnesCount, bits.OnesCount},
		{"OnesCount16", OnesCount16, bits.OnesCount16},
		{"OnesCount32", OnesCount32, bits.OnesCount32},
		{"OnesCount64", OnesCount64, bits.OnesCount64},
		{"OnesCount8", OnesCount8, bits.OnesCount8},
		{"Rem", Rem, bits.Rem},
		{"Rem32", Rem32, bits.Rem32},
		{"Rem64", Rem64, bits.Rem64},
		{"Reverse", Reverse, bits.Reverse},
		{"Reverse16", Reverse16, bits.Reverse16},
		{"Reverse32", Reverse32, bits.Reverse32},
		{"Reverse64", Reverse64, bits.Reverse64},
		{"Reverse8", Reverse8, bits.Reverse8},
		{"ReverseBytes", ReverseBytes, bits.ReverseBytes},
		{"ReverseBytes16", ReverseBytes16, bits.ReverseBytes16},
		{"ReverseBytes32", ReverseBytes32, bits.ReverseBytes32},
		{"ReverseBytes64", ReverseBytes64, bits.ReverseBytes64},
		{"RotateLeft", RotateLeft, bits.RotateLeft},
		{"RotateLeft16", RotateLeft16, bits.RotateLeft16},
		{"RotateLeft32", RotateLeft32, bits.RotateLeft32},
		{"RotateLeft64", RotateLeft64, bits.RotateLeft64},
		{"RotateLeft8", RotateLeft8, bits.RotateLeft8},
		{"Sub", Sub, bits.Sub},
		{"Sub32", Sub32, bits.Sub32},
		{"Sub64", Sub64, bits.Sub64},
		{"TrailingZeros", TrailingZeros, bits.TrailingZeros},
		{"TrailingZeros16", TrailingZeros16, bits.TrailingZeros16},
		{"TrailingZeros32", TrailingZeros32, bits.TrailingZeros32},
		{"TrailingZeros64", TrailingZeros64, bits.TrailingZeros64},
		{"TrailingZeros8", TrailingZeros8, bits.TrailingZeros8},
	} {
		random := rand.New(rand.NewPCG(7, 8))
		for range 5000 {
			arguments := [3]uint64{word(random), word(random), word(random)}
			if kind := f.name[:3]; kind == "Add" || kind == "Sub" {
				arguments[2] &= 1
			}
			if got, want := call(reflect.ValueOf(f.ours), arguments), call(reflect.ValueOf(f.gos), arguments); got != want {
				t.Fatalf("%s%#x = %s, want %s", f.name, arguments, got, want)
			}
		}
	}
}

func TestDiv64NearOverflow(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 500_000 {
		y, lo := max(word(random), 1), word(random)
		hi := y - 1 - word(random)%y
		quo, rem := Div64(hi, lo, y)
		if wantQuo, wantRem := bits.Div64(hi, lo, y); quo != wantQuo || rem != wantRem {
			t.Fatalf("Div64(%#x, %#x, %#x) = %#x, %#x, want %#x, %#x", hi, lo, y, quo, rem, wantQuo, wantRem)
		}
	}
}

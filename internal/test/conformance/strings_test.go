package conformance

import (
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"strings"
	"testing"
	"unsafe"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/vec"
)

// guardedText returns a string in guarded memory, of pieces that are drawn at random.
func guardedText(d *data, n int, pieces ...string) string {
	bytes := zeros[byte](d, n)
	for done := 0; done < n; {
		done += copy(bytes[done:], pieces[d.random.IntN(len(pieces))])
	}
	return unsafe.String(unsafe.SliceData(bytes), n)
}

type labelled struct {
	id    int8
	names [2]string
}

type colourName string

var separators = []string{"", "a", "ab", "abab", "abababababababababab"}

//kiln:kernel
func judgeWords(words []string, entries []labelled, key colourName, raw []byte, out []uint32) {
	kiln.For(len(out), func(i int) {
		w, next := words[i], words[(i+1)%len(words)]
		var bits uint32
		for _, holds := range [...]bool{
			w == next, w < next, w >= string(key), w != separators[i%5], string(raw[i:]) == w, entries[i] == entries[i/2],
			len(w) > 0 && w[len(w)-1] == "ab"[i&1], min(w, next, "ab") == w, max(w, next)[:min(len(w), 1)] == "b",
		} {
			if bits <<= 1; holds {
				bits++
			}
		}
		switch w {
		case "", "b":
			bits += 1 << 10
		case "aba", "abababababababababab":
			bits += 2 << 10
		}
		switch string(raw[i:min(i+2, len(raw))]) {
		case "ab":
			bits += 4 << 10
		}
		for k, c := range []byte(w) {
			bits += uint32(k*int(c)) << 13
		}
		out[i] = bits
	})
}

//kiln:kernel
func decodeRunes(s string, at []rune, copied []byte) (count int) {
	for i, r := range s {
		at[i] = r
		count++
	}
	return count + copy(copied, s[len(s)/2:]) + copy(copied, "é")
}

//kiln:kernel
func remakeText(s string, codes []int64, sums []uint32) {
	kiln.For(len(sums), func(i int) {
		runes := []rune(s[i:min(i+9, len(s))])
		bytes := append([]byte(string(append(runes, rune(codes[i])))), s[i:i+1]...)
		before := string(bytes)
		bytes[0]++
		for k := range i % 3 {
			before += string(rune(codes[i])+rune(k)) + "-"
		}
		for _, c := range []byte(before + string(bytes)) {
			sums[i] = sums[i]*31 + uint32(c)
		}
	})
}

//kiln:kernel
func searchText(s, p string) (overlapping, apart, pairs, parallel int) {
	for i := 0; i+len(p) <= len(s); i++ {
		if s[i:i+len(p)] == p {
			overlapping++
		}
	}
	for i := 0; i <= len(s)-3; {
		if s[i:i+3] == "bab" {
			apart, i = apart+i, i+3
		} else {
			i++
		}
	}
	for i := 0; i+2 <= len(s); i++ {
		if s[i:i+2] == "ba" {
			pairs++
		}
	}
	kiln.For(len(s)-len(p)+1, func(i int) {
		if s[i:i+len(p)] == p {
			kiln.AtomicAdd(&parallel, i)
		}
	})
	return overlapping, apart, pairs, parallel
}

//kiln:kernel
func searchPastEnd(s, p string) int {
	for i := range len(s) {
		if s[i:i+len(p)] == p { // fault: string
			return i
		}
	}
	return -1
}

var (
	haystack = []string{strings.Repeat("a", 37), "aaa", "a", "b", "bab"}
	patterns = map[string]string{"empty": "", "byte": "b", "short": "abab", "near misses": strings.Repeat("a", 150) + "babaa"}
)

func TestStrings(t *testing.T) {
	t.Parallel()
	compare(t, "comparisons", judgeWords, judgeWordsOn, func(d *data) args {
		whole := guardedText(d, d.n, "ab", "ab", "ab", "ab", "ab", "ab", "a", "\xff")
		words, entries := make([]string, d.n), make([]labelled, d.n)
		for i := range words {
			words[i] = whole[i:min(d.n, i+[]int{0, 1, 2, 3, 3, 20, 20, 90}[d.random.IntN(8)])]
			entries[i] = labelled{int8(i / 5 & 1), [2]string{separators[d.random.IntN(2)], words[i][:min(1, len(words[i]))]}}
		}
		return args{words, entries, colourName("abab"), indexed(d, d.n, func(i int) byte { return whole[i] }), zeros[uint32](d, d.n)}
	}, short)
	compare(t, "runes", decodeRunes, decodeRunesOn, func(d *data) args {
		s := guardedText(d, d.n, "a", "\x7f", "\u0080", "\u07ff", "\u0800", "\ud7ff", "\ue000", "\uffff", "\U00010000", "\U0010ffff", "\x80", "\xbf", "\xc2", "\xe1\x80",
			"\xc0\x80", "\xc1\xbf", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xed\xbf\xbf", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "\xf8\x90\x80\x80", "\xff")
		return args{s, zeros[rune](d, d.n), zeros[byte](d, d.n/3)}
	}, short)
	compare(t, "new strings", remakeText, remakeTextOn, func(d *data) args {
		edges := []int64{-1, 0, 0x7E, 0x7FE, 0xD7FF, 0xDFFF, 0xFFFE, 0x10FFFF, 1 << 31}
		return args{guardedText(d, d.n, "a", "é", "€", "\U0001F600", "\xff"), indexed(d, d.n, func(i int) int64 { return edges[i%len(edges)] + int64(i/9%3) }), zeros[uint32](d, d.n)}
	}, at(0, 1, 33, 129))
	for name, p := range patterns {
		compare(t, "search for "+name, searchText, searchTextOn, func(d *data) args {
			return args{guardedText(d, d.n, haystack...), guardedText(d, len(p), p+".")}
		}, short)
	}
	compare(t, "found before the fault", searchPastEnd, searchPastEndOn, func(d *data) args {
		return args{guardedText(d, d.n, strings.Repeat("a", d.n-3)+"xyz"), "xyz"}
	}, at(3, 18, 19, 66, 67, 1003))
	compare(t, "past the end", searchPastEnd, searchPastEndOn, func(d *data) args {
		return args{guardedText(d, d.n, "a"), "xyz"}
	}, at(1, 18, 66, 1003), faultsAt("string"))
}

var errTooSteep = errors.New("too steep")

func reason(n int) error {
	if n%2 == 0 {
		return errTooSteep
	}
	return errors.New("odd")
}

// complain has a case for each way to word a panic.
//
//kiln:kernel
func complain(kind int, x []float32, n int, name string, p vec.Vec2[float32]) {
	counted := func() int { n++; return n }
	kiln.For(len(x), func(i int) {
		if x[i] < 0 {
			panic(fmt.Sprintf("x[%d] = %6.2f, %d%% of %#x", i, x[i], n, uint8(n))) // fault: message 0
		}
	})
	switch kind {
	case 1:
		panic(fmt.Errorf("%d after %v: %w", n, counted(), errTooSteep)) // fault: message 1
	case 2:
		panic(errors.New("no " + name + "!")) // fault: message 2
	case 3:
		panic(fmt.Sprint("at", n, n > 0, name[:1], -n, 'x', nil)) // fault: message 3
	case 4:
		log.Panicf("%+v %[1]v %t", vec.V2(1, p.Y), true) // fault: message 4
	case 5:
		panic(errTooSteep) // fault: message 5
	case 6:
		panic(complex(float64(p.X), math.Pi)) // fault: message 6
	case 7:
		panic(fmt.Sprintln(n, x[n])) // fault: message 7
	case 8:
		message := fmt.Sprintf("%q %*d %c", name, 4, int8(n), 'a'+rune(n))
		panic(message) // fault: message 8
	case 9:
		panic(n) // fault: message 9
	case 10:
		panic(reason(len(x))) // fault: message 10
	case 11:
		panic(reason(n)) // fault: message 11
	case 12:
		var cause any = name
		if n > 0 {
			cause = p.X
		}
		panic(cause) // fault: message 12
	}
}

func TestPanicsWithValues(t *testing.T) {
	t.Parallel()
	log.SetOutput(io.Discard)
	for kind := range 13 {
		compare(t, fmt.Sprint(kind), complain, complainOn, func(d *data) args {
			return args{kind, indexed(d, d.n, func(i int) float32 { return float32(i+kind) - 0.25 }), 21, "gödel", vec.V2[float32](1.5, -2)}
		}, at(20), faultsAt(fmt.Sprint("message ", kind)))
	}
}

//kiln:kernel
func alongAxes(v []vec.Vec3[float32], axes []int8, fixed int) {
	kiln.For(len(v), func(i int) {
		axis := int(axes[i])
		v[i] = v[i].With(axis, v[i].At(fixed)-v[i].At(2)).With(fixed, v[i].At(axis)) // fault: axis
	})
}

func TestVectorsByAxis(t *testing.T) {
	t.Parallel()
	along := func(fixed int) func(*data) args {
		return func(d *data) args {
			v := indexed(d, d.n, func(i int) vec.Vec3[float32] { return vec.V3(float32(i), 0.5, float32(-3*i)) })
			return args{v, integers[int8](d, d.n, 0, 3), fixed}
		}
	}
	compare(t, "in range", alongAxes, alongAxesOn, along(1), short)
	compare(t, "out of range", alongAxes, alongAxesOn, along(3), at(9), faultsAt("axis"))
}

package conformance

import (
	"embed"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln"
)

//go:embed *_test.go
var faultSources embed.FS

// checkFault checks that err names the kernel, and the line that is marked with the fault's name.
func checkFault(err error, kernel, fault string) error {
	e, _ := errors.AsType[*kiln.KernelError](err)
	source, _ := faultSources.ReadFile(e.File)
	line := 1 + slices.IndexFunc(strings.Split(string(source), "\n"), func(text string) bool {
		return strings.HasSuffix(text, "// fault: "+fault)
	})
	place := fmt.Sprintf("%s:%d:", e.File, line)
	if text := err.Error(); line == 0 || !strings.Contains(text, kernel) || !strings.Contains(text, place) {
		return fmt.Errorf("the error is %q, want it to name %s and the line of the fault %q", text, kernel, fault)
	}
	return nil
}

// provoked names the cases of provoke, in order.
var provoked = []string{
	"index", "negative index", "unsigned index", "narrow index", "store", "array", "wrapping address",
	"high bound", "negative high bound", "crossed bounds", "negative low bound", "array bound",
	"max bound", "crossed max", "crossed of three", "to array", "to array pointer",
	"division", "remainder", "shift", "nil load", "nil store", "nil member", "nil array", "atomic",
	"panic", "unused load", "unused division", "first of two", "inner loop", "wide division", "generic range",
}

// provoke faults if bad is one, and not if it is zero. The slice x has length 4 and capacity 6.
func provoke(kind, bad int, x []int32, own *[4]int32, cell *counter) int32 {
	switch kind {
	case 0:
		return x[3+bad] // fault: index
	case 1:
		return x[-bad] // fault: negative index
	case 2:
		return x[uint64(-bad)] // fault: unsigned index
	case 3:
		return x[int8(bad*128)] // fault: narrow index
	case 4:
		own[:2][bad*2] = 1 // fault: store
	case 5:
		local := *own
		return local[bad*9] // fault: array
	case 6:
		return x[bad<<62+bad<<32] // fault: wrapping address
	case 7:
		return x[:6+bad][0] // fault: high bound
	case 8:
		return x[:1-2*bad][0] // fault: negative high bound
	case 9:
		return x[bad*5:][0] // fault: crossed bounds
	case 10:
		return x[-bad:][0] // fault: negative low bound
	case 11:
		return own[:4+bad][0] // fault: array bound
	case 12:
		return x[: 1 : 6+bad][0] // fault: max bound
	case 13:
		return x[: 2+bad : 2][0] // fault: crossed max
	case 14:
		return x[bad*3 : 2 : 4][0] // fault: crossed of three
	case 15:
		return [4]int32(x[bad:])[0] // fault: to array
	case 16:
		return (*[4]int32)(x[bad:])[0] // fault: to array pointer
	case 17:
		return x[0] / int32(1-bad) // fault: division
	case 18:
		return int32(uint8(x[0]) % uint8(255+bad)) // fault: remainder
	case 19:
		return x[0] << -bad // fault: shift
	}
	return provokeMore(kind, bad, x, own, cell)
}

func provokeMore(kind, bad int, x []int32, own *[4]int32, cell *counter) int32 {
	word := &own[1]
	if bad == 1 {
		word, own, cell = nil, nil, nil
	}
	switch kind {
	case 20:
		return *word // fault: nil load
	case 21:
		*word = 1 // fault: nil store
	case 22:
		return cell.sum // fault: nil member
	case 23:
		return own[2] // fault: nil array
	case 24:
		kiln.AtomicAdd(&x[3+bad], 0) // fault: atomic
	case 25:
		if bad == 1 {
			panic(`100% "bad" \ %s é`) // fault: panic
		}
	case 26:
		_ = x[4*bad] // fault: unused load
	case 27:
		_ = 1 / (1 - bad) // fault: unused division
	case 28:
		first := x[7*bad] // fault: first of two
		return first / x[8*bad]
	case 29:
		sum := int32(0)
		for k := range 3 + 4*bad {
			sum += x[k] // fault: inner loop
		}
		return sum
	case 30:
		quotient, _ := bits.Div64(0, 9, uint64(1-bad)) // fault: wide division
		return int32(quotient)
	case 31:
		return countOf(own)
	}
	return 0
}

// countOf evaluates its operand, as the length of a type parameter is not a constant.
func countOf[A ~[4]int32](p *A) (n int32) {
	for range *p { // fault: generic range
		n++
	}
	return n
}

//kiln:kernel
func faultInFor(kind, victim int, x []int32, own [][4]int32, cell *counter) {
	kiln.For(len(own), func(i int) {
		own[i][0] = provoke(kind, bit[int](i == victim), x, &own[i], cell)
	})
}

//kiln:kernel
func faultInSerialCode(kind, bad int, x []int32, own [][4]int32, cell *counter) {
	own[0][0] = provoke(kind, bad, x, &own[0], cell)
}

func TestFaults(t *testing.T) {
	t.Parallel()
	build := func(kind int, victim func(n int) int) func(*data) args {
		return func(d *data) args {
			return args{kind, victim(d.n), integers[int32](d, 6, 1, 9)[:4], zeros[[4]int32](d, d.n), &counter{1, 2}}
		}
	}
	for kind, name := range provoked {
		somewhere := build(kind, func(n int) int { return n * (n % 5) / 5 })
		compare(t, name, faultInFor, faultInForOn, somewhere, faultsAt(name), at(1, 4, 9, 65, 128, 20_003))
		compare(t, name+" in serial code", faultInSerialCode, faultInSerialCodeOn, build(kind, func(int) int { return 1 }), faultsAt(name), at(1))
		// The same Programs and the same code go on working.
		compare(t, name+" avoided", faultInFor, faultInForOn, build(kind, func(n int) int { return n }), at(9, 20_003))
	}
}

//kiln:kernel
func offByOne(x, out []int32, shift int) {
	kiln.For(len(out), func(i int) {
		out[i] = x[i+shift] // fault: shifted
	})
}

//kiln:kernel
func shortOutput(out []uint8, rows, columns int) (done int) {
	for range 2 {
		kiln.For2(rows, columns, func(y, x int) {
			out[y*columns+x] = 1 // fault: short output
		})
		done++
	}
	return done
}

//kiln:kernel
func overflowingIndex(x, out []int32, stride int) {
	kiln.For(len(out), func(i int) {
		out[i] = x[i*stride] // fault: overflowing
	})
}

//kiln:kernel
func uniformFault(x, out []int32) {
	kiln.For(len(out), func(i int) {
		if out[i] == 1 {
			out[i] = x[2] // fault: uniform
		}
	})
}

// TestFaultsInDenseLoops aims at checks that a compiler moves out of a loop or proves for part of its range.
func TestFaultsInDenseLoops(t *testing.T) {
	t.Parallel()
	nonEmpty := at(append(slices.Clone(shortLengths[1:]), threadedLength)...)
	for name, shift := range map[string]int{"past the end": 1, "before the start": -1} {
		compare(t, name, offByOne, offByOneOn, func(d *data) args {
			return args{noise[int32](d, d.n), zeros[int32](d, d.n), shift}
		}, faultsAt("shifted"), nonEmpty)
	}
	compare(t, "short output", shortOutput, shortOutputOn, func(d *data) args {
		rows, columns := d.grid()
		return args{zeros[uint8](d, rows*columns-1), rows, columns}
	}, faultsAt("short output"), nonEmpty)
	// The first and the last index are zero, and only the one between them is out of range.
	compare(t, "overflowing index", overflowingIndex, overflowingIndexOn, func(d *data) args {
		return args{noise[int32](d, 8), zeros[int32](d, 3), -1 << 63}
	}, faultsAt("overflowing"), at(0))
	compare(t, "uniform index", uniformFault, uniformFaultOn, func(d *data) args {
		out := zeros[int32](d, d.n)
		out[d.n*2/3] = 1
		return args{noise[int32](d, 2), out}
	}, faultsAt("uniform"), nonEmpty)
}

//kiln:kernel
func shiftedCells(f *kiln.Field2[int32], di, dj int) {
	f.For(func(i, j int) { // fault: nil field
		if i == 1 && j == 4 {
			f.Set(i+di, j+dj, 1) // fault: field index
		}
	})
}

func TestFieldFaults(t *testing.T) {
	t.Parallel()
	// All but the last of these stay within the field's memory.
	shifts := [][2]int{{0, 5}, {0, -5}, {1, -5}, {2, 0}}
	compare(t, "index", shiftedCells, shiftedCellsOn, func(d *data) args {
		return args{kiln.Wrap2(zeros[int32](d, 27), 3, 9), shifts[d.n][0], shifts[d.n][1]}
	}, faultsAt("field index"), at(upTo(len(shifts))...))
	compare(t, "nil", shiftedCells, shiftedCellsOn, func(*data) args {
		return args{(*kiln.Field2[int32])(nil), 0, 0}
	}, faultsAt("nil field"), at(0))

	onEachTarget(t, func(t *testing.T, tg *target) {
		f := kiln.NewField2[int32](3, 9)
		if err := shiftedCellsOn(tg.program, f, 0, 0); err != nil {
			t.Fatal(err)
		}
		f.Destroy()
		if err := shiftedCellsOn(tg.program, f, 0, 0); err == nil || !strings.Contains(err.Error(), "destroyed") {
			t.Errorf("a launch on a destroyed field gives %v", err)
		}
		if err := shiftedCellsOn(tg.program, new(kiln.Field2[int32]), 0, 0); err == nil {
			t.Error("a launch on a field that no constructor made gives no error")
		}
	})
}

package oracle

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"strings"
	"unsafe"

	"github.com/kiln/kiln"
)

// SparseLength is the length from which a slice is taken for address space with a few pages in use, and is not compared.
const SparseLength = 1 << 30

// difference describes the first place where two values differ, or returns "".
// All NaNs are alike, the two zeros are not, and slices count up to their capacity.
func difference(got, want reflect.Value, tolerance float64) string {
	return comparison{tolerance, map[visit]bool{}}.difference(got, want)
}

// comparison remembers the pointers that it has followed, as data may have cycles.
type comparison struct {
	tolerance float64
	seen      map[visit]bool
}

type visit struct {
	got, want unsafe.Pointer
	typ       reflect.Type
}

func (c comparison) difference(got, want reflect.Value) string {
	switch tolerance := c.tolerance; want.Kind() {
	case reflect.Float32, reflect.Float64:
		if sameFloat(got.Float(), want.Float(), tolerance) {
			return ""
		}
	case reflect.Complex64, reflect.Complex128:
		g, w := got.Complex(), want.Complex()
		if sameFloat(real(g), real(w), tolerance) && sameFloat(imag(g), imag(w), tolerance) {
			return ""
		}
	case reflect.Slice:
		if want.Cap() >= SparseLength || sameMemory(got, want) {
			return ""
		}
		return c.elementDifference(got.Slice(0, got.Cap()), want.Slice(0, want.Cap()))
	case reflect.Array:
		return c.elementDifference(got, want)
	case reflect.Struct:
		for k := range want.NumField() {
			if d := c.difference(got.Field(k), want.Field(k)); d != "" {
				return "." + want.Type().Field(k).Name + d
			}
		}
		return ""
	case reflect.Pointer:
		if got.IsNil() || want.IsNil() {
			if got.IsNil() == want.IsNil() {
				return ""
			}
			break
		}
		if isField(want.Type().Elem()) {
			return fieldDifference(got, want, tolerance)
		}
		at := visit{got.UnsafePointer(), want.UnsafePointer(), want.Type()}
		if c.seen[at] {
			return ""
		}
		c.seen[at] = true
		return c.difference(got.Elem(), want.Elem())
	case reflect.Interface:
		return c.difference(got.Elem(), want.Elem())
	case reflect.Map, reflect.Func, reflect.Chan, reflect.Invalid:
		return "" // out of a kernel's reach
	default:
		if got.Equal(want) {
			return ""
		}
	}
	return fmt.Sprintf(" is %v, but %v in Go", got, want)
}

func sameFloat(got, want, tolerance float64) bool {
	if math.Float64bits(got) == math.Float64bits(want) || math.IsNaN(got) && math.IsNaN(want) {
		return true
	}
	return tolerance > 0 && !math.IsInf(want, 0) && math.Abs(got-want) <= tolerance*max(1, math.Abs(want))
}

// sameMemory is a shortcut for long slices. Padding and NaN payloads can make it say no.
func sameMemory(a, b reflect.Value) bool {
	memory := func(v reflect.Value) []byte {
		return unsafe.Slice((*byte)(v.UnsafePointer()), v.Cap()*int(v.Type().Elem().Size()))
	}
	return bytes.Equal(memory(a), memory(b))
}

func (c comparison) elementDifference(got, want reflect.Value) string {
	if got.Len() != want.Len() {
		return fmt.Sprintf(" has %d elements, but %d in Go", got.Len(), want.Len())
	}
	for k := range want.Len() {
		if d := c.difference(got.Index(k), want.Index(k)); d != "" {
			return fmt.Sprintf("[%d]%s", k, d)
		}
	}
	return ""
}

func isField(t reflect.Type) bool {
	return t.PkgPath() == reflect.TypeFor[kiln.Config]().PkgPath() && strings.HasPrefix(t.Name(), "Field")
}

// fieldDifference reads two fields through At, which works for every layout.
func fieldDifference(got, want reflect.Value, tolerance float64) string {
	// Reflection calls no method of a value that it reached through an unexported member.
	got = reflect.NewAt(got.Type().Elem(), got.UnsafePointer())
	want = reflect.NewAt(want.Type().Elem(), want.UnsafePointer())
	shape := want.MethodByName("Shape").Call(nil)
	gotAt, wantAt := got.MethodByName("At"), want.MethodByName("At")
	var walk func(index []reflect.Value) string
	walk = func(index []reflect.Value) string {
		if len(index) == len(shape) {
			return difference(gotAt.Call(index)[0], wantAt.Call(index)[0], tolerance)
		}
		for i := range int(shape[len(index)].Int()) {
			if d := walk(append(index, reflect.ValueOf(i))); d != "" {
				return fmt.Sprintf("[%d]%s", i, d)
			}
		}
		return ""
	}
	return walk(nil)
}

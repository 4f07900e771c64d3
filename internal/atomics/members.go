package atomics

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"
)

// Op is an operation that applies to every kind of number.
type Op uint8

// The operations of a field's atomics.
const (
	OpAdd Op = iota
	OpMin
	OpMax
)

// Members applies op to each number in *p with its counterpart in v, and
// returns the old values. A complex number counts as two floats, and blank
// struct fields are skipped. It panics, having changed nothing, if T holds
// anything but numbers of 32 or 64 bits.
func Members[T any](op Op, p *T, v T) (old T) {
	t := reflect.TypeFor[T]()
	if kind := wordKind(t); kind != reflect.Invalid {
		applyKind(op, kind, unsafe.Pointer(p), unsafe.Pointer(&v), unsafe.Pointer(&old))
		return old
	}
	for _, m := range membersOf(t) {
		applyKind(op, m.kind,
			unsafe.Add(unsafe.Pointer(p), m.offset),
			unsafe.Add(unsafe.Pointer(&v), m.offset),
			unsafe.Add(unsafe.Pointer(&old), m.offset))
	}
	return old
}

type member struct {
	offset uintptr
	kind   reflect.Kind
}

var memberLists sync.Map // reflect.Type -> []member

func membersOf(t reflect.Type) []member {
	if list, ok := memberLists.Load(t); ok {
		return list.([]member)
	}
	list := appendMembers(nil, t, 0)
	memberLists.Store(t, list)
	return list
}

func appendMembers(list []member, t reflect.Type, offset uintptr) []member {
	switch t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Name != "_" {
				list = appendMembers(list, f.Type, offset+f.Offset)
			}
		}
		return list
	case reflect.Array:
		for i := range uintptr(t.Len()) {
			list = appendMembers(list, t.Elem(), offset+i*t.Elem().Size())
		}
		return list
	case reflect.Complex64:
		return appendMembers(list, reflect.TypeFor[[2]float32](), offset)
	case reflect.Complex128:
		return appendMembers(list, reflect.TypeFor[[2]float64](), offset)
	}
	kind := wordKind(t)
	if kind == reflect.Invalid {
		panic(fmt.Sprintf("kiln: an atomic on a field needs numbers of 32 or 64 bits, not %v", t))
	}
	return append(list, member{offset, kind})
}

// wordKind returns t's kind if t is a Word, and otherwise reflect.Invalid.
func wordKind(t reflect.Type) reflect.Kind {
	switch kind := t.Kind(); kind {
	case reflect.Int, reflect.Int32, reflect.Int64, reflect.Uint, reflect.Uint32, reflect.Uint64,
		reflect.Uintptr, reflect.Float32, reflect.Float64:
		return kind
	}
	return reflect.Invalid
}

func applyKind(op Op, kind reflect.Kind, p, v, old unsafe.Pointer) {
	switch kind {
	case reflect.Int:
		apply[int](op, p, v, old)
	case reflect.Int32:
		apply[int32](op, p, v, old)
	case reflect.Int64:
		apply[int64](op, p, v, old)
	case reflect.Uint, reflect.Uintptr:
		apply[uint](op, p, v, old)
	case reflect.Uint32:
		apply[uint32](op, p, v, old)
	case reflect.Uint64:
		apply[uint64](op, p, v, old)
	case reflect.Float32:
		apply[float32](op, p, v, old)
	case reflect.Float64:
		apply[float64](op, p, v, old)
	}
}

func apply[T Word](op Op, p, v, old unsafe.Pointer) {
	switch op {
	case OpAdd:
		*(*T)(old) = Add((*T)(p), *(*T)(v))
	case OpMin:
		*(*T)(old) = Min((*T)(p), *(*T)(v))
	case OpMax:
		*(*T)(old) = Max((*T)(p), *(*T)(v))
	}
}

package engine

import (
	"reflect"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/run/fallback/callers"
	"github.com/kiln/kiln/internal/run/profile/label"
)

// Kernel is a function or method that can be launched. It must not be copied after its first launch.
type Kernel struct {
	Source embedded.Kernel
	Bundle *bundle.Embedded // that of its package, or nil

	instances atomic.Pointer[instance]
}

// instance is a kernel with one args type. A generic kernel has one for each list of type arguments.
type instance struct {
	source *embedded.Kernel
	bundle *bundle.Embedded
	args   reflect.Type
	// nilArgs is a nil pointer to the args type.
	nilArgs      any
	next         *instance
	labels       label.Set
	returnsError bool
	// id is the instance's index in every Program's table.
	id    int
	lease *lease // of a text

	// A constant key is the memory of the const= parameters, one after
	// another, with zeros for padding. These runs make it from an args struct.
	constRuns  []run
	constBytes int

	sketches [2]sketch // without Config.Debug, and with it

	parcels sync.Pool // *typedParcel[A]
}

// run is some bytes to copy.
type run struct{ from, to, size uintptr }

var (
	instancesLock sync.Mutex
	instanceCount int
)

// instanceOf is a quicker instanceFor, since a type assertion costs less than comparing types.
func instanceOf[A any](k *Kernel) *instance {
	for in := k.instances.Load(); in != nil; in = in.next {
		if _, ok := in.nilArgs.(*A); ok {
			return in
		}
	}
	return k.addInstance(reflect.TypeFor[A]())
}

func (k *Kernel) instanceFor(args reflect.Type) *instance {
	if in := k.findInstance(args); in != nil {
		return in
	}
	return k.addInstance(args)
}

func (k *Kernel) findInstance(args reflect.Type) *instance {
	in := k.instances.Load()
	for in != nil && in.args != args {
		in = in.next
	}
	return in
}

func (k *Kernel) addInstance(args reflect.Type) *instance {
	instancesLock.Lock()
	defer instancesLock.Unlock()
	if in := k.findInstance(args); in != nil {
		return in
	}
	in := &instance{source: &k.Source, bundle: k.Bundle, args: args, labels: label.Kernel(k.Source.FullName()), next: k.instances.Load()}
	in.nilArgs, in.returnsError = reflect.Zero(reflect.PointerTo(args)).Interface(), embedded.ReturnsError(args)
	for _, index := range k.Source.Const {
		field := args.Field(index)
		in.addRuns(field.Type, field.Offset, uintptr(in.constBytes))
		in.constBytes += int(field.Type.Size())
	}
	if !k.Source.Untrusted() {
		callers.Register(k.Source.Package.Path, k.Source.Package)
	}
	in.assignID()
	k.instances.Store(in)
	return in
}

func (in *instance) addRuns(t reflect.Type, from, to uintptr) {
	switch t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Name != "_" {
				in.addRuns(f.Type, from+f.Offset, to+f.Offset)
			}
		}
	case reflect.Array:
		for at := uintptr(0); at < t.Size(); at += t.Elem().Size() {
			in.addRuns(t.Elem(), from+at, to+at)
		}
	default:
		if n := len(in.constRuns); n > 0 {
			if last := &in.constRuns[n-1]; last.from+last.size == from && last.to+last.size == to {
				last.size += t.Size()
				return
			}
		}
		in.constRuns = append(in.constRuns, run{from, to, t.Size()})
	}
}

// writeConstKey fills in all of key but its padding.
func (in *instance) writeConstKey(key []byte, args unsafe.Pointer) {
	for _, r := range in.constRuns {
		copy(key[r.to:], unsafe.Slice((*byte)(unsafe.Add(args, r.from)), r.size))
	}
}

// readConstKey is the inverse of writeConstKey.
func (in *instance) readConstKey(key string, args unsafe.Pointer) {
	for _, r := range in.constRuns {
		copy(unsafe.Slice((*byte)(unsafe.Add(args, r.from)), r.size), key[r.to:])
	}
}

package engine

import (
	"context"
	"reflect"
	"unsafe"

	"github.com/kiln/kiln/internal/device/cpu"
	"github.com/kiln/kiln/internal/parallel"
)

// parcel holds a launch's arguments on the heap, where no growing stack moves them under machine code.
type parcel[A any] struct {
	args     A
	constKey []byte
}

// Launch runs a kernel on an args struct, and returns the struct with its
// results filled in. The function asGo does the same as ordinary Go. After an
// error the struct is zero.
func Launch[A any](t Target, k *Kernel, args A, asGo func(*A)) (A, error) {
	var zero A
	if t == nil {
		return zero, errNoProgram
	}
	h := t.handle()
	if h.program == nil {
		return zero, errNoProgram
	}
	in := k.findInstance(reflect.TypeFor[A]())
	if in == nil {
		in = k.addInstance(reflect.TypeFor[A]())
	}

	box, ok := in.parcels.Get().(*parcel[A])
	if !ok {
		box = &parcel[A]{constKey: make([]byte, in.constBytes)}
	}
	box.args = args
	err := h.program.launch(in, unsafe.Pointer(&box.args), box.constKey, h.contexts, func() { asGo(&box.args) })
	args, box.args = box.args, zero
	in.parcels.Put(box)
	if err != nil {
		return zero, err
	}
	return args, nil
}

func (p *Program) launch(in *instance, args unsafe.Pointer, constKey []byte, contexts []context.Context, asGo func()) error {
	if !p.enter() {
		return ErrClosed
	}
	defer p.leave()
	if err := cpu.Cancelled(contexts); err != nil {
		return err
	}

	if p.config.AsGo {
		constKey = nil // the values make no difference to Go
	} else {
		in.writeConstKey(constKey, args)
	}
	v, isNew := p.variants.acquire(in, constKey)
	defer v.release()
	return p.run(v, isNew, args, contexts, asGo)
}

// run is apart from launch because Go's defers are slow in a function with many returns.
func (p *Program) run(v *variant, isNew bool, args unsafe.Pointer, contexts []context.Context, asGo func()) error {
	if !v.ready.Load() {
		if err := p.prepare(v, isNew, contexts); err != nil {
			return err
		}
	}

	switch {
	case v.err != nil:
		return v.err
	case v.code == nil:
		if caught := parallel.Catch(asGo); caught != nil {
			return p.config.FaultError(faultOfPanic(v.instance, caught))
		}
		return nil
	}
	err := p.pool.Run(&v.kernel, args, contexts)
	if fault, ok := err.(*cpu.Fault); ok {
		return p.config.FaultError(faultOfCode(v.instance, fault))
	}
	return err
}

// prepare builds a new variant, or waits for the launch that does.
func (p *Program) prepare(v *variant, isNew bool, contexts []context.Context) error {
	switch {
	case isNew && len(contexts) == 0:
		p.build(v)
	case isNew:
		// A compile cannot be interrupted, and others may want it, so it goes on if this launch gives up.
		p.busy.Add(1)
		v.retain()
		go func() {
			defer p.leave()
			defer v.release()
			p.build(v)
		}()
	}
	if err := await(v.done, contexts); err != nil {
		return err
	}
	return cpu.Cancelled(contexts)
}

package engine

import (
	"context"
	"reflect"
	"slices"
	"unsafe"

	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/format/metadata"
	"github.com/kiln/kiln/internal/run/device"
	"github.com/kiln/kiln/internal/run/layout"
	"github.com/kiln/kiln/internal/run/variant"
)

// Call is a launch on its way through Interceptors to a Program. It is not safe for concurrent use.
type Call struct {
	Mode metadata.Mode
	// Variables, if set, stands for the addresses of the kernel's package variables.
	Variables []unsafe.Pointer
	// Extra follows the kernel's own package variables in the table that code reads.
	Extra    []unsafe.Pointer
	Contexts []context.Context

	program  *Program
	rest     []Interceptor
	instance *instance
	parcel   parcel
	// admitted is set on a kept call that runs while its Target holds the Program open.
	admitted bool
	trace    *device.Trace // on a Graph
	// returned tells that the error of the last run is the kernel's own result.
	returned bool
	// recorded, on a call that is only to be compiled, gives the layouts in place of the arguments.
	recorded *variant.Recorded

	shortcut shortcut

	// Memory that each run uses again.
	launch    device.Launch
	metadata  *variant.Metadata
	code      *item[device.Kernel]
	key       []byte // the constant key, and then the layouts' IDs unless all are dense
	vars      []unsafe.Pointer
	variables []metadata.Var
	fields    []ReachedField
	layouts   []*fieldspec.Description
	trees     layout.Holds
	stray     []*layout.Touch // what those who watch the fields were told
}

// parcel holds a launch's arguments on the heap, where no growing stack moves them under machine code.
type parcel interface {
	address() unsafe.Pointer
	// runAsGo is nil where there is no Go function.
	runAsGo() func()
	// clone returns a call that has nothing but a copy of the parcel.
	clone() *Call
}

type typedParcel[A any] struct {
	call Call
	args A
	asGo func(*A)
}

func (p *typedParcel[A]) address() unsafe.Pointer { return unsafe.Pointer(&p.args) }
func (p *typedParcel[A]) runAsGo() func()         { return func() { p.asGo(&p.args) } }

func (p *typedParcel[A]) clone() *Call {
	kept := &typedParcel[A]{args: p.args, asGo: p.asGo}
	kept.call.parcel = kept
	return &kept.call
}

// valueParcel points at an args struct that was made by reflection.
type valueParcel struct{ pointer reflect.Value }

func (p valueParcel) address() unsafe.Pointer { return p.pointer.UnsafePointer() }
func (valueParcel) runAsGo() func()           { return nil }

func (p valueParcel) clone() *Call {
	pointer := reflect.New(p.pointer.Type().Elem())
	pointer.Elem().Set(p.pointer.Elem())
	return &Call{parcel: valueParcel{pointer}}
}

// Launch runs a kernel on an args struct, and fills in its results. After an error that the kernel did not return, the struct is zero.
// asGo returns a function that does the same as ordinary Go. It is seldom called, since that of a generic kernel allocates.
func Launch[A any](t Target, k *Kernel, args *A, asGo func() func(*A)) error {
	var zero A
	in := instanceOf[A](k)
	box, ok := in.parcels.Get().(*typedParcel[A])
	if !ok {
		box = &typedParcel[A]{asGo: asGo()}
		box.call.instance, box.call.parcel = in, box
	}
	box.args = *args
	err := box.call.start(t)
	if *args = box.args; err != nil && !box.call.returned {
		*args = zero
	}
	box.args, box.call.returned = zero, false
	in.parcels.Put(box)
	return err
}

// LaunchValue is Launch for a kernel that has no Go function. args points at the struct, on the heap.
func LaunchValue(t Target, k *Kernel, args reflect.Value) error {
	c := &Call{instance: k.instanceFor(args.Type().Elem()), parcel: valueParcel{args}}
	return c.start(t)
}

func (c *Call) start(t Target) error {
	h := handleOf(t)
	if h.program == nil {
		return errNoProgram
	}
	c.program, c.Contexts, c.rest = h.program, h.contexts, h.interceptors
	err := c.Next()
	c.program, c.Contexts, c.rest, c.Mode, c.Extra = nil, nil, nil, metadata.Plain, nil
	return err
}

// Next passes the call on to the Target that the Interceptor wraps. It can do so any number of times.
func (c *Call) Next() error {
	rest := c.rest
	if len(rest) == 0 {
		return c.program.launch(c)
	}
	c.rest = rest[1:]
	err := rest[0].Launch(c)
	c.rest = rest
	return err
}

// Keep returns a call with a copy of the args struct, for use after the Interceptor has returned.
func (c *Call) Keep() *Call {
	kept := c.parcel.clone()
	kept.Mode, kept.Extra, kept.Contexts = c.Mode, slices.Clone(c.Extra), c.Contexts
	kept.program, kept.rest, kept.instance = c.program, c.rest, c.instance
	return kept
}

// Name returns the kernel's full name.
func (c *Call) Name() string { return c.instance.source.FullName() }

// Interceptors returns those that Next passes the call through.
func (c *Call) Interceptors() []Interceptor { return c.rest }

// RunsAsGo reports whether the call's Program runs all kernels as Go.
func (c *Call) RunsAsGo() bool { return c.program.config.AsGo }

// Untrusted reports whether the call's kernel comes from a text.
func (c *Call) Untrusted() bool { return c.instance.source.Untrusted() }

// Args returns the address of the args struct.
func (c *Call) Args() unsafe.Pointer { return c.parcel.address() }

// Metadata returns the kernel's metadata in the call's Mode.
func (c *Call) Metadata() (*variant.Metadata, error) {
	if !c.enter() {
		return nil, ErrClosed
	}
	defer c.program.leave()
	defer c.finish()
	m, err := c.program.findMetadata(c)
	// A binary with no compiler needs this variant to put a launch on a tape, even if the tape never goes back.
	if err == nil && c.program.config.Record != "" && c.Mode.Base() == metadata.Reverse && !m.Bundled() {
		_ = c.program.findCode(c, m) // which records it. A launch would report the error
	}
	return m, err
}

// Vars returns the table of variables for a run with that metadata, which is good until the call's next use.
func (c *Call) Vars(m *variant.Metadata) []unsafe.Pointer {
	own := m.Addresses
	if c.Variables != nil {
		own = c.Variables
	}
	if len(c.Extra) == 0 {
		return own
	}
	c.vars = append(append(c.vars[:0], own...), c.Extra...)
	return c.vars
}

// slot is where a Program's tables keep what belongs to the call's instance and Mode.
func (c *Call) slot() int { return slotOf(c.instance.id, c.Mode) }

func slotOf(id int, mode metadata.Mode) int { return id*int(metadata.NumModes) + int(mode) }

// finish lets go of the code and of the caller's memory after a run.
func (c *Call) finish() {
	if c.code != nil {
		c.code.release()
	}
	if c.stray != nil {
		layout.AfterStray(c.stray)
		c.stray = nil
	}
	c.launch, c.metadata, c.code = device.Launch{}, nil, nil
	if len(c.vars)+len(c.fields)+len(c.layouts) > 0 {
		clear(c.vars)
		clear(c.fields)
		c.vars, c.fields, c.layouts = c.vars[:0], c.fields[:0], c.layouts[:0]
	}
}

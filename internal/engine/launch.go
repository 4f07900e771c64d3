package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/internal/device"
	"github.com/kiln/kiln/internal/parallel"
)

func (p *Program) launch(c *Call) error {
	if !p.enter() {
		return ErrClosed
	}
	defer p.leave()
	err := p.run(c)
	c.forget()
	return err
}

// run is apart from launch because Go's defers are slow in a function with many returns.
func (p *Program) run(c *Call) error {
	if err := device.Cancelled(c.Contexts); err != nil {
		return err
	}
	o, err := p.outline(c)
	if err != nil {
		return err
	}
	c.launch.Args, c.launch.Vars, c.launch.Contexts = c.Args(), c.Vars(o), c.Contexts
	if o.Reach.Classes > 0 {
		if err := c.findFields(o); err != nil {
			return err
		}
	}
	if p.config.AsGo {
		return p.runAsGo(c)
	}

	code, isNew := p.codes.acquire(c.slot(), c.key)
	if !code.ready.Load() {
		b, layouts := p.newBuilder(c), slices.Clone(c.layouts)
		err = prepare(b, code, isNew, c.Contexts, func() (device.Kernel, error) { return b.obtainCode(o, layouts) })
	}
	if err == nil {
		err = p.runCode(c, code)
	}
	code.release()
	return err
}

// outline returns the call's outline, and leaves its constant key in c.key.
func (p *Program) outline(c *Call) (*Outline, error) {
	c.key = c.key[:0]
	if in := c.instance; in.constBytes > 0 && !p.config.AsGo { // the values make no difference to Go
		c.key = append(c.key, make([]byte, in.constBytes)...)
		in.writeConstKey(c.key, c.Args())
	}
	o, isNew := p.outlines.acquire(c.slot(), c.key)
	defer o.release()
	if !o.ready.Load() {
		b := p.newBuilder(c)
		if err := prepare(b, o, isNew, c.Contexts, b.obtainOutline); err != nil {
			return nil, err
		}
	}
	return o.value, o.err
}

func (p *Program) runCode(c *Call, code *item[device.Kernel]) error {
	if missing, ok := code.err.(noCodeError); ok && p.config.Fallback && c.Mode == Plain && c.parcel.runAsGo() != nil {
		p.noteFallback(missing.cause)
		return p.runAsGo(c)
	} else if code.err != nil {
		return code.err
	}
	err := code.value.Run(&c.launch)
	if fault, ok := err.(*device.Fault); ok {
		return p.config.FaultError(faultOfCode(c.instance, fault))
	}
	return err
}

func (p *Program) runAsGo(c *Call) error {
	run := c.parcel.runAsGo()
	if run == nil || c.Mode != Plain {
		return fmt.Errorf("kiln: kernel %s: this needs machine code, and the Program runs kernels as Go: %w", c.Name(), errors.ErrUnsupported)
	}
	if p.config.AsGo && p.config.Fallback {
		p.noteFallback(errNoBackEnd)
	}
	if caught := parallel.Catch(run); caught != nil {
		return p.config.FaultError(faultOfPanic(c.instance, caught))
	}
	return nil
}

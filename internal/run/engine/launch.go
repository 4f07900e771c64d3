package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/format/metadata"
	"github.com/kiln/kiln/internal/run/device"
	"github.com/kiln/kiln/internal/run/device/gpu"
	"github.com/kiln/kiln/internal/run/fallback/parallel"
	"github.com/kiln/kiln/internal/run/layout"
	"github.com/kiln/kiln/internal/run/profile/label"
	"github.com/kiln/kiln/internal/run/variant"
	"github.com/kiln/kiln/internal/sys"
)

func (p *Program) launch(c *Call) error {
	if !c.enter() {
		return ErrClosed
	}
	defer p.leave()
	defer c.finish()
	if last := &c.shortcut; last.resources == p.resources && c.Mode == metadata.Plain && len(c.Contexts) == 0 {
		c.code = last.code
		c.describeLaunch(last.metadata)
		return p.runCode(c)
	}
	return p.run(c)
}

// shortcut is what a call found last time, where the arguments had no say in it. Such code is kept until its Program closes.
type shortcut struct {
	// resources stands for the Program, which must stay free to be collected.
	resources *resources
	metadata  *variant.Metadata
	code      *item[device.Kernel]
}

func (c *Call) describeLaunch(m *variant.Metadata) {
	c.variables = m.Vars
	c.launch.Args, c.launch.Vars, c.launch.Contexts, c.launch.Labels = c.Args(), c.Vars(m), c.Contexts, c.instance.labels
	c.launch.ScratchBytes = c.program.config.ScratchBytes
}

func (p *Program) runCode(c *Call) error {
	labels := label.Swap(c.instance.labels)
	var err error
	if len(c.layouts) > 0 && !p.finder.Target.IsGPU() {
		err = c.runInTrees()
	} else {
		err = c.code.value.Run(&c.launch)
	}
	if label.Swap(labels); err != nil {
		return p.launchError(c, err)
	}
	return nil
}

// enter is Program.enter for a call, which a Close that waits for it does not refuse.
func (c *Call) enter() bool {
	if c.admitted {
		c.program.busy.Add(1)
		return true
	}
	return c.program.enter()
}

// run is apart from launch because Go's defers are slow in a function with many returns.
func (p *Program) run(c *Call) error {
	err := p.ready(c)
	if missing := c.fallsBack(err); missing != nil && !p.config.AsGo {
		p.noteFallback(missing.Cause)
	} else if missing == nil && err != nil {
		return err
	}
	if err != nil || c.code == nil {
		return p.runAsGo(c)
	}
	return p.runCode(c)
}

// fallsBack returns err if it only means that the call must run as Go, and otherwise nil.
func (c *Call) fallsBack(err error) *variant.NoCodeError {
	missing, _ := err.(*variant.NoCodeError)
	if config := &c.program.config; missing == nil || !config.AsGo && (!config.Fallback || c.Mode != metadata.Plain || c.parcel.runAsGo() == nil) {
		return nil
	}
	return missing
}

// ready fills in a call's launch and, unless the Program runs kernels as Go, its code. The caller must finish the call.
func (p *Program) ready(c *Call) error {
	if err := device.Cancelled(c.Contexts); err != nil {
		return err
	}
	m, err := p.findMetadata(c)
	if err != nil && c.fallsBack(err) == nil {
		return err
	}
	if p.profiler != nil {
		c.launch.Timer = p.profiler.Launch(c.Name())
	}
	if err == nil && !m.Bundled() {
		err = p.findCode(c, m)
	}
	if err == nil && c.code != nil && len(c.fields) > 0 {
		c.noteLaunch()
	}
	return err
}

// findCode fills in the call's launch, fields and code for its metadata.
func (p *Program) findCode(c *Call, m *variant.Metadata) error {
	c.describeLaunch(m)
	if c.recorded != nil {
		c.layouts = c.recorded.Layouts(m)
		if c.keyLayouts(); p.config.Record != "" {
			c.key = append(c.key, 0) // so that a launch looks for the code again, and records it
		}
	} else if m.Footprint.Classes > 0 {
		if err := c.findFields(m); err != nil {
			return err
		}
		if err := p.bringHome(c.fields); err != nil {
			return p.launchError(c, err)
		}
	}
	if p.config.AsGo {
		return nil
	}

	code, isNew := p.codes.acquire(c.slot(), c.key)
	if c.code = code; !code.ready.Load() {
		spec, layouts, slot := c.spec(), slices.Clone(c.layouts), c.slot()
		obtain := func() (device.Kernel, error) {
			kernel, err := p.finder.Code(spec, m, layouts)
			if errors.Is(err, gpu.ErrOutOfMemory) {
				p.codes.forget(slot, code) // a later launch may find room
			}
			return kernel, err
		}
		if err := prepare(c, code, isNew, obtain); err != nil {
			return err
		}
	}
	if code.err == nil && len(c.key)+m.Footprint.Classes == 0 && c.Mode == metadata.Plain && p.profiler == nil {
		c.shortcut = shortcut{p.resources, m, code}
	}
	return code.err
}

// findMetadata returns the call's metadata. That from a bundle comes with its code, since it serves only if it has some for the call's layouts.
func (p *Program) findMetadata(c *Call) (*variant.Metadata, error) {
	for passed := 0; ; passed++ {
		m, err := p.metadataAfter(c, passed)
		if err != nil || !m.Bundled() {
			return m, err
		}
		if err := p.findCode(c, m); err != variant.ErrNotBundled {
			return m, err
		}
		c.finish()
	}
}

// metadataAfter returns the metadata that is next when some bundled variants are passed over, and leaves its key in c.key.
func (p *Program) metadataAfter(c *Call, passed int) (*variant.Metadata, error) {
	c.key = c.key[:0]
	if in := c.instance; in.constBytes > 0 && !p.config.AsGo { // the values make no difference to Go
		c.key = append(c.key, make([]byte, in.constBytes)...)
		in.writeConstKey(c.key, c.Args())
	}
	if passed > 0 {
		c.key = append(c.key, byte(passed), byte(passed>>8)) // no list of layouts' IDs has this length
	}
	m, isNew := p.metadata.acquire(c.slot(), c.key)
	defer m.release()
	if !m.ready.Load() {
		spec := c.spec()
		if err := prepare(c, m, isNew, func() (*variant.Metadata, error) { return p.finder.Metadata(spec, passed) }); err != nil {
			return nil, err
		}
	}
	return m.value, m.err
}

// launchError turns a device's error into the launch's. A batch of calls may have been running with it.
func (p *Program) launchError(c *Call, err error, batch ...*Call) error {
	if fault, ok := err.(*device.Fault); ok {
		if fault.Site.Kind == abi.ReturnSite {
			return c.returnedByCode(fault)
		}
		return p.config.FaultError(faultOfCode(c, fault))
	}
	if cancelled := device.Cancelled(c.Contexts); cancelled != nil && errors.Is(err, cancelled) {
		if !p.finder.Target.IsGPU() {
			return err
		}
		lost := mendTrees(append(slices.Clip(batch), c))
		if lost == nil {
			return err
		}
		err = errors.Join(err, lost)
	}
	return fmt.Errorf("kiln: kernel %s: %w", c.Name(), err)
}

// bringHome fetches fields from the GPUs that have them, unless the Program runs on one.
func (p *Program) bringHome(fields []ReachedField) error {
	if p.finder.Target.IsGPU() {
		return nil
	}
	for _, f := range fields {
		if err := f.Storage.Memory.Fetch(f.Place.Writes); err != nil {
			return err
		}
	}
	return nil
}

func (p *Program) runAsGo(c *Call) error {
	run := c.parcel.runAsGo()
	if run == nil || c.Mode != metadata.Plain {
		return fmt.Errorf("kiln: kernel %s: this needs machine code, and the Program runs kernels as Go: %w", c.Name(), errors.ErrUnsupported)
	}
	if p.config.Unusable != nil {
		p.noteFallback(p.config.Unusable)
	}
	labels := c.instance.labels
	if len(c.Contexts) > 0 {
		labels = label.Kernel(c.instance.source.FullName())
	}
	for _, ctx := range c.Contexts {
		defer parallel.Watch(ctx, labels)()
	}
	defer label.Swap(label.Swap(labels))
	defer layout.EndStray()
	if timer := c.launch.Timer; timer != nil {
		start := sys.Now()
		defer func() { timer.Done(start, sys.Since(start)) }()
	}
	switch caught := parallel.Catch(run); {
	case caught == nil:
		return c.returnedByGo()
	case caught.Value == parallel.ErrStopped:
		return cmp.Or(device.Cancelled(c.Contexts), parallel.ErrStopped)
	default:
		return p.config.FaultError(faultOfPanic(c.instance, caught))
	}
}

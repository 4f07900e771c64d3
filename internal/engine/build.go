package engine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"sync"
	"unsafe"

	"github.com/kiln/kiln/internal/abi"
	"github.com/kiln/kiln/internal/backend/libllvm"
	"github.com/kiln/kiln/internal/cache"
	"github.com/kiln/kiln/internal/compiler"
	"github.com/kiln/kiln/internal/device/cpu"
	"github.com/kiln/kiln/internal/device/cpu/loader"
	"github.com/kiln/kiln/internal/frontend"
	"github.com/kiln/kiln/internal/isa"
	"github.com/kiln/kiln/internal/source"
	"github.com/kiln/kiln/internal/symbol"
)

// toolchain is what a Program builds variants with.
type toolchain struct {
	target    compiler.Target
	cache     *cache.Cache // nil: off
	unchecked bool         // as if every kernel had that option
}

func newToolchain(config *Config) toolchain {
	return toolchain{target: compiler.Target{ISA: isa.Best()}, cache: openCache(config)}
}

// Retarget makes t's Program compile for target. It is for tests, before the Program's first launch.
func Retarget(t Target, target compiler.Target) { t.handle().program.toolchain.target = target }

// DropChecks makes t's Program compile every kernel as unchecked, to measure what checks cost.
// It is for benchmarks, before the Program's first launch.
func DropChecks(t Target) { t.handle().program.toolchain.unchecked = true }

// builder makes one variant.
type builder struct {
	*Program
	variant *variant
	name    string

	// The front end's results, or those of them that the cache keeps.
	options source.Options
	consts  map[string]constant
	lowered *frontend.Result
	sites   []abi.Site
	vars    []source.Var
}

// build gives a variant its outcome.
func (p *Program) build(v *variant) {
	b := &builder{Program: p, variant: v, name: v.instance.source.FullName()}
	defer func() {
		if value := recover(); value != nil {
			v.err = fmt.Errorf("kiln: compiler bug in kernel %s: %v\n%s", b.name, value, debug.Stack())
		}
		v.ready.Store(true)
		close(v.done)
	}()
	err := b.run()
	if _, refused := errors.AsType[*source.Error](err); refused {
		v.err = err
	} else if p.config.Fallback && errors.Is(err, libllvm.ErrUnavailable) {
		p.noteFallback(err)
	} else if err != nil {
		v.err = fmt.Errorf("kiln: kernel %s: %w", b.name, err)
	}
}

func (b *builder) run() error {
	if b.config.AsGo {
		// Every Arch refuses the same kernels.
		if err := b.lower(); err != nil {
			return err
		}
		if b.config.Fallback {
			b.noteFallback(fmt.Errorf("there is no back end for %s/%s, only for linux/amd64", runtime.GOOS, runtime.GOARCH))
		}
		return nil
	}
	if err := b.obtainCode(); err != nil {
		return err
	}
	k := &b.variant.kernel
	k.Sites, k.Vars = b.sites, make([]unsafe.Pointer, len(b.vars))
	for i, v := range b.vars {
		var err error
		if k.Vars[i], err = b.variant.instance.source.Package.Address(v); err != nil {
			return err
		}
	}
	return nil
}

// lower runs the front end.
func (b *builder) lower() error {
	in := b.variant.instance
	checked, err := in.source.Check(in.args)
	if err != nil {
		return err
	}
	checked.Options.Unchecked = checked.Options.Unchecked || b.toolchain.unchecked
	b.options = checked.Options
	options := frontend.Options{Debug: b.config.Debug}
	if !b.config.AsGo {
		b.consts, options.Const = b.constValues(checked), map[string][]byte{}
		for name, c := range b.consts {
			options.Const[name] = c.memory
		}
	}
	b.lowered, err = frontend.Lower(checked, options)
	if err != nil {
		return err
	}
	b.sites, b.vars = b.lowered.Sites, b.lowered.Vars
	return nil
}

// constValues splits the variant's constant key by parameter name.
func (b *builder) constValues(checked *source.Instance) map[string]constant {
	in, signature := b.variant.instance, checked.Func.Signature()
	firstParameter := len(checked.TypeArgs)
	if signature.Recv() != nil {
		firstParameter++
	}
	values, key := map[string]constant{}, []byte(b.variant.constKey)
	for _, index := range in.source.Const {
		parameter, typ := signature.Recv(), in.args.Field(index).Type
		if index >= firstParameter {
			parameter = signature.Params().At(index - firstParameter)
		}
		values[parameter.Name()], key = constant{typ, key[:typ.Size()]}, key[typ.Size():]
	}
	return values
}

// preloadLLVM hides the tens of milliseconds that loading takes behind other work.
func (b *builder) preloadLLVM() {
	setting := b.config.LLVM
	go func() { _, _ = libllvm.Open(setting) }() // compile's own call gets the same result
}

// compilers bounds the threads and memory that a crowd of first launches takes.
var compilers = make(chan struct{}, max(2, runtime.NumCPU()))

// compile turns the front end's IR into the code of an entry, whose Key is set.
func (b *builder) compile(entry *cache.Entry) error {
	b.preloadLLVM()
	var dump io.Writer
	if b.config.Dump != nil {
		text := new(bytes.Buffer)
		defer b.writeDump(text)
		dump = text
	}
	compilers <- struct{}{}
	defer func() { <-compilers }()

	name := func(task int) string { return symbol.Name(b.name, task, entry.Key) }
	output, compileErr := compiler.Compile(b.lowered.Func, b.toolchain.target, name, dump)
	llvm, err := libllvm.Open(b.config.LLVM)
	if err := cmp.Or(compileErr, err); err != nil {
		return err
	}
	object, err := llvm.Compile(output.LLVM, b.toolchain.target.ISA, compiler.Pipeline, b.config.KeepIR)
	if err != nil {
		return fmt.Errorf("compiler bug: %w", err)
	}
	entry.LLVM, entry.Plan = llvm.Version, output.Plan
	entry.Object, entry.IR, entry.Bitcode = object.Code, object.Text, object.Bitcode
	return nil
}

// dumping is shared by all Programs, since they may share a writer.
var dumping sync.Mutex

// writeDump writes one variant's dump in one piece.
func (b *builder) writeDump(text *bytes.Buffer) {
	dumping.Lock()
	defer dumping.Unlock()
	if _, err := text.WriteTo(b.config.Dump); err != nil {
		b.config.Logger.Warn("kiln: cannot write the dump", "kernel", b.name, "error", err)
	}
}

// load maps an entry's code and gives it to the variant.
func (b *builder) load(entry *cache.Entry) error {
	code, err := loader.Load(entry.Object)
	if err != nil {
		return err
	}
	var functions []uintptr
	for _, name := range symbol.Names(b.name, len(entry.Plan.Tasks), entry.Key) {
		address, ok := code.Symbol(name)
		if !ok {
			return errors.Join(fmt.Errorf("the code has no function %s", name), code.Close())
		}
		functions = append(functions, address)
	}
	b.variant.code = code
	b.variant.kernel = cpu.Kernel{Plan: entry.Plan, Serial: functions[0], Tasks: functions[1:]}
	if b.config.PerfMap {
		b.addToPerfMap(code)
	}
	return nil
}

func (b *builder) addToPerfMap(code *loader.Code) {
	for _, f := range code.Functions() {
		if err := symbol.AddToPerfMap(f.Name, f.Address, f.Size); err != nil {
			b.perfMapWarning.Do(func() { b.config.Logger.Warn("kiln: cannot write the perf map", "error", err) })
			return
		}
	}
}

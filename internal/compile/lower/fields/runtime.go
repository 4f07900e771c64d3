package fields

import (
	"reflect"
	"sync"

	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/kernelstd/quant"
	"github.com/kiln/kiln/internal/kernelstd/sparse"
)

// runtimeSource is what ordinary Go calls and this pass inlines. It is type-checked when a process first needs it.
var runtimeSource = sync.OnceValues(func() (*load.Instance, error) {
	return load.Runtime(
		&embedded.Package{Path: reflect.TypeFor[sparse.Pool]().PkgPath(), Files: sparse.Source, Picked: true},
		&embedded.Package{Path: reflect.TypeFor[quant.Codec]().PkgPath(), Files: quant.Source},
		&embedded.Package{Path: reflect.TypeFor[fieldspec.Pool]().PkgPath(), Files: fieldspec.TreeSource})
})

func (l *fieldLowerer) inline(method string, data *ir.Value, extern frontend.Extern, receiver, args []*ir.Value) *ir.Value {
	if l.runtime == nil {
		in, err := runtimeSource()
		if err != nil {
			panic(err)
		}
		l.runtime = frontend.NewRuntime(in, l.Builder)
	}
	return l.only(ir.I64, l.runtime.Call(method, data, extern, append(receiver, args...)...))
}

// constants returns the members of a struct of ints, bools and float64s.
func (l *fieldLowerer) constants(v reflect.Value) (members []*ir.Value) {
	for i := range v.NumField() {
		switch m := v.Field(i); {
		case m.CanInt():
			members = append(members, l.I64(m.Int()))
		case m.CanFloat():
			members = append(members, l.Float(ir.F64, m.Float()))
		default:
			members = append(members, l.Bool(m.Bool()))
		}
	}
	return members
}

// call inlines a method of a sparse.Pool, and returns its result, if it has one. Pointers are places in the tree.
func (t tree) call(s *fieldspec.Step, method string, args ...*ir.Value) *ir.Value {
	pool := append([]*ir.Value{t.inPool(s, 0), t.I64(0)}, t.constants(reflect.ValueOf(sparse.LevelOf(s.Level, t.onGPU)))...)
	return t.inline(method, t.data, t.primitives(s), pool, args)
}

// primitives supplies what package sparse declares in compiled.go.
func (t tree) primitives(s *fieldspec.Step) frontend.Extern {
	order := func(ordered *ir.Value) ir.Flags {
		if ordered.IsTrue() {
			return 0
		}
		return ir.Relaxed
	}
	return func(name string, args []*ir.Value, visit func(*ir.Value)) []*ir.Value {
		var result *ir.Value
		switch name {
		case "loadFixed":
			result = t.Load(ir.I64, t.data, args[0], fixedWord)
		case "add":
			result = t.Atomic(abi.Add, ir.Relaxed, t.data, args[0], args[1])
		case "shorten":
			result = t.Atomic(abi.SMin, ir.Relaxed, t.data, args[0], args[1])
		case "poll":
			result = t.Atomic(abi.Add, order(args[1]), t.data, args[0], t.Zero(ir.I32))
		case "swap":
			result = t.OpWith(ir.CAS, order(args[3]), t.data, args[0], args[1], args[2])
		case "rare":
			t.Rare(ir.Seldom)
		case "noteHeld":
			t.noteCrowding(args[0])
		case "Note":
			result = t.inNote(s, args[0], 0)
		case "Taken":
			result = t.blocks(s)
		case "eachBlock":
			t.eachBlock(s, func(block, _ *ir.Value) { visit(block) })
		case "clearBlock":
			t.zero(t.bytes(t.block(s, args[0])), s.Stride, 0)
		case "ClearCell":
			path := t.d.Path(s.Number + 1)
			chunk := &path[len(path)-1]
			t.clear(chunk, t.enter(arrival{cell: t.block(s, args[0])}, chunk, nil).container, args[1])
		case "BlockOf":
			path := t.d.Path(s.Number)
			result = t.walk(path, t.indexOf(path, args[0])).block
		case "TableOf":
			path := t.d.Path(s.Number)
			a := t.enter(t.walk(path[:len(path)-1], t.indexOf(path, args[0])), s, nil)
			return []*ir.Value{t.bytes(a.container), a.reached}
		default:
			panic("no lowering for sparse." + name)
		}
		return []*ir.Value{result}
	}
}

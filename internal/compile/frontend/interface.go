package frontend

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/format/footprint"
)

// An interface is two words, as in Go, so that the host's can be read and copied as they are. The first word of one
// that the kernel makes is a small number for the dynamic type, its tag, which folds and needs no address.

var unknownTypeFault = abi.Site{
	Kind: abi.TypeSite, Operands: 1,
	Format: "an interface holds a %s, which the kernel was not compiled for; " +
		"declare that type, or an alias of it, at the top level of the kernel's package, and run go generate",
}

// dynamic is an interface that has been looked into.
type dynamic struct {
	t *shape
	// word is zero for nil, a tag, or the address of one of the host's types.
	word, data *ir.Value
	// tagged are the types that it can have a tag for, and hosted tells whether it can have an address.
	tagged []*typ
	hosted bool
}

func (l *lowerer) tagOf(t *typ) *ir.Value {
	if l.plan.tagged = appendNew(l.plan.tagged, t); len(l.plan.tagged) >= abi.LeastAddress {
		l.abandon("split the kernel", "the kernel has more than %d dynamic types", abi.LeastAddress-1)
	}
	return l.b.I64(int64(1 + slices.Index(l.plan.tagged, t)))
}

// tagIn returns the tag of a type, for a value of an interface.
func (l *lowerer) tagIn(iface *shape, t *typ) *ir.Value {
	if !slices.Contains(l.possibleFor(iface).types, t) {
		p := l.widen(iface)
		p.types = append(p.types, t)
	}
	return l.tagOf(t)
}

// toInterface converts a value to an interface that its type implements.
func (l *lowerer) toInterface(v value, t *typ) value {
	if l.b.Dead() {
		return l.zero(t)
	}
	if v.t.kind != interfaceKind {
		v = l.withSignature(v)
		data := l.box(v)
		l.plan.boxed[v.t], l.boxes[v.t] = true, append(l.boxes[v.t], data.Root())
		return value{t: t, parts: []*ir.Value{l.tagIn(t.shape, v.t), data}}
	}
	// An itab for one interface tells the type in any other that has methods.
	d := l.glance(v.t.shape, l.read(v).parts)
	for _, tagged := range d.tagged {
		l.tagIn(t.shape, tagged)
	}
	if d.hosted {
		h := l.linkedTypes()
		h.converted[d.t] = appendNew(h.converted[d.t], t.shape)
		if l.noteHosted(t.shape); len(t.methods) == 0 {
			l.readItab(&d)
		}
	}
	return value{t: t, parts: []*ir.Value{d.word, d.data}}
}

// box returns the second word of an interface that holds v.
func (l *lowerer) box(v value) *ir.Value {
	switch l.requireUsable(v.t); {
	case v.t.count == 0:
		return l.b.Zero(ir.Ptr)
	case v.t.isDirect():
		return l.partsOf(v)[0]
	}
	return l.addressOfCopy(v).parts[0]
}

// unbox returns the value in an interface whose dynamic type is t.
func (l *lowerer) unbox(d dynamic, t *typ) value {
	pointer := d.data
	if !d.word.IsConst() {
		if mixed := len(d.tagged) > 1 || d.hosted && len(d.tagged) > 0; mixed && !pointer.IsConst() && !pointer.IsExternal() && t.count > 0 {
			root := l.b.Copy(pointer.Root())
			l.unboxed[root] = unboxing{t, d.hosted}
			if pointer.Op() == ir.PtrAdd {
				root = l.b.OpWith(ir.PtrAdd, pointer.Def.Flags, root, pointer.Arg(1))
			}
			pointer = root
		}
		pointer = l.b.OpWith(ir.PtrAdd, ir.Cast, pointer, l.b.I64(0))
	}
	switch l.requireUsable(t); {
	case t.count == 0:
		return l.zero(t)
	case t.isDirect():
		return single(t, pointer)
	}
	return value{t: t, at: &place{pointer, l.b.I64(0), 0}, holding: frozen}
}

// unboxing is what is known where an interface's second word is taken for a value of one of its dynamic types.
type unboxing struct {
	t      *typ
	hosted bool
}

// filters keeps the analysis of pointers from merging dynamic types: what comes out as a T has gone in as one, or is the host's.
func (l *lowerer) filters() map[*ir.Value]analysis.Filter[*object] {
	filters := map[*ir.Value]analysis.Filter[*object]{}
	for v, u := range l.unboxed {
		hosted := u.hosted || l.retagged[u.t]
		filters[v] = analysis.Filter[*object]{Among: l.boxes[u.t], Or: func(o *object) bool { return hosted && o.scope == nil }}
	}
	return filters
}

// glance tells what an interface can hold. Its word may still be an itab.
func (l *lowerer) glance(iface *shape, parts []*ir.Value) dynamic {
	d := dynamic{t: iface, word: parts[0], data: parts[1]}
	if !d.word.IsConst() {
		l.noteLoaded(iface, d.word)
		p := l.relyOn(iface)
		d.tagged, d.hosted = p.types, p.hosted
	} else if tag := d.word.Int(); tag != 0 {
		d.tagged = l.plan.tagged[tag-1 : tag]
	}
	return d
}

func (l *lowerer) readItab(d *dynamic) {
	if !d.hosted || len(d.t.methods) == 0 {
		return
	}
	b, h, word := l.b, l.linkedTypes(), d.word
	isAddress := b.NonZero(word)
	if len(d.tagged) > 0 {
		isAddress = b.Op(ir.Not, b.Op(ir.ULt, word, b.I64(abi.LeastAddress)))
	}
	found := b.If(isAddress, func(*ir.Instr) []*ir.Value {
		return []*ir.Value{b.Load(ir.I64, b.Convert(ir.Bitcast, word, ir.Ptr), b.I64(footprint.ItabType), ir.Fixed)}
	}, func(*ir.Instr) []*ir.Value { return []*ir.Value{word} })
	if found != nil {
		d.word, h.inspected = found[0], append(h.inspected, d.data)
	}
}

func (l *lowerer) inspect(iface *shape, parts []*ir.Value) dynamic {
	d := l.glance(iface, parts)
	l.readItab(&d)
	return d
}

// candidates returns the types that an interface is known to be able to hold.
func (l *lowerer) candidates(d dynamic) []*typ {
	all := slices.Clone(d.tagged)
	if d.hosted {
		for _, t := range l.linkedTypes().candidates {
			if l.implements(t, d.t) {
				all = appendNew(all, t)
			}
		}
	}
	return all
}

// seems tells whether the dynamic type is t. Unless t has a handle, it says no to a value of the host's.
func (l *lowerer) seems(d dynamic, t *typ) *ir.Value {
	b, found := l.b, l.b.Bool(false)
	if slices.Contains(d.tagged, t) {
		found = b.Op(ir.Eq, d.word, l.tagOf(t))
	}
	if !d.hosted {
		return found
	}
	if entry, ok := l.typeEntry(t); ok {
		l.handles.tested[d.t] = appendNew(l.handles.tested[d.t], t)
		found = b.Op(ir.Or, found, b.Op(ir.Eq, d.word, l.loadHandle(entry)))
	}
	return found
}

// holds tells whether the dynamic type is t, and faults where there is no telling.
func (l *lowerer) holds(d dynamic, t *typ) *ir.Value {
	if d.hosted {
		if _, ok := l.typeEntry(t); !ok {
			l.requireKnown(d)
		}
	}
	return l.seems(d, t)
}

// requireKnown faults unless an interface is nil, or holds one of its candidates.
func (l *lowerer) requireKnown(d dynamic) {
	if !d.hosted {
		return
	}
	known := l.b.Op(ir.ULt, d.word, l.b.I64(abi.LeastAddress))
	for _, t := range l.candidates(d) {
		known = l.b.Op(ir.Or, known, l.seems(d, t))
	}
	l.insist(known, unknownTypeFault, d.word)
}

// bindAbstract makes a method value of an interface.
func (l *lowerer) bindAbstract(receiver value, method *types.Func) *function {
	receiver = l.read(receiver)
	l.check(func() *ir.Value { return l.b.NonZero(receiver.parts[0]) }, nilFault)
	return &function{declared: method, receiver: &receiver}
}

// callAbstract calls a method of an interface.
func (l *lowerer) callAbstract(receiver value, method *types.Func, args []value) []value {
	d, all := l.receiverOf(receiver, method)
	var unknown func()
	if d.hosted {
		unknown = func() {
			l.insist(l.b.NonZero(d.word), nilFault)
			l.fail(unknownTypeFault, d.word)
		}
	}
	is := func(i int) *ir.Value { return l.seems(d, all[i]) }
	return l.callOneOf(d.t.abstractFor(method).signature.shape, args, len(all), is, func(i int, args []value) []value {
		t := all[i]
		bind := func() *function { return l.bindMethod(l.unboxReceiver(d, t, method), method) }
		if t.kind == pointerKind {
			if results, ok := l.standardMethod(l.unbox(d, t), method); ok {
				return results
			}
		}
		if l.plan.boxed[t] {
			return l.call(bind(), args)
		}
		return l.callGuess(guess{t, method}, bind, args)
	}, unknown)
}

// receiverOf returns the value that has a method, and its candidates. Where a type has the method from an interface
// that it embeds, a loop goes on to that one, as they may nest to any depth.
func (l *lowerer) receiverOf(v value, method *types.Func) (d dynamic, all []*typ) {
	forwards := func(t *typ) bool {
		owner, _ := t.lookUp(method)
		return owner != nil && owner.kind == interfaceKind
	}
	d = l.glance(v.t.shape, v.parts)
	if all = l.candidates(d); d.word.IsConst() || !slices.ContainsFunc(all, forwards) {
		l.readItab(&d)
		return d, all
	}
	b, only := l.b, l.types.interfaceWith(v.t.abstractFor(method))
	last := b.Loop(l.as(v, only).parts, func(loop *ir.Instr, parts []*ir.Value) []*ir.Value {
		d = l.inspect(only.shape, parts)
		all = l.candidates(d)
		return b.Block(l.arm(func(again *ir.Instr) {
			for _, t := range all {
				if forwards(t) {
					l.when(l.seems(d, t), func() { b.Break(again, l.as(*l.bindMethod(l.unbox(d, t), method).receiver, only).parts...) })
				}
			}
			b.Break(loop, d.word, d.data)
		}))
	})
	if last != nil {
		d.word, d.data = last[0], last[1]
	}
	return d, slices.DeleteFunc(all, forwards)
}

// unboxReceiver has the words that Go has for a nil pointer whose method takes a value.
func (l *lowerer) unboxReceiver(d dynamic, t *typ, method *types.Func) value {
	receiver := l.unbox(d, t)
	if t.kind != pointerKind || t.elem.named == nil || d.word.IsConst() {
		return receiver
	}
	obj, path, _ := types.LookupFieldOrMethod(t.elem.written, false, method.Pkg(), method.Name())
	if name := t.elem.named.Name(); obj != nil && len(path) == 1 {
		if len(t.elem.args) > 0 {
			name += "[...]"
		}
		text := fmt.Sprintf("value method %s.%s.%s called using nil *%s pointer", pathOf(t.elem.named), name, method.Name(), name)
		l.check(func() *ir.Value { return l.b.NonZero(d.data) }, abi.Site{Format: text})
	}
	return receiver
}

// sameInterface is == where one side, at least, is an interface.
func (l *lowerer) sameInterface(x, y value) *ir.Value {
	if x.t.kind != interfaceKind {
		x, y = y, x
	}
	switch d := x.t.shape; y.t.kind {
	case nilKind:
		return l.b.IsZero(l.read(x).parts[0])
	case interfaceKind:
		return l.equalDynamic(l.inspect(d, l.read(x).parts), l.inspect(y.t.shape, l.read(y).parts), false)
	default:
		held := l.inspect(d, l.read(x).parts)
		return l.and(l.holds(held, y.t), func() *ir.Value { return l.equalHeld(l.unbox(held, y.t), y) })
	}
}

// and is &&.
func (l *lowerer) and(left *ir.Value, right func() *ir.Value) *ir.Value {
	return l.choose(left, right, false)
}

// equalDynamic compares two interfaces. If it is lenient, values of an uncomparable type differ.
func (l *lowerer) equalDynamic(x, y dynamic, lenient bool) *ir.Value {
	if y.word.IsConst() || x.hosted && !y.hosted {
		x, y = y, x // it has fewer candidates
	}
	b := l.b
	return l.condition(b.Block(func(end *ir.Instr) []*ir.Value {
		for _, t := range l.candidates(x) {
			l.when(l.seems(x, t), func() {
				if lenient && !t.comparable() {
					b.Break(end, b.Bool(false))
				}
				b.Break(end, l.and(l.holds(y, t), func() *ir.Value { return l.equalHeld(l.unbox(x, t), l.unbox(y, t)) }))
			})
		}
		// Now x is nil, or of a type that is not known.
		same := b.Op(ir.Eq, x.word, y.word)
		if x.hosted {
			mayBe := same
			for _, t := range y.tagged {
				mayBe = b.Op(ir.Or, mayBe, l.seems(y, t))
			}
			l.insist(b.Op(ir.Or, b.IsZero(x.word), b.Op(ir.Not, mayBe)), unknownTypeFault, x.word)
		}
		return []*ir.Value{same}
	}))
}

// maxCompared is how deep == looks into interfaces that hold values with interfaces in them.
const maxCompared = 2

// equalHeld compares two values of a dynamic type.
func (l *lowerer) equalHeld(x, y value) *ir.Value {
	switch nests := x.t.contains(func(s *shape) bool { return s.kind == interfaceKind }); {
	case !x.t.comparable():
		l.fail(abi.Site{Format: runtimeError + "comparing uncomparable type " + x.t.String()})
	case x.t.gaps || nests && l.comparing == maxCompared:
		l.fail(abi.Site{Format: "a kernel cannot compare these interfaces, which hold a " + x.t.String() + "; compare pointers to such values"})
	default:
		l.comparing++
		defer func() { l.comparing-- }()
		return l.equal(x, y)
	}
	return l.b.Bool(false)
}

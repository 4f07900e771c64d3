package frontend

import (
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/format/abi"
)

// A function value stays a function, at no cost, until it has to be stored or to meet another. Then it becomes one word:
//
//   - zero, for nil;
//   - a small even number, its tag, if it has no receiver and captures nothing;
//   - otherwise one more than the address of a record, which has the tag and those values;
//   - or what Go has, if the host made it. That is even too, and is compared but never followed.

var unknownFunctionFault = abi.Site{
	Format: "the kernel was not compiled for this function value; pass a function that the kernel's package declares or names, " +
		"or a literal on lines of its own in one of its variables, not a closure or method value, and run go generate",
}

// closure is a function without the values in it, so that it holds in every attempt.
type closure struct {
	function function
	// made is the frame of a literal, without its variables.
	made  *frame
	slots []slot
	// size is that of the record. The closures of one type use different offsets, so that the analysis of pointers can tell them apart.
	size int64
}

// slot is a value in a record.
type slot struct {
	name *types.Var // nil for a receiver
	t    *typ
	// byPointer is set for a variable that can change, and shared if it is declared outside any For.
	byPointer, shared bool
}

func (s slot) size() int64 {
	if s.byPointer {
		return 8
	}
	return roundUp(s.t.size, 8)
}

// start is the offset of the first slot.
func (c *closure) start() int64 {
	start := c.size
	for _, s := range c.slots {
		start -= s.size()
	}
	return start
}

// partsOf returns the scalars of a value that is not large.
func (l *lowerer) partsOf(v value) []*ir.Value {
	if v.fn != nil {
		return []*ir.Value{l.materialise(v.fn, v.t.shape)}
	}
	return l.read(v).parts
}

// withSignature gives a function that has not been assigned to anything its own type.
func (l *lowerer) withSignature(v value) value {
	switch fn := v.fn; {
	case fn == nil || v.t != l.types.resolve(anyFunction, l.types.root):
	case fn.literal != nil:
		v.t = l.types.resolve(l.in.Info.TypeOf(fn.literal), fn.captured.env)
	case fn.yield != nil:
		v.t = l.types.resolve(fn.yield.sig, fn.captured.env)
	case fn.receiver != nil && fn.receiver.t.kind == interfaceKind:
		v.t = fn.receiver.t.abstractFor(fn.declared).signature
	case fn.declared != nil:
		v.t = l.types.resolve(fn.declared.Signature(), fn.env)
	default:
		l.refuse("assign it to a variable first", "a method expression cannot be put in an interface")
	}
	return v
}

func (l *lowerer) materialise(fn *function, t *shape) *ir.Value {
	b := l.b
	if fn.yield != nil {
		l.storeYield(fn.yield)
	}
	c, values := l.takeApart(fn)
	number, c := l.numberOf(c, t)
	tag := b.I64(2 * int64(number+1))
	if len(c.slots) == 0 || b.Dead() {
		return b.Convert(ir.Bitcast, tag, ir.Ptr)
	}
	size := c.size
	if l.derive {
		// A recursion's records become one array, where another closure's offsets must not seem to lie in the next level's record.
		for _, other := range l.relyOn(t).closures {
			size = max(size, other.size)
		}
	}
	record, offset := l.allocate(size, ""), c.start()
	l.initialise(record, l.integer(tag))
	for i, s := range c.slots {
		l.initialise(l.displace(record, b.I64(offset)), values[i])
		offset += s.size()
	}
	return b.OpWith(ir.PtrAdd, ir.NonNil, record.root, b.Op(ir.Add, record.offset, b.I64(1)))
}

// takeApart returns a function's closure, and what goes in its slots.
func (l *lowerer) takeApart(fn *function) (c *closure, values []value) {
	c = &closure{function: *fn}
	c.function.receiver, c.function.captured = nil, nil
	if fn.receiver != nil {
		c.slots, values = []slot{{t: fn.receiver.t}}, []value{*fn.receiver}
	}
	var names []*types.Var
	switch {
	case fn.literal != nil:
		names = slices.DeleteFunc(slices.Clone(l.namesIn(fn.literal.Body)), func(name *types.Var) bool {
			return name.Pos() >= fn.literal.Pos() && name.Pos() < fn.literal.End()
		})
	case fn.yield != nil:
		names = fn.yield.names(l)
	default:
		return c, values
	}
	from := fn.captured
	c.made = &frame{survey: from.survey, env: from.env, library: from.library, precise: from.precise}
	for _, name := range names {
		v := from.lookup(name)
		if v == nil {
			continue
		}
		s, kept := slot{name: name, t: v.t}, v.value
		if hidden := fn.yield != nil && (name == fn.yield.ready || name == fn.yield.way); hidden || from.usage[name]&(assigned|addressed) != 0 {
			// The closure may outlast an iteration, and each has its own variable.
			if !hidden {
				l.capture(name)
			}
			s.byPointer, s.shared, kept = true, v.parallel == nil, l.zero(l.types.pointerTo(v.t))
			if v.at != nil {
				kept = l.address(v.value)
			}
		}
		c.slots, values = append(c.slots, s), append(values, kept)
	}
	return c, values
}

// numberOf finds a closure among those of a type, or adds it.
func (l *lowerer) numberOf(c *closure, t *shape) (int, *closure) {
	c.size = 8
	for i, known := range l.possibleFor(t).closures {
		l.step()
		if known.function == c.function && slices.Equal(known.slots, c.slots) && (c.made == nil || known.made.env == c.made.env && known.made.precise == c.made.precise) {
			return i, known
		}
		c.size = max(c.size, known.size)
	}
	for _, s := range c.slots {
		c.size += s.size()
	}
	p := l.widen(t)
	if p.closures = append(p.closures, c); 2*len(p.closures) >= abi.LeastAddress {
		l.abandon("split the kernel", "the kernel chooses among more than %d functions", abi.LeastAddress/2-1)
	}
	return len(p.closures) - 1, c
}

// putTogether makes a function of a closure and the word that stands for it.
func (l *lowerer) putTogether(c *closure, word *ir.Value) *function {
	b, fn, offset := l.b, c.function, c.start()
	if c.made != nil {
		made := *c.made
		made.vars, fn.captured = map[*types.Var]*variable{}, &made
	}
	for _, s := range c.slots {
		v := value{t: s.t, at: &place{word, b.I64(offset - 1), 0}, holding: frozen}
		parallel := l.scope.parallel
		if offset += s.size(); s.byPointer {
			v.t = l.types.pointerTo(s.t)
			v = value{t: s.t, at: &place{l.read(v).parts[0], b.I64(0), 0}}
		} else if s.name == nil || fn.captured.usage[s.name]&indexed == 0 {
			v = l.read(v)
		}
		if s.shared {
			parallel = nil
		}
		if s.name == nil {
			fn.receiver = &v
		} else {
			fn.captured.vars[s.name] = &variable{value: v, region: nowhere, parallel: parallel}
		}
	}
	return &fn
}

// callee returns what calls a function value. One that is chosen at run time is the receiver of a function that has nothing else.
func (l *lowerer) callee(v value) *function {
	if v = l.read(v); v.fn != nil || len(v.parts) == 0 || v.parts[0].IsConst() {
		return v.fn
	}
	return &function{receiver: &v}
}

// callChosen calls a function value that is a word.
func (l *lowerer) callChosen(v value, args []value) []value {
	b, word := l.b, v.parts[0]
	l.noteLoaded(v.t.shape, word)
	p := l.relyOn(v.t.shape)
	bits := b.Convert(ir.Bitcast, word, ir.I64)
	tag := bits
	if slices.ContainsFunc(p.closures, func(c *closure) bool { return len(c.slots) > 0 }) {
		tag = b.If(b.NonZero(b.Op(ir.And, bits, b.I64(1))),
			func(*ir.Instr) []*ir.Value { return []*ir.Value{b.Load(ir.I64, word, b.I64(-1), 0)} },
			func(*ir.Instr) []*ir.Value { return []*ir.Value{bits} })[0]
	}
	var linked []load.Callee
	var unknown func()
	if p.hosted {
		for _, c := range l.in.Callees {
			if l.types.resolve(c.Func.Signature(), l.types.functionEnv(c.Func, l.typeArgsOf(c))).shape == v.t.shape {
				linked = append(linked, c)
			}
		}
		unknown = func() { l.insist(b.IsZero(bits), unknownFunctionFault) }
	}
	own := len(p.closures)
	return l.callOneOf(v.t.shape, args, own+len(linked), func(i int) *ir.Value {
		if i < own {
			return b.Op(ir.Eq, tag, b.I64(2*int64(i+1)))
		}
		return b.Op(ir.Eq, bits, l.loadHandle(linked[i-own].Handle))
	}, func(i int, args []value) []value {
		if i < own {
			return l.call(l.putTogether(p.closures[i], word), args)
		}
		c := linked[i-own]
		return l.callGuess(guess{callee: c.Func}, func() *function { return l.declaredFunction(c.Func, l.typeArgsOf(c)) }, args)
	}, unknown)
}

func (l *lowerer) typeArgsOf(c load.Callee) (args []*typ) {
	for _, t := range c.TypeArgs {
		args = append(args, l.types.resolve(t, l.types.root))
	}
	return args
}

package autodiff

import (
	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/format/footprint"
)

// The log is a list of 32-bit words. Each round of a loop that logs has a frame in it, with a
// slot for each value, and says in the frame around it where those lie. A For that logs takes
// rows with a word for each iteration, so neighbouring iterations use neighbouring words, and
// each has as many rows as it needs without asking the others. The function's own slots are variables.

// slot is a value, or something about a construct.
type slot struct {
	value     *ir.Value
	construct *ir.Instr
	role      role
}

type role uint8

const (
	trips    role = iota + 1 // how often a loop went round
	start                    // the row of a loop's first frame, or of its last if they are linked; the first word of a For
	previous                 // the row of the frame before this one
	listed                   // how many active cells a For visited
	cuts                     // how many checkpoints a loop took
	firstCut                 // the row of the first
	cutSize                  // the rows of each
)

func (s slot) typ() ir.Type {
	if s.value != nil {
		return s.value.Type
	}
	return ir.I64
}

type frame struct {
	slots []slot
	rows  map[slot]int64
	size  int64
	// linked tells that other frames lie between those of a loop's rounds, or after that of an iteration.
	linked bool
}

func (p *plan) log(scope *ir.Instr, s slot) {
	p.frameOf(scope).add(s)
}

func (f *frame) add(s slot) {
	if _, known := f.rows[s]; !known {
		f.slots, f.rows[s] = append(f.slots, s), f.size
		f.size += wordsOf(s.typ())
	}
}

func wordsOf(t ir.Type) int64 { return (t.Size() + 3) / 4 }

func (p *plan) frameOf(scope *ir.Instr) *frame {
	if f := p.frames[scope]; f != nil {
		return f
	}
	f := &frame{rows: map[slot]int64{}}
	if p.frames[scope] = f; scope == nil {
		return f
	}
	around := p.scope(scope)
	p.ahead.Keep(scope)
	p.log(around, slot{construct: scope, role: start})
	if p.frames[around].linked = true; around != nil && around.Op == ir.Loop {
		p.log(around, slot{construct: around, role: previous})
	}
	if scope.Op == ir.For && overOf(scope) != nil {
		p.log(around, slot{construct: scope, role: listed})
		for _, index := range scope.Params {
			p.log(scope, slot{value: index})
		}
	}
	return f
}

// logger reads and writes the log.
type logger struct {
	*shadows
	plan  *plan
	class int // of Log.Words

	variables map[slot]ir.Variable
	rows      map[*ir.Instr]*ir.Value // where the current frame of each scope starts
	// In a For, the word of the iteration in row 0, and the words in a row. Both are nil outside one.
	column, width *ir.Value
}

func newLogger(s *shadows, p *plan) *logger {
	l := &logger{shadows: s, plan: p, variables: map[slot]ir.Variable{}, rows: map[*ir.Instr]*ir.Value{}}
	if f := p.frames[nil]; f != nil {
		for _, at := range f.slots {
			l.variables[at] = l.Variable(l.Zero(at.typ()))
		}
		if l.notes.Logs = f.linked; f.linked {
			l.class = l.newClass()
		}
	}
	return l
}

func (l *logger) holder() *ir.Value {
	return l.Emit(ir.Instr{Op: ir.Global, Imm: fieldspec.LogBytes, Args: []*ir.Value{l.I64(int64(len(l.Vars)))}}, ir.Ptr)
}

func (l *logger) words() *ir.Value {
	return loadField(l.Builder, l.holder(), fieldspec.LogWords, l.class)
}

func (l *logger) capacity() *ir.Value {
	return l.Emit(ir.Instr{Op: ir.Extent, Args: []*ir.Value{l.words()}}, ir.I64)
}

// askFor ends the kernel, to be run again, unless the log has so many words.
func (l *logger) askFor(words *ir.Value) {
	l.If(l.Op(ir.SLt, l.capacity(), words), ir.Do(func() {
		args := []*ir.Value{l.holder(), l.I64(fieldspec.LogWanted)}
		l.Store(l.Emit(ir.Instr{Op: ir.Load, Flags: fixedMember, Imm: 8, Args: args}, ir.Ptr), l.I64(0), words)
		l.Return()
	}), nil)
}

func (l *logger) addLogPlaces() {
	if !l.notes.Logs {
		return
	}
	holder := len(l.Footprint.Places)
	l.Footprint.Places = append(l.Footprint.Places,
		footprint.Place{Kind: footprint.Var, Name: "tape", Parent: len(l.Vars), Size: fieldspec.LogBytes, Reads: true},
		footprint.Place{Kind: footprint.Field, Name: "tape.Words", Parent: holder, Offset: fieldspec.LogWords, Reads: true, Writes: true, Class: l.class},
		footprint.Place{Kind: footprint.Pointer, Name: "tape.Wanted", Parent: holder, Offset: fieldspec.LogWanted, Size: 8, Writes: true},
	)
}

func (l *logger) has(scope *ir.Instr, s slot) bool {
	f := l.plan.frames[scope]
	if f == nil {
		return false
	}
	_, logged := f.rows[s]
	return logged
}

// word returns the address of the word so many rows past a row.
func (l *logger) word(row *ir.Value, past int64) *ir.Value {
	index := l.Op(ir.Add, row, l.I64(past))
	if l.column != nil {
		index = l.Op(ir.Add, l.Op(ir.Mul, index, l.width), l.column)
	}
	return l.Emit(ir.Instr{Op: ir.Cell, Imm: 4, Args: []*ir.Value{l.words(), index}}, ir.Ptr)
}

// put writes a slot, if the scope's frame has it.
func (l *logger) put(scope *ir.Instr, s slot, v *ir.Value) {
	switch {
	case !l.has(scope, s):
	case scope == nil:
		l.variables[s].Set(v)
	default:
		l.putAt(l.rows[scope], l.plan.frames[scope].rows[s], l.relative(s, v))
	}
}

func (l *logger) putAt(row *ir.Value, past int64, v *ir.Value) {
	switch t := v.Type; {
	case t == ir.F32:
		l.Store(l.word(row, past), l.I64(0), v)
	case t.Size() <= 4:
		l.Store(l.word(row, past), l.I64(0), l.Convert(ir.ZExt, v, ir.I32))
	default:
		bits := l.Convert(ir.Bitcast, v, ir.I64)
		l.Store(l.word(row, past), l.I64(0), l.Convert(ir.Trunc, bits, ir.I32))
		l.Store(l.word(row, past+1), l.I64(0), l.Convert(ir.Trunc, l.Op(ir.LShr, bits, l.I64(32)), ir.I32))
	}
}

func (l *logger) get(scope *ir.Instr, s slot) *ir.Value {
	if scope == nil {
		return l.variables[s].Get()
	}
	return l.absolute(s, l.getAt(l.rows[scope], l.plan.frames[scope].rows[s], s.typ()))
}

func (l *logger) getAt(row *ir.Value, past int64, t ir.Type) *ir.Value {
	load := func(t ir.Type, i int64) *ir.Value { return l.Load(t, l.word(row, past+i), l.I64(0), 0) }
	switch {
	case t == ir.F32:
		return load(t, 0)
	case t == ir.Bool:
		return l.Op(ir.Eq, load(ir.I32, 0), l.Int(ir.I32, 1))
	case t.Size() <= 4:
		return l.Convert(ir.Trunc, load(ir.I32, 0), t)
	default:
		high := l.Op(ir.Shl, l.Convert(ir.ZExt, load(ir.I32, 1), ir.I64), l.I64(32))
		return l.Convert(ir.Bitcast, l.Op(ir.Or, high, l.Convert(ir.ZExt, load(ir.I32, 0), ir.I64)), t)
	}
}

// iterations returns how many a For over the extents has.
func (l *logger) iterations(extents []*ir.Value) *ir.Value {
	total := l.I64(1)
	for _, n := range extents {
		total = l.Op(ir.Mul, total, l.Op(ir.SMax, n, l.I64(0)))
	}
	return total
}

// ordinal returns the place of an iteration among those of its For.
func (l *logger) ordinal(extents, indices []*ir.Value) *ir.Value {
	number := indices[0]
	for axis := 1; axis < len(indices); axis++ {
		number = l.Op(ir.Add, l.Op(ir.Mul, number, extents[axis]), indices[axis])
	}
	return number
}

// enter makes the log that of an iteration of a For, until the result is called.
func (l *logger) enter(loop *ir.Instr, first, width, ordinal *ir.Value) (leave func()) {
	l.column, l.width, l.rows[loop] = l.Op(ir.Add, first, ordinal), width, l.I64(0)
	return func() { l.column, l.width = nil, nil }
}

// given returns values that are passed to receivers, with zeros for those that a sweep has no use for.
func (l *logger) given(n *analysis.Liveness, values, receivers []*ir.Value) []*ir.Value {
	all := make([]*ir.Value, len(values))
	for i, v := range values {
		if all[i] = l.Zero(v.Type); n.Uses(receivers[i]) {
			all[i] = l.Value(v)
		}
	}
	return all
}

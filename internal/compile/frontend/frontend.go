// Package frontend lowers a type-checked kernel to IR. Every refusal lives here.
//
// It inlines calls, which specialises them for their constants and functions, but
// for recursion and for large helpers that are called often: see routine. A
// variable that never changes is bound to SSA values; any other is an ir.Local
// in gc's layout, which later passes promote. The specification is what gc
// makes of the same source for amd64, down to the order of evaluation and the
// wording of panics.
package frontend

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/format/footprint"
	"github.com/kiln/kiln/internal/format/metadata"
)

// Options choose a variant of a kernel.
type Options struct {
	// Debug ignores the kernel's fastmath and unchecked.
	Debug bool
	// Const holds each const= parameter's memory by name. If nil, they are ordinary parameters.
	Const map[string][]byte
	// Derive keeps what package machine says about derivatives.
	Derive bool
	// AllMistakes goes on after a refusal, to find the others.
	AllMistakes bool
}

// Result is a lowered kernel. Func's text and Signature are all that the compiler consumes.
type Result struct {
	Func      *ir.Func
	Sites     []abi.Site
	Vars      []metadata.Var // the table of abi.Frame.Vars
	Footprint footprint.Map
	Signature string
	// Parts has a digest of each reached function, constant and type of the user's, to explain a cache miss.
	Parts map[string]string
}

// Lower makes IR of a kernel. A refusal is an *embedded.Error, or with AllMistakes several that are joined.
func Lower(in *load.Instance, opt Options) (*Result, error) {
	p := newPlan()
	a := p.share(in, opt, p.settle(in, opt))
	if first, refused := a.err.(*embedded.Error); refused && opt.AllMistakes && !a.tooLarge { //nolint:errorlint // try does not wrap it
		l := p.try(in, opt, true)
		l.noteMistake(first)
		return nil, l.allMistakes()
	}
	return a.result, a.err
}

func (l *lowerer) lower(constants map[string][]byte) *Result {
	signature := l.kernel(constants)
	f := l.b.Finish()
	pointers := l.analysePointers(f)
	l.checkWrites(pointers)
	l.checkReturnedError(pointers)
	l.moveEscapes(f, pointers)
	return &Result{Func: f, Sites: l.sites, Vars: l.vars, Footprint: pointers.reach(f), Signature: signature, Parts: l.parts()}
}

func newLowerer(in *load.Instance, b *ir.Builder, p *plan) *lowerer {
	return &lowerer{
		in: in, b: b, plan: p, types: p.types, scope: &scope{},
		surveys: map[instance]*survey{}, methods: map[methodKey]method{}, varIndex: map[metadata.Var]int{}, locals: map[*ir.Value]*object{},
		routines: map[string]routine{}, copies: map[*ast.BlockStmt]copies{}, captures: map[ast.Node][]*types.Var{},
		boxes: map[*typ][]*ir.Value{}, unboxed: map[*ir.Value]unboxing{}, retagged: map[*typ]bool{},
	}
}

// lowerer is the state of one call of Lower, or of a Runtime's Call.
type lowerer struct {
	in                  *load.Instance
	b                   *ir.Builder
	plan                *plan
	types               *typeTable
	fastMath, unchecked bool
	derive              bool
	// Only a Runtime has these.
	buffer *ir.Value
	extern Extern

	frame  *frame
	scope  *scope
	region region
	// at is the innermost place in the user's code, which faults and refusals name.
	at token.Pos

	surveys  map[instance]*survey
	methods  map[methodKey]method
	sites    []abi.Site
	vars     []metadata.Var
	varTypes []*typ
	varIndex map[metadata.Var]int
	args     *shape
	locals   map[*ir.Value]*object
	writes   []write
	resliced []*ir.Value // the elements of slices that may grow past their length

	routines map[string]routine
	copies   map[*ast.BlockStmt]copies
	captures map[ast.Node][]*types.Var
	anchors  int // counts Fors and atomics

	// boxes has the roots of the second words of the interfaces that the kernel makes.
	boxes   map[*typ][]*ir.Value
	unboxed map[*ir.Value]unboxing
	// retagged has the types of the host's values that an assertion gives a tag.
	retagged map[*typ]bool

	handles       *handles  // once an interface of the host's is looked into
	binding       guess     // whose receiver is being found
	comparing     int       // how many interfaces the values being compared lie in
	returnedError *ir.Value // its second word

	// tolerant is set while a refusal ends only its statement.
	tolerant bool
	mistakes []*embedded.Error
	tooLarge bool

	steps, regions int
	localBytes     int64
	fieldFors      int // around the code that is being lowered
}

// moveTo notes the place being lowered, unless that is in kiln's own packages.
func (l *lowerer) moveTo(pos token.Pos) {
	if !l.frame.library {
		l.at, l.b.Pos = pos, int(pos)
	}
}

package calls

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Flatten replaces calls by a machine: a loop over the states that the calls cut their functions into.
//
//	func f -> n { if n == 0 { break f, 1 }; x = call f, n-1; break f, n*x }; y = call f, a
//	=>  link[0] = done; loop {
//	        if state == entry { if n == 0 { x = 1; state = link[depth--] } else { saved[depth] = n; link[++depth] = back; n-- } }
//	        if state == back { x *= saved[depth]; state = link[depth--] }
//	        if state == done { break }
//	    }
//
// Each call gets a machine of its own if the copies are small. Otherwise those of one For, or of the serial code,
// share one, whose states also have the code between them. A For stays whole inside its state, and so stays parallel.
// A CPU keeps the functions that it can call: those without a For, a reduction, or a field that is quantised or in a tree.
func Flatten(u *pass.Unit) { flatten(u, purpose{native: !u.IsGPU()}) }

// purpose tells what comes after flatten.
type purpose struct{ native, derive, reverse bool }

// Bounds on what flatten makes, as each For has copies of the functions that it calls.
const (
	maxInstructions, maxUntrustedInstructions = 1_000_000, 100_000
	maxBytes, maxUntrustedBytes               = 1 << 30, 4 << 20
	// maxStacks is how many the machines of one For may have between them, before they become one.
	maxStacks = 8
)

type flattener struct {
	*ir.Rewriter
	*analysis.CallGraph
	purpose
	unit     *pass.Unit
	nesting  *analysis.Nesting
	aliasing analysis.Aliasing

	// flattened has the functions that go, and holders their calls and the constructs around those, up to a For.
	flattened, holders map[*ir.Instr]bool
	// hosts has one for each of its instructions.
	hosts map[*ir.Instr]*host

	machine *machine // that is being emitted
	bytes   int64    // of variables
}

// host is the instructions that one machine replaces.
type host struct {
	instrs []*ir.Instr
	after  []*ir.Instr // which may use their values
	budget budget      // of each stack
}

func flatten(u *pass.Unit, why purpose) {
	if len(u.Fn.Functions()) == 0 {
		return
	}
	serialise(u)
	f := &flattener{
		Rewriter: ir.NewRewriter(u.Fn), CallGraph: analysis.CallGraphOf(u.Fn), purpose: why,
		unit: u, nesting: analysis.NestingOf(u.Fn), aliasing: analysis.AliasingOf(u.Fn.Body),
		holders: map[*ir.Instr]bool{}, hosts: map[*ir.Instr]*host{},
	}
	f.flattened = f.Reaching(func(in *ir.Instr) bool { return !why.native || mustBeSeen(in) || needsRuntime(u, in) })
	for _, call := range u.Fn.Body.Find(f.isFlattened) {
		for in := call; in != nil && in.Op != ir.For && !f.holders[in]; in = f.nesting.Parent[in.ID] {
			f.holders[in] = true
		}
	}
	if len(f.holders) == 0 {
		return
	}
	f.chooseHosts(u.Fn.Main(), false)
	u.Fn.Body.Walk(func(in *ir.Instr) {
		if in.Op == ir.For {
			f.chooseHosts(in.Regions[0], true)
		}
	})
	f.Visit = f.visit
	u.Rewrite(f.Rewriter)
	promote(u)
}

// needsRuntime reports whether an instruction names a field whose code depends on what is around it.
func needsRuntime(u *pass.Unit, in *ir.Instr) bool {
	return in.Op == ir.Field && (u.LayoutOf(in.Result()).InTree() || u.LayoutOf(in.Result()).Quantised())
}

func (f *flattener) isFlattened(in *ir.Instr) bool {
	return analysis.IsCall(in) && f.flattened[f.Callee(in)]
}

func (f *flattener) holds(in *ir.Instr) bool { return f.holders[in] }

// callsIn returns the calls to flatten, but for those in a For.
func (f *flattener) callsIn(instrs []*ir.Instr) (calls []*ir.Instr) {
	for _, in := range instrs {
		if !f.holds(in) {
			continue
		}
		if analysis.IsCall(in) {
			calls = append(calls, in)
		}
		for _, r := range in.Regions {
			calls = append(calls, f.callsIn(r.Instrs)...)
		}
	}
	return calls
}

// reached returns the groups that a machine for some calls has, callees first.
func (f *flattener) reached(calls []*ir.Instr) (groups []*analysis.Group) {
	seen := map[*analysis.Group]bool{}
	var visit func(calls []*ir.Instr)
	visit = func(calls []*ir.Instr) {
		for _, call := range calls {
			if group := f.GroupOf(f.Callee(call)); !seen[group] {
				seen[group] = true
				for _, fn := range group.Functions {
					visit(f.callsIn(fn.Regions[0].Instrs))
				}
				groups = append(groups, group)
			}
		}
	}
	visit(calls)
	return groups
}

// weigh returns the size of a machine for some calls, and the number of its stacks.
func (f *flattener) weigh(calls []*ir.Instr) (size, stacks int) {
	for _, group := range f.reached(calls) {
		for _, fn := range group.Functions {
			size += ownSize(fn)
		}
		if group.Recursive {
			stacks++
		}
	}
	return size, stacks
}

// chooseHosts plans the machines of a For's body, or of the serial code.
func (f *flattener) chooseHosts(body *ir.Region, parallel bool) {
	calls, whole := f.callsIn(body.Instrs), budgetFor(f.unit, parallel)
	sharedSize, sharedStacks := f.weigh(calls)
	size, stacks := 0, 0
	for i := range calls {
		ownSize, ownStacks := f.weigh(calls[i : i+1])
		if size, stacks = size+ownSize, stacks+ownStacks; size > sharedSize+freeGrowth(f.unit.Options) || stacks > max(maxStacks, sharedStacks) {
			shared := f.narrowest(body)
			shared.budget = whole.split(sharedStacks)
			for _, in := range shared.instrs {
				f.hosts[in] = shared
			}
			return
		}
	}
	for i, call := range calls {
		f.hosts[call] = &host{instrs: calls[i : i+1], budget: whole.split(stacks)}
	}
}

// narrowest returns the shortest run of instructions that has all calls of a region.
func (f *flattener) narrowest(r *ir.Region) *host {
	first, last := slices.IndexFunc(r.Instrs, f.holds), len(r.Instrs)-1
	for !f.holds(r.Instrs[last]) {
		last--
	}
	arms := slices.DeleteFunc(slices.Clone(r.Instrs[first].Regions), func(arm *ir.Region) bool { return !slices.ContainsFunc(arm.Instrs, f.holds) })
	if first == last && len(arms) == 1 {
		return f.narrowest(arms[0])
	}
	return &host{instrs: r.Instrs[first : last+1], after: r.Instrs[last+1:]}
}

func (f *flattener) visit(in *ir.Instr) bool {
	outer, h := f.machine, f.hosts[in]
	switch {
	case outer != nil && outer.owned[in]:
		return outer.visit(in)
	case h == nil:
		if in.Op == ir.Local {
			f.bytes += in.Imm
		}
		return f.flattened[in]
	case f.isTooLarge():
		f.Unreachable()
	case in == h.instrs[0]:
		f.machine = newMachine(f, h)
		f.machine.emit()
		f.machine = outer
		f.isTooLarge()
	}
	return true
}

// isTooLarge also refuses the kernel.
func (f *flattener) isTooLarge() bool {
	over := f.Emitted() > maxInstructions || f.bytes > maxBytes ||
		f.unit.Untrusted && (f.Emitted() > maxUntrustedInstructions || f.bytes > maxUntrustedBytes)
	if over {
		f.unit.Refusal = pass.ErrTooLarge
	}
	return over
}

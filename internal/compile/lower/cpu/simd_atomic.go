package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// atomic emits an Atomic, Reduce, Update or CAS.
func (s *spmd) atomic(instrs []*ir.Instr) {
	in := instrs[0]
	address, t := s.Address(in), in.AccessType().Vector(s.width())
	s.remarkScalar(in)
	switch {
	case !analysis.Synchronises(in) && address == analysis.Uniform:
		values := s.Op(ir.Select, s.mask, s.vector(in.Args[2]), s.Identity(abi.Combine(in.Imm), t))
		args := append(s.Values(in.Args[:2]), acrossLanes(s.Builder, ir.CombineOps[in.Imm], values))
		s.CopyWith(in, args)
		s.skim(instrs[:1], 1, func() { s.skimmer.take(args[0], args[1], args[2]) })
		return
	case in.Op == ir.Update && address == analysis.Strided(t.Size()):
		pointer, offset, terms := s.Value(in.Args[0]), s.Value(in.Args[1]), s.vector(in.Args[2])
		values := s.Op(ir.CombineOps[in.Imm], loadMasked(s.Builder, t, pointer, offset, s.mask), terms)
		storeMasked(s.Builder, pointer, offset, values, s.mask)
		s.skim(instrs[:1], 1, func() {
			term := stage(s.Builder, terms)
			eachLane(s.Builder, s.mask, func(lane *ir.Value) {
				s.skimmer.take(pointer, s.Op(ir.Add, offset, s.Op(ir.Mul, lane, s.I64(t.Size()))), term(lane))
			})
		})
		return
	}

	// Lanes may meet at one address, so they take turns. The members of a struct share a turn.
	group, offsets := instrs[:1], []int64{0}
	if !analysis.Synchronises(in) {
		group, offsets = s.companions(instrs, analysis.MaxStride)
	}
	pointers, indices, scale := s.indexed(in.Args[0], in.Args[1])
	pointer, index := stage(s.Builder, pointers), stage(s.Builder, indices)
	var operands []func(lane *ir.Value) *ir.Value
	runs := runsOf(group, offsets, s.width())
	s.catchUp(instrs, group, func(member *ir.Instr) {
		for _, operand := range member.Args[2:] {
			operands = append(operands, runs.stage(s, len(operands), s.vector(operand)))
		}
	})
	place := func(lane *ir.Value) (root, offset *ir.Value) {
		return pointer(lane), s.Op(ir.Mul, s.Resize(index(lane), ir.I64, true), s.I64(scale))
	}
	turn := func(lane *ir.Value, emit func(member *ir.Instr, args []*ir.Value)) {
		root, offset := place(lane)
		for i, member := range group {
			args := []*ir.Value{root, s.Op(ir.Add, offset, s.I64(offsets[i])), operands[i](lane)}
			if in.Op == ir.CAS {
				args = append(args, operands[1](lane))
			}
			emit(member, args)
		}
	}
	if analysis.Synchronises(in) {
		s.loaded(in, collectLanes(s.Builder, s.stored(in.Result().Type), s.mask, func(lane *ir.Value) *ir.Value {
			turn(lane, s.CopyWith)
			return s.Value(in.Result())
		}))
		return
	}
	// A sum's atomic and its skim are long code, so members that are alike share one copy of it.
	rolledTurn := turn
	if len(group) > 1 && !slices.ContainsFunc(group, func(member *ir.Instr) bool { return member.Combiner() != in.Combiner() }) {
		rolledTurn = func(lane *ir.Value, emit func(member *ir.Instr, args []*ir.Value)) {
			var all [][]*ir.Value
			turn(lane, func(_ *ir.Instr, args []*ir.Value) { all = append(all, args) })
			eachOf(s.Builder, all, func(args []*ir.Value) { emit(in, args) })
		}
	}
	if in.ReducesSum() {
		eachLane(s.Builder, s.mask, func(lane *ir.Value) { rolledTurn(lane, s.CopyWith) })
		return
	}
	if len(runs) > 0 {
		s.remark(in, "neighbours updated together")
	}
	eachLane(s.Builder, s.mask, func(lane *ir.Value) {
		root, offset := place(lane)
		for i, member := range group {
			switch at, r := s.Op(ir.Add, offset, s.I64(offsets[i])), runs[i]; {
			case r == nil:
				s.CopyWith(member, []*ir.Value{root, at, operands[i](lane)})
			case r.members[0] == i:
				terms := r.load(s, lane, 0, member.AccessType().Vector(len(r.members)))
				s.Store(root, at, s.Op(ir.CombineOps[member.Imm], s.Load(terms.Type, root, at, 0), terms))
			}
		}
	})
	take := func(member *ir.Instr, args []*ir.Value) {
		if updatesSum(member) {
			s.skimmer.take(args[0], args[1], args[2])
		}
	}
	s.skim(group, scatterWeight, func() { eachLane(s.Builder, s.mask, func(lane *ir.Value) { rolledTurn(lane, take) }) })
}

// eachOf emits a loop over lists of values that have the same types.
func eachOf(b *ir.Builder, lists [][]*ir.Value, body func(values []*ir.Value)) {
	b.Count(b.I64(0), b.I64(int64(len(lists))), func(k *ir.Value) {
		values := slices.Clone(lists[0])
		for i, list := range lists[1:] {
			for j, v := range list {
				values[j] = b.Op(ir.Select, b.Op(ir.Eq, k, b.I64(int64(i+1))), v, values[j])
			}
		}
		body(values)
	})
}

// updateRun is some updates of neighbouring scalars, which each lane makes as one short vector.
type updateRun struct {
	members []int // of their group, in the order of their addresses
	terms   []*ir.Value
	memory  *ir.Value // has the terms, transposed
}

// updateRuns are by the number of each member.
type updateRuns map[int]*updateRun

func runsOf(group []*ir.Instr, offsets []int64, lanes int) updateRuns {
	runs, size := updateRuns{}, group[0].AccessType().Size()
	if group[0].Op != ir.Update || slices.ContainsFunc(group, func(in *ir.Instr) bool {
		return in.Combiner() != group[0].Combiner() || in.AccessType() != group[0].AccessType()
	}) {
		return runs
	}
	for _, start := range slices.Sorted(slices.Values(offsets)) {
		var members []int
		for at := start; at < start+structBytes && len(members) < lanes; at += size {
			i := slices.Index(offsets, at)
			if i < 0 || runs[i] != nil {
				break
			}
			members = append(members, i)
		}
		r := &updateRun{members: members[:len(members)&^1]}
		r.terms = make([]*ir.Value, len(r.members))
		for _, i := range r.members {
			runs[i] = r
		}
	}
	return runs
}

// stage is the function of that name for a member's terms. The last of a run stores those of all.
func (runs updateRuns) stage(s *spmd, member int, terms *ir.Value) func(lane *ir.Value) *ir.Value {
	r := runs[member]
	if r == nil {
		return stage(s.Builder, terms)
	}
	k := slices.Index(r.members, member)
	if r.terms[k] = terms; !slices.Contains(r.terms, nil) {
		r.memory = s.Root(ir.Local, int64(len(r.terms))*terms.Type.VectorSize())
		for i, row := range s.transposeParts(slices.Clone(r.terms)) {
			s.Store(r.memory, s.I64(int64(i)*row.Type.VectorSize()), row)
		}
	}
	return func(lane *ir.Value) *ir.Value { return r.load(s, lane, k, terms.Type.Scalar()) }
}

// load reads a lane's terms, from the kth on.
func (r *updateRun) load(s *spmd, lane *ir.Value, k int, t ir.Type) *ir.Value {
	n := int64(len(r.members))
	at := s.Op(ir.Add, s.Op(ir.Mul, s.Op(ir.And, lane, s.I64(n-1)), s.I64(s.Lanes)), s.Op(ir.And, lane, s.I64(-n)))
	return s.Load(t, r.memory, s.Op(ir.Mul, s.Op(ir.Add, at, s.I64(int64(k))), s.I64(t.Size())), 0)
}

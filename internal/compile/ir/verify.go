package ir

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Verify reports the first broken rule of structure, scope or type, or the first operation that is not legal at the stage.
func Verify(f *Func, stage Stage) error {
	v := verifier{stage: stage, visible: make([]*Value, f.values), jumps: map[*Instr]int{}}
	v.functions = f.FunctionsByNumber()
	return v.region(f.Body, nil)
}

type verifier struct {
	stage   Stage
	visible []*Value // by ID
	open    []*Instr
	jumps   map[*Instr]int
	seen    int

	functions map[int]*Instr
}

func (v *verifier) region(r *Region, owner *Instr) error {
	if len(r.Instrs) == 0 || !r.Last().Op.Terminates() {
		return errors.New("a region has no terminator")
	}
	for _, in := range r.Instrs {
		v.seen++
		number := v.seen
		if err := v.instr(in, in == r.Last(), owner); err != nil {
			return fmt.Errorf("instruction %d, %s: %w", number, in.Op, err)
		}
		if err := v.inside(in); err != nil {
			return err
		}
		v.show(in.Results, in.Op != Function)
	}
	for _, in := range r.Instrs {
		v.show(in.Results, false)
	}
	return nil
}

func (v *verifier) show(values []*Value, visible bool) {
	for _, value := range values {
		v.visible[value.ID] = nil
		if visible {
			v.visible[value.ID] = value
		}
	}
}

func (v *verifier) inside(in *Instr) error {
	if len(in.Regions) == 0 {
		return nil
	}
	v.open = append(v.open, in)
	v.jumps[in] = 0
	v.show(in.Params, true)
	for _, r := range in.Regions {
		if err := v.region(r, in); err != nil {
			return err
		}
	}
	v.show(in.Params, false)
	v.open = v.open[:len(v.open)-1]
	if v.jumps[in] != len(in.Jumps) {
		return fmt.Errorf("a %s lists %d breaks but has %d", in.Op, len(in.Jumps), v.jumps[in])
	}
	return nil
}

func (v *verifier) instr(in *Instr, last bool, owner *Instr) error {
	for i, arg := range in.Args {
		if arg == nil || !arg.IsConst() && (arg.ID >= len(v.visible) || v.visible[arg.ID] != arg) {
			return fmt.Errorf("argument %d is not visible here", i)
		}
	}
	if in.Op.Terminates() && !last {
		return errors.New("it is not at the end of its region")
	}
	d := &ops[in.Op]
	switch {
	case !in.Op.LegalAt(v.stage):
		return fmt.Errorf("it is not legal at the stage %q", v.stage)
	case v.stage&withVectors == 0 && (slices.ContainsFunc(in.Args, isVector) || slices.ContainsFunc(in.Results, isVector)):
		return fmt.Errorf("vectors are not legal at the stage %q", v.stage)
	case len(in.Regions) != regionCount(in.Op):
		return fmt.Errorf("it has %d regions", len(in.Regions))
	case !d.accepts(in) || !picksFit(in):
		return fmt.Errorf("wrong types: %v gives %v", Types(in.Args), Types(in.Results))
	case in.Imm < d.imm.Min || in.Imm > d.imm.Max:
		return fmt.Errorf("#%d is no %s", in.Imm, cmp.Or(d.imm.meaning, "part of it"))
	case in.Op == Break, in.Op == Return:
		return v.jump(in)
	case in.Op == Function && v.functions[int(in.Imm)] != in:
		return errors.New("it is defined twice, or is not at the start of the kernel")
	case in.Op == Call:
		return v.call(in)
	case in.Op == Continue && (owner == nil || owner.Op != Loop || !sameTypes(in.Args, owner.Params)):
		return errors.New("it does not end a loop with such parameters")
	}
	return nil
}

func (v *verifier) call(in *Instr) error {
	switch fn := v.functions[in.Callee()]; {
	case fn == nil:
		return fmt.Errorf("there is no function %d", in.Callee())
	case !sameTypes(in.CallArgs(), fn.Params), len(fn.Jumps) > 0 && !sameTypes(in.Results, fn.Results):
		return fmt.Errorf("it does not fit a function from %v to %v", Types(fn.Params), Types(fn.Results))
	}
	return nil
}

func isVector(v *Value) bool { return v.Type.IsVector() }

func picksFit(in *Instr) bool {
	if in.Op != Shuffle {
		return len(in.Picks) == 0
	}
	outside := func(pick int) bool { return pick < 0 || pick >= len(in.Args)*int(in.Args[0].Type.Lanes) }
	return len(in.Picks) == int(in.Result().Type.Lanes) && !slices.ContainsFunc(in.Picks, outside)
}

func (v *verifier) jump(in *Instr) error {
	for _, around := range slices.Backward(v.open) {
		if around == in.Target {
			v.jumps[around]++
			if !sameTypes(in.Args, around.Results) {
				return fmt.Errorf("it gives %v for %v", Types(in.Args), Types(around.Results))
			}
			return nil
		}
		if around.Op.has(sealed) {
			return fmt.Errorf("it leaves a %s", around.Op)
		}
	}
	if in.Op == Break {
		return errors.New("its target is not around it")
	}
	return nil
}

func regionCount(op Op) int {
	switch {
	case op.has(forks):
		return 2
	case op.has(nests):
		return 1
	}
	return 0
}

func sameTypes(a, b []*Value) bool {
	return slices.EqualFunc(a, b, func(x, y *Value) bool { return x.Type == y.Type })
}

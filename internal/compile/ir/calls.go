package ir

import "slices"

// Function defines function number n, whose body gets no value from outside but constants. It returns what body
// does, or what a break to self gives. It goes to the start of the kernel, whatever is being built.
func (b *Builder) Function(n int, params []Type, body func(self *Instr, params []*Value) []*Value) {
	in := &Instr{Op: Function, Imm: int64(n)}
	for _, t := range params {
		b.addParam(in, t)
	}
	outer, lastArm := b.known, b.lastArm
	b.known = known{}
	b.fill(in, func() { b.Break(in, body(in, in.Params)...) })
	b.known, b.lastArm = outer, lastArm
	if len(in.Jumps) > 0 {
		for _, v := range in.Jumps[0].Args {
			in.Results = append(in.Results, b.Func.newValue(v.Type, in))
		}
	}
	b.Func.Body.Instrs = slices.Insert(b.Func.Body.Instrs, len(b.Func.Functions()), b.Func.number(in))
}

// Call calls function number n, which need not be defined yet. It faults at the site if the stack runs out.
func (b *Builder) Call(n, site int, args []*Value, results []Type) []*Value {
	values := make([]*Value, len(results))
	if b.Dead() {
		for i, t := range results {
			values[i] = b.Zero(t)
		}
		return values
	}
	in := &Instr{Op: Call, Imm: int64(site), Args: append([]*Value{b.I64(int64(n))}, args...)}
	for i, t := range results {
		values[i] = b.Func.newValue(t, in)
	}
	in.Results = slices.Clone(values)
	b.append(in)
	return values
}

// Callee returns the number of the function that a call calls.
func (in *Instr) Callee() int { return int(in.Args[0].Int()) }

// CallArgs returns what a call passes.
func (in *Instr) CallArgs() []*Value { return in.Args[1:] }

// Functions returns the functions, with which the body starts.
func (f *Func) Functions() []*Instr {
	n := 0
	for n < len(f.Body.Instrs) && f.Body.Instrs[n].Op == Function {
		n++
	}
	return f.Body.Instrs[:n:n]
}

// Main returns the body without its functions.
func (f *Func) Main() *Region { return &Region{f.Body.Instrs[len(f.Functions()):]} }

// FunctionsByNumber indexes Functions.
func (f *Func) FunctionsByNumber() map[int]*Instr {
	byNumber := map[int]*Instr{}
	for _, fn := range f.Functions() {
		byNumber[int(fn.Imm)] = fn
	}
	return byNumber
}

// RemoveUncalled deletes, in place, the functions that no chain of calls from Main reaches.
func (f *Func) RemoveUncalled() {
	if len(f.Functions()) == 0 {
		return
	}
	uncalled := f.FunctionsByNumber()
	var visit func(in *Instr)
	visit = func(in *Instr) {
		if in.Op != Call {
			return
		}
		if fn := uncalled[in.Callee()]; fn != nil {
			delete(uncalled, in.Callee())
			fn.Regions[0].Walk(visit)
		}
	}
	f.Main().Walk(visit)
	f.Body.Instrs = slices.DeleteFunc(f.Body.Instrs, func(in *Instr) bool { return in.Op == Function && uncalled[int(in.Imm)] != nil })
}

// Types returns the type of each value.
func Types(values []*Value) []Type {
	list := make([]Type, len(values))
	for i, v := range values {
		list[i] = v.Type
	}
	return list
}

func (r *Rewriter) copyFunction(in *Instr) {
	r.Function(int(in.Imm), Types(in.Params), func(self *Instr, params []*Value) []*Value {
		self.Flags = in.Flags
		r.inheritAll(in.Params, params)
		return r.Arm(in, 0)(self)
	})
}

func (r *Rewriter) copyCall(in *Instr, args []*Value) {
	results := r.Call(int(args[0].Int()), int(in.Imm), args[1:], Types(in.Results))
	if r.Dead() {
		r.Bind(in.Results, results...)
		return
	}
	r.region.Last().Flags = in.Flags
	r.inheritAll(in.Results, results)
}

func (r *Rewriter) inheritAll(old, values []*Value) {
	for i, v := range values {
		r.Inherit(v, old[i].Range)
	}
	r.Bind(old, values...)
}

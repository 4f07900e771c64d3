package randkernel

import "fmt"

// rowPasses writes one to three serial passes along each row. Each may use what the last one left.
func (n *nest) rowPasses() {
	n.least[1] = 1
	source := n.matrix(n.inputType(), "n0", "n1")
	n.independent([]axis{{"i", "n0"}}, func() {
		if source.form == resliced && !source.transposed && source.slicing != openEnded {
			n.note(source, []string{"i", "0"})
			n.lengths["n1"] = "len(" + n.row(source, []string{"i"}) + ")"
		}
		r := &rowPass{nest: n, source: source, scalar: "alpha"}
		passes := pick(n.generator, 1, 1, 1, 2, 2, 3)
		for range passes {
			n.choose(
				option{4, func() { r.scan(passes == 1) }}, option{5, r.recurrence}, option{2, r.tridiagonal},
				option{5, r.argExtreme}, option{2, r.search}, option{1, r.compaction}, option{3, r.withEnds}, option{3, r.channels},
				option{4, r.gated}, option{4, r.leaving}, option{4, r.sliding}, option{2, r.cascade},
				option{only(passes > 1, 6), r.reduction}, option{only(r.scalar != "alpha", 8), r.normalise},
			)
		}
	})
}

// rowPass writes loops over j along the row i.
type rowPass struct {
	*nest
	source *matrix
	scalar string // the last pass's result
}

func (r *rowPass) read(j string) string { return r.converted(r.source.typ, r.at(r.source, "i", j)) }

// target returns where a pass writes its row, which may be in place.
func (r *rowPass) target() *matrix {
	if r.source.typ == r.element && r.chance(30) {
		return r.source
	}
	return r.matrix(r.element, "n0", "n1")
}

// result keeps a value for each row.
func (r *rowPass) result(t *typ, value string) { r.store(r.matrix(t, "n0"), "=", value, "i") }

func (r *rowPass) variable(start string) string {
	name := r.name("s")
	r.line("var %s %s = %s\n_ = %[1]s", name, r.element.name, start) // a pass may only assign to it
	return name
}

// each writes a loop over the row from its element first on, in which v is the source's element.
func (r *rowPass) each(first string, backwards bool, body func()) {
	r.loopOver("j", first, "n1", backwards, func() {
		r.line("v := %s\n_ = v", r.read("j"))
		r.disturb("v")
		body()
	})
}

// combine writes an associative update of s by v, or one that only looks so.
func (r *rowPass) combine(s string) {
	forms := []string{"%[1]s += v", "%[1]s += v", "%[1]s += v", "%[1]s += v*v", "%[1]s -= v", "%[1]s = max(%[1]s, v)", "%[1]s = min(v, %[1]s)",
		"if v > %[1]s {\n%[1]s = v\n}", "if v > 0 {\n%[1]s += v\n}", "if v < beta {\n%[1]s++\n}"}
	if r.element.isInteger() {
		forms = append(forms, "%[1]s ^= v", "%[1]s |= v", "%[1]s *= v | 1")
	}
	r.line(r.either(r.one(forms...), "%[1]s = v - %[1]s", "%[1]s = max(%[1]s+v, 0)", "if v <= %[1]s {\n%[1]s = v\n}", "if !(v < %[1]s) {\n%[1]s = v\n}",
		"if v == 0 {\n%[1]s = 0\n}\n%[1]s += v", "if v > 0 {\n%[1]s = v\n}", "%[1]s += v\n%[1]s = min(%[1]s, 9)", "%[1]s += v\n%[1]s -= beta"), s)
}

func (r *rowPass) scan(alone bool) {
	if alone {
		r.maybeFastMath()
	}
	out, s, exclusive := r.target(), r.variable(r.one("0", "0", r.scalar)), r.chance(25)
	r.each("0", r.chance(15), func() {
		if exclusive {
			r.store(out, "=", s, "i", "j")
		}
		if r.combine(s); !exclusive {
			r.store(out, r.either("=", "+="), r.either(s, s+" - v", s+" * beta"), "i", "j")
		}
	})
	if r.chance(40) {
		r.result(r.element, s)
	}
	r.source, r.scalar = out, s
}

// recurrence carries one or two values along the row, in variables or through memory.
func (r *rowPass) recurrence() {
	out, backwards := r.target(), r.chance(30)
	next := func(last, before string) string {
		weight := r.one("alpha", "alpha", r.scalar)
		if r.chance(30) {
			weight = r.operand(r.element, pick(r.generator, []axis{{"i", "n0"}, {"j", "n1"}}, []axis{{"j", "n1"}}, []axis{{"i", "n0"}})...)()
		}
		return fmt.Sprintf(r.one("v + %[3]s*%[1]s", "%[1]s + %[3]s*(v-%[1]s)", "v - %[3]s*%[1]s + beta*%[2]s", "max(v, %[3]s*%[1]s)", "min(%[1]s+%[3]s, v)"), last, before, weight)
	}
	if r.chance(50) {
		s, before := r.variable(r.one("0", r.read("0"), r.scalar)), r.variable("0")
		r.each("0", backwards, func() {
			r.line("%s, %s = %s, %[1]s\n_ = %[2]s", s, before, next(s, before))
			r.store(out, "=", r.either(s, before), "i", r.either("j", "n1-1-j", "j/2", "max(j-1, 0)"))
		})
		if r.chance(30) {
			r.result(r.element, s)
		}
		r.source, r.scalar = out, s
		return
	}
	distance := r.either(r.one("1", "1", "2"), "3", "8", "17")
	lo, hi, sign := distance, "n1", "-"
	if backwards {
		lo, hi, sign = "0", "n1-"+distance, "+"
	}
	r.loopOver("j", lo, hi, backwards != r.odd(), func() {
		r.line("v := %s", r.read("j"))
		r.disturb("v")
		r.store(out, "=", next(r.at(out, "i", "j"+sign+r.one("1", distance)), r.at(out, "i", "j"+sign+distance)), "i", "j")
	})
	r.source = out
}

// withEnds writes a recurrence that tests for the ends of the row, or for places near them.
func (r *rowPass) withEnds() {
	out, s := r.target(), r.variable("0")
	r.each(r.either("0", "1"), r.chance(30), func() {
		for range 1 + r.random.IntN(2) {
			// Each test keeps the element beside it within the row.
			test := pick(r.generator, [][2]string{
				{"j > 0", "j-1"}, {"j != 0", "j-1"}, {"j >= 1", "j-1"}, {"j > 1", "j-2"}, {"j-2 >= 0", "j-1"}, {"j > 2", "j-1"}, {"j == 1", "0"}, {"j < 2", "j"},
				{"j < n1-1", "j+1"}, {"j+1 < n1", "j+1"}, {"j != n1-1", "j+1"}, {"j <= n1-2", "j+1"}, {"j < n1-2", "j+2"}, {"j+1 == n1", "j"},
			}...)
			from := pick(r.generator, out, r.source)
			r.line("if %s {\nv += beta * %s\n}%s", test[0], r.converted(from.typ, r.at(from, "i", test[1])), r.one("", " else {\nv *= 2\n}"))
		}
		r.line("%s = v + alpha*%[1]s", s)
		r.store(out, "=", s, "i", "j")
	})
	r.source, r.scalar = out, s
}

// channels writes a recurrence for each channel of a row of pixels, or for some of them.
func (r *rowPass) channels() {
	count := pick(r.generator, 2, 3, 3, 4, 5)
	in := r.matrix(r.element, "n0", scaled(count, "n1+1"))
	out, sums := in, r.name("sums")
	if r.chance(70) {
		out = r.matrix(r.element, "n0", scaled(count, "n1+1"))
	}
	order := r.random.Perm(count)
	if r.odd() {
		order = order[1:]
	}
	place := func(c int) string { return fmt.Sprintf("%d*j+%d", count, c+only(r.odd(), 1+r.random.IntN(count))) }
	r.line("var %s [%d]%s", sums, count, r.element.name)
	r.loopOver("j", "0", "n1", r.chance(30), func() {
		together := r.chance(50)
		for _, c := range order {
			r.line("%s[%d] = alpha*%[1]s[%[2]d] + %s", sums, c, r.at(in, "i", place(c)))
			if !together {
				r.store(out, "=", fmt.Sprintf("%s[%d]", sums, c), "i", place(c))
			}
		}
		for _, c := range order[:only(together, len(order))] {
			r.store(out, "=", fmt.Sprintf("%s[%d]", sums, c), "i", place(c))
		}
	})
}

// tridiagonal writes the Thomas algorithm, with its scratch row in a matrix or in a local array.
func (r *rowPass) tridiagonal() {
	x, cell := r.target(), []axis{{"i", "n0"}, {"j", "n1"}}
	lower, diagonal, upper := r.operand(r.element, cell...), r.operand(r.element, cell...), r.operand(r.element, cell...)
	end, divide, local := "n1", "*", r.name("scratch")
	if r.element.kind == float {
		divide = "/"
	}
	get := func(j string) string { return local + "[" + j + "]" }
	set := func(j, value string) { r.line("%s = %s", get(j), value) }
	if r.chance(30) {
		end = "min(n1, 70)"
		r.line("var %s [70]%s", local, r.element.name)
	} else {
		scratch := r.matrix(r.element, "n0", "n1")
		get, set = func(j string) string { return r.at(scratch, "i", j) }, func(j, value string) { r.store(scratch, "=", value, "i", j) }
	}
	set("0", "beta")
	r.store(x, "=", r.read("0"), "i", "0")
	r.loop("j", "1", end, func() {
		r.line("pivot := 4 + %s - %s*%s", diagonal(), lower(), get("j-1"))
		r.disturb("pivot")
		set("j", upper()+divide+"pivot")
		r.store(x, "=", fmt.Sprintf("(%s - %s*%s)%spivot", r.read("j"), lower(), r.at(x, "i", "j-1"), divide), "i", "j")
	})
	r.loopOver("j", "0", end+"-1", true, func() { r.store(x, "-=", get("j")+"*"+r.at(x, "i", "j+1"), "i", "j") })
	r.source = x
}

// argExtreme finds where the least or greatest element is: the first such, or the last.
func (r *rowPass) argExtreme() {
	t, at, first := pick(r.generator, intType, intType, int32Type), r.name("at"), r.one("0", "1")
	if r.odd() {
		t = pick(r.generator, integerTypes...)
	}
	best, relation := r.variable(r.one(r.read("0"), r.read("0"), "0", r.scalar)), r.one("<", ">", "<", ">", "<=", ">=")
	r.line("%s := %s(id(%s))", at, t.name, r.one("0", "-1"))
	r.each(first, r.odd(), func() {
		if r.chance(25) {
			r.line("v -= %s\nv *= v", r.operand(r.element, axis{"j", "n1"})())
		}
		test := r.one("v "+relation+" "+best, "v "+relation+" "+best, best+" "+relation+" v")
		test = r.either(test, "!("+test+")", test+" && v != 1", test+" || "+at+" < 0", "v+1 "+relation+" "+best, "v "+relation+" beta", "v == "+best)
		index := fmt.Sprintf("%s = %s(%s)", at, t.name, r.either("j", "n1-j", "j*i", "j&7"))
		value := best + " = " + r.either("v", "v - 1", "v + "+best, "-v")
		r.line("%s", r.either(
			fmt.Sprintf("if %s {\n%s\n%s\n}", test, value, index),
			fmt.Sprintf("if %s {\n%s\n}\n%s = %s(%[3]s, v)", test, index, best, r.one("min", "max")),
			fmt.Sprintf("if %s {\n%s\n%s++\n}", test, value, at),
			fmt.Sprintf("if %s {\n%s\n} else {\n%s\n}", test, value, index),
			fmt.Sprintf("if %s {\n%s\n}\nif %[1]s {\n%[3]s\n}", test, value, index),
		))
		if r.odd() {
			r.store(r.matrix(t, "n0", "n1"), "=", at, "i", "j")
		}
	})
	r.result(t, at)
	if r.chance(60) {
		r.result(r.element, best)
	}
	r.scalar = best
}

// search finds the last element of some kind, or the best one by its index alone.
func (r *rowPass) search() {
	at, found := r.name("at"), r.variable("0")
	r.line("%s := 0", at)
	r.each(r.one("0", "1"), r.chance(25), func() {
		test := r.one("v > beta", "v == 0", "v != v")
		if r.chance(60) {
			test = "v " + r.one("<", ">", "<=", ">=") + " " + r.read(at) + r.either("", " && v != 1", " + 1")
		}
		r.line("if %s {\n%s = j", test, at)
		if r.chance(30) {
			r.line("%s %s", found, r.either("= v", "+= v", "= "+r.read("n1-1-j")))
		}
		r.line("}")
	})
	r.result(intType, at)
	r.result(r.element, found)
	r.scalar = found
}

// compaction counts some elements, and uses the count so far.
func (r *rowPass) compaction() {
	count, out := r.name("count"), r.target()
	r.line("%s := 0", count)
	r.each("0", false, func() {
		r.choose(
			option{1, func() { r.store(out, "=", r.element.name+"("+count+")", "i", "j") }},
			option{1, func() { r.store(out, "=", "v", "i", count) }},
			option{1, func() { r.store(out, "=", r.read(count), "i", "j") }},
		)
		r.line("if v > %s {\n%s++\n}", r.scalar, count)
	})
	r.result(intType, count)
	r.source = out
}

func (r *rowPass) reduction() {
	s := r.variable(r.one("0", r.read("0")))
	r.each("0", r.odd(), func() {
		if r.chance(40) {
			r.line("v -= %s", r.scalar)
		}
		r.combine(s)
	})
	r.result(r.element, s)
	r.scalar = s
}

func (r *rowPass) normalise() {
	out := r.target()
	r.each("0", r.odd(), func() { r.store(out, "=", "(v - "+r.scalar+") * beta", "i", "j") })
	r.source = out
}

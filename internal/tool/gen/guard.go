package gen

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/embedded"
)

// advice appears in guards so that the Go compiler quotes it in its error.
const advice = `"run go generate"`

// constantGuards use builtins in ways that give no constant if the name is a function, variable or type.
var constantGuards = []struct{ name, expr string }{
	{"min", "min(" + advice + `, "")`},
	{"max", "max(" + advice + `, "")`},
	{"len", "1 << len(" + advice + ")"},
	{"cap", "cap([0]struct{}{})"},
	{"complex", "complex(0, 0)"},
	{"real", "1 << real(1i)"},
	{"imag", "1 << imag(1i)"},
}

// importGuards can be imitated by a declaration in every use. But no package can declare the name of an import.
// Kernels cannot use the remaining builtins, or any, comparable or error.
var importGuards = []string{"clear", "copy", "iota", "panic", "print", "println"}

// guardsField writes the field Guards of the description.
func (o *output) guardsField() {
	declared := o.draft.DeclaredNames()
	o.line("Guards: &", o.kilnimpl(), ".Guards{")
	params := embedded.GuardedTypes()
	for i, name := range params {
		if slices.Contains(declared, name) {
			params[i] = "struct{}"
		}
	}
	o.line("Types: (func(", strings.Join(params, ", "), "))(nil),")
	for _, name := range []string{"false", "true"} {
		if !slices.Contains(declared, name) {
			o.line(strings.ToUpper(name[:1]), name[1:], ": ", name, ",")
		}
	}
	o.list("Declared", "string", quoted(declared))
	var keys []string
	for _, p := range o.promotions {
		keys = append(keys, p.Key())
	}
	o.list("Promoted", "string", quoted(slices.Compact(keys)))
	o.line("},")
}

// writeGuards writes code that stops compiling when a new declaration changes what a name means to kernels.
func (o *output) writeGuards() {
	declared := o.draft.DeclaredNames()
	o.line("\n// These stop compiling when a new declaration hides a builtin or a promoted method from kernels.")
	o.line("const (")
	for _, guard := range constantGuards {
		if !slices.Contains(declared, guard.name) {
			o.line("_ = ", guard.expr)
		}
	}
	o.line(")\n")
	var uses []string
	for _, name := range importGuards {
		if !slices.Contains(declared, name) {
			o.guardImports, uses = append(o.guardImports, name), append(uses, name+".FS")
		}
	}
	o.line("type _ func(", strings.Join(uses, ", "), ")")
	o.writeOwnGuards()
}

// writeOwnGuards writes those that name something of a package.
func (o *output) writeOwnGuards() {
	for _, same := range o.wideConstants {
		o.line("\nvar _ = map[bool]string{0 != 0: ", advice, ", ", same, ": ", advice, "}")
	}

	for rest := slices.DeleteFunc(slices.Clone(o.promotions), func(p load.Promotion) bool { return p.Constraint != o.constraint }); len(rest) > 0; {
		first := rest[0]
		var methods []string
		for ; len(rest) > 0 && rest[0].Path == first.Path && rest[0].Type == first.Type && rest[0].Depth == first.Depth; rest = rest[1:] {
			methods = append(methods, rest[0].Method)
		}
		if !first.Unnamed {
			o.writePromotionGuard(first, methods)
		}
	}
}

// writePromotionGuard embeds p's type beside fields with the methods' names, which lie one level
// above the methods. A new method at that level makes a name ambiguous, and one above it wins.
func (o *output) writePromotionGuard(p load.Promotion, methods []string) {
	typ := p.Type + p.Arguments
	if p.Path != "" {
		typ = o.use(p.Path, p.Package) + "." + typ
	}
	s := &signature{used: map[string]bool{}}
	for _, name := range append(strings.Split(typ, "."), methods...) {
		s.used[name] = true
	}
	receiver := ""
	if p.TypeParams > 0 {
		params := make([]string, p.TypeParams)
		for i := range params {
			params[i] = s.fresh("T" + strconv.Itoa(i))
		}
		typ += bracket(params)
		receiver = "(*" + typ + ") "
	}
	guarded, hidden, level, stale := s.fresh("guarded"), s.fresh("hidden"), s.fresh("level0"), s.fresh("stale")
	o.line("\nfunc ", receiver, "_() {")
	o.line("type ", guarded, " = ", typ)
	o.line("type ", hidden, " struct{}")
	o.line("type ", level, " struct{ ", strings.Join(methods, ", "), " ", hidden, " }")
	for depth := 1; depth < p.Depth; depth++ {
		outer := s.fresh("level" + strconv.Itoa(depth))
		o.line("type ", outer, " struct{ ", level, " }")
		level = outer
	}
	o.line("var ", stale, " map[string]struct {\n", guarded, "\n", level, "\n}")
	o.line("_ = []", hidden, "{")
	for _, method := range methods {
		o.line(stale, "[", advice, "].", method, ",")
	}
	o.line("}\n}")
}

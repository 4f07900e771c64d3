package load

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/metadata"
)

// Check type-checks the kernel for an args struct. That starts with a [0]*T for
// each type parameter, and then has the receiver, the parameters and the results.
// Files are parsed once per Package. Check is safe for concurrent use.
func Check(k *embedded.Kernel, args reflect.Type) (*Instance, error) {
	survey := k.Survey(args)
	if survey.Err != nil {
		return nil, survey.Err
	}
	if k.Untrusted() {
		return (*text)(k.Package.Text).check(survey.Packages, args)
	}
	syntax, _ := parsedPackages.LoadOrStore(k.Package, newParsed())
	return withExcerpts(k.Package, func(excerpts []embedded.Excerpt) (*Instance, *reach, error) {
		return (&linked{packages: survey.Packages, parsed: syntax.(*parsed), excerpts: excerpts}).checkKernel(k, args)
	})
}

func (l *linked) checkKernel(k *embedded.Kernel, args reflect.Type) (*Instance, *reach, error) {
	source, err := l.source(k.Package.Path)
	if err != nil {
		return nil, nil, err
	}
	root := source.lookup(k.Name)
	if root == nil || root.token() != token.FUNC || directive(root.syntax.(*ast.FuncDecl)) == nil {
		return nil, nil, embedded.OutOfDate(k.Package.Path, "there is no kernel "+k.Name+" where there was one")
	}
	fn := root.syntax.(*ast.FuncDecl)
	changed := func(what string) error {
		return l.blame(k.Package.Path, l.parsed.fset.Position(fn.Name.Pos()), "the "+what+" of "+k.Name+" has changed")
	}
	options, err := parseOptions(l.parsed.fset, fn)
	if err != nil {
		return nil, nil, err
	}
	argTypes, ok := markedTypes(args, countTypeParams(fn))
	if !ok {
		return nil, nil, changed("signature")
	}
	c, typeArgs, err := l.check(root, args, argTypes)
	if err != nil {
		return nil, nil, err
	}
	in, r, err := c.instance(root, options, typeArgs)
	if err != nil {
		return nil, nil, err
	}
	signature, err := instantiate(in.Func, typeArgs)
	if err = cmp.Or(err, c.checkPromotions(in)); err != nil {
		return nil, nil, &embedded.Error{
			Pos:     l.parsed.fset.Position(fn.Name.Pos()),
			Problem: "the binary lacks the source of a type argument of " + k.Name + ": " + err.Error(),
			Advice:  "run go generate, with -all in the type's package if that is not the kernel's",
		}
	}
	v := &verifier{checked: c, seen: map[typePair]bool{}}
	switch {
	case !v.matchesArgs(signature, args, len(typeArgs)):
		return nil, nil, changed("signature")
	case !slices.Equal(in.ConstFields(), k.Const):
		return nil, nil, changed("const= list")
	}
	if err := in.checkConst(signature); err != nil {
		return nil, nil, err
	}
	if err := cmp.Or(l.checkBinary(v, r), l.checkLinked(v, in), l.checkGuarded(r)); err != nil {
		return nil, nil, err
	}
	return in, r, nil
}

// checkBinary compares all that a kernel reaches with the running program.
func (l *linked) checkBinary(v *verifier, r *reach) error {
	for _, d := range r.decls {
		if !l.matchesBinary(v, d) {
			return l.blame(v.owner[d].path, l.parsed.fset.Position(d.name.Pos()), d.name.Name+" is not as the running program has it")
		}
	}
	return nil
}

// checkPromotions fails where a type argument gets a method by way of a mirrored
// type. That type may have a method of the same name, and reflect cannot tell.
func (c *checked) checkPromotions(in *Instance) error {
	for i, arg := range in.TypeArgs {
		for wanted := range constraintOf(TypeParams(in.Func).At(i)).Methods() {
			_, path, _ := types.LookupFieldOrMethod(arg, true, wanted.Pkg(), wanted.Name())
			t := arg
			for _, field := range path[:max(len(path)-1, 0)] {
				if named, ok := types.Unalias(pointee(t)).(*types.Named); ok && c.byPos[named.Obj().Pos()].file.kind == stubFile {
					return fmt.Errorf("%s may have its own method %s", named, wanted.Name())
				}
				t = structOf(t).Field(field).Type()
			}
		}
	}
	return nil
}

// markedTypes returns the type arguments at the start of an args struct.
func markedTypes(args reflect.Type, n int) (marked []reflect.Type, ok bool) {
	for i := range min(n, args.NumField()) {
		if t, ok := embedded.MarkedType(args.Field(i).Type); ok {
			marked = append(marked, t)
		}
	}
	return marked, len(marked) == n
}

// argumentsPath is a made-up package that spells the type arguments. They can come from packages that import the kernel's.
const argumentsPath = "(type arguments)"

func (l *linked) check(root *decl, args reflect.Type, argTypes []reflect.Type) (*checked, []types.Type, error) {
	m := newMirror(l, args)
	var names []string
	for i, t := range argTypes {
		names = append(names, fmt.Sprint("Argument", i))
		m.alias(m.file(argumentsPath, "arguments"), names[i], t)
	}
	var err error
	if l.mirrors, err = m.indexes(l.parsed); err != nil {
		return nil, nil, err
	}
	s := newSelection(l)
	s.add(s.unit(l.packages[0].Path), root)
	for _, name := range names {
		s.want(s.unit(argumentsPath), name, false)
	}
	c, err := s.check(l.parsed.fset, l.blame)
	if err != nil {
		return nil, nil, err
	}
	typeArgs, err := c.typeArguments(names)
	return c, typeArgs, err
}

// matchesBinary compares a variable, or the stub of a generic type, with what the generated code has for it.
func (l *linked) matchesBinary(v *verifier, d *decl) bool {
	path, name := v.owner[d].path, d.name.Name
	for _, p := range l.packages {
		if found, ok := p.Variable(metadata.Var{Pkg: path, Name: name}); ok && d.token() == token.VAR {
			return v.matches(v.object(d).Type(), found.PointerType().Elem())
		}
		if d.token() != token.TYPE || !isGeneric(v.object(d).Type()) {
			continue
		}
		for _, t := range p.Uses(path).Types {
			if list, ok := strings.CutPrefix(t.Name, name+"["); ok {
				instance, err := types.Instantiate(nil, v.object(d).Type(), predeclaredTypes(strings.TrimSuffix(list, "]")), true)
				return err == nil && v.matches(instance, t.Type)
			}
		}
	}
	return true
}

func predeclaredTypes(list string) []types.Type {
	var result []types.Type
	for name := range strings.SplitSeq(list, ",") {
		if object := types.Universe.Lookup(strings.TrimSpace(name)); object != nil {
			result = append(result, object.Type())
		}
	}
	return result
}

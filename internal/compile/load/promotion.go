package load

import (
	"cmp"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/compile/load/stub"
	"github.com/kiln/kiln/internal/embedded"
)

// Promotion is the assumption that a type has no member called Method behind fewer than Depth embedded fields.
type Promotion struct {
	Path, Package string // of the type; both are empty for the draft's own
	Type          string
	// TypeParams counts those of a generic type of the draft. One of another package has sample Arguments, as "[int]".
	TypeParams int
	Arguments  string
	Method     string
	Depth      int
	// Unnamed is set where only the type's own package can name it.
	Unnamed bool
	// Constraint is that of the builds which have the type.
	Constraint string
}

// Key is how Guards lists p.
func (p Promotion) Key() string {
	return qualify(p.Path, p.Type) + "." + p.Method + "@" + strconv.Itoa(p.Depth)
}

// promotedUse is a Promotion that code at pos, in the package at user, relies on.
type promotedUse struct {
	root   *types.TypeName
	method string
	depth  int
	user   string
	pos    token.Pos
}

// promotion returns u as the package at path sees it.
func (u promotedUse) promotion(path string) Promotion {
	p := Promotion{Type: u.root.Name(), Method: u.method, Depth: u.depth}
	params := u.root.Type().(*types.Named).TypeParams().Len()
	if pkg := u.root.Pkg(); pkg.Path() == path {
		p.TypeParams = params
	} else {
		p.Path, p.Package = pkg.Path(), pkg.Name()
		_, p.Arguments = stub.SampleArguments(u.root)
		p.Unnamed = !u.root.Exported() || !canImport(path, p.Path) || params > 0 && p.Arguments == ""
	}
	return p
}

// canImport applies the rule for internal packages. A command's path is not known, so it is denied them all.
func canImport(from, path string) bool {
	if strings.HasPrefix(path, "internal/") || strings.HasPrefix(path, "vendor/") {
		return false
	}
	i := strings.LastIndex(path+"/", "/internal/")
	return i < 0 || strings.HasPrefix(strings.TrimSuffix(from, "_test")+"/", path[:i+1])
}

// promoted notes that a method of t is reached by way of the embedded fields in index, whose last element is the method.
func (r *reach) promoted(t types.Type, method types.Object, index []int, pos token.Pos) {
	if d := r.byPos[method.Pos()]; d == nil || d.file.kind == stubFile || d.trap != nil {
		return // no kernel can call it
	}
	depth := 0
	for at := t; depth < len(index)-1 && !isOfLibrary(at); depth++ { // kiln's own types may be rearranged
		at = structOf(at).Field(index[depth]).Type()
	}
	r.mayHide(t, method, depth, pos)
}

// mayHide notes each type that could gain a method to hide one that t has at some depth.
func (r *reach) mayHide(t types.Type, method types.Object, depth int, pos token.Pos) {
	if depth == 0 || isOfLibrary(t) {
		return
	}
	if root := packageLevel(t); root != nil {
		if d := r.byPos[root.Pos()]; d != nil && d.file.excerpt != nil {
			return // its fingerprint is the guard
		}
		if method.Exported() || method.Pkg() == root.Pkg() {
			r.promotions = append(r.promotions, promotedUse{root, method.Name(), depth, r.user, pos})
		}
		return
	}
	// Any other type has no methods of its own.
	if structure := structOf(t); structure != nil {
		for field := range structure.Fields() {
			if field.Embedded() {
				r.mayHide(field.Type(), method, depth-1, pos)
			}
		}
	}
}

func pointee(t types.Type) types.Type {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}

// structOf returns nil unless t is a struct or points at one.
func structOf(t types.Type) *types.Struct {
	structure, _ := pointee(t).Underlying().(*types.Struct)
	return structure
}

// packageLevel returns the name of the type that t is or points at, if that can have methods declared.
func packageLevel(t types.Type) *types.TypeName {
	named, ok := types.Unalias(pointee(t)).(*types.Named)
	if !ok || types.IsInterface(named) {
		return nil
	}
	if name := named.Origin().Obj(); name.Parent() == name.Pkg().Scope() {
		return name
	}
	return nil
}

func isOfLibrary(t types.Type) bool {
	name := packageLevel(t)
	return name != nil && IsLibrary(name.Pkg().Path())
}

// canGuard reports whether p is guarded once the draft and its dependencies are generated.
func (d *Draft) canGuard(p Promotion) bool { return !p.Unnamed || !d.IsForeign(p.Path, p.Type) }

// variesByBuild reports whether a type of the draft has the method itself, in other builds.
func (d *Draft) variesByBuild(p Promotion) bool {
	return p.Path == "" && slices.ContainsFunc(d.index.offered, func(o offer) bool {
		return o.receiver == p.Type && o.name.Name == p.Method && o.file.constraint != nil
	})
}

// checkGuardable refuses a promoted method that no generated code could guard.
func (d *Draft) checkGuardable(r *reach) error {
	for _, use := range r.promotions {
		if p := use.promotion(use.user); d.variesByBuild(p) {
			return &embedded.Error{
				Pos:     d.Position(use.pos),
				Problem: p.Method + " is promoted to " + p.Type + " only in some builds",
				Advice:  "name the embedded field, as in x.Inner." + p.Method,
			}
		} else if !d.canGuard(p) {
			return &embedded.Error{
				Pos:     d.Position(use.pos),
				Problem: p.Method + " is promoted through " + p.Package + "." + p.Type + ", which could gain a method of that name unseen",
				Advice:  "name the embedded field, as in x.Inner." + p.Method,
			}
		}
	}
	return nil
}

// Promotions returns, sorted, those that kernels rely on and all others of the draft's types that they reach.
// An edit can then start to use a promoted method without go generate.
func (d *Draft) Promotions(needs *Needs) ([]Promotion, error) {
	s := newSelection(d)
	s.methodSets = true
	for _, declared := range d.index.all {
		if needs.embedders[declared] {
			s.add(s.unit(d.path), declared)
		}
	}
	c, err := s.check(d.parsed.fset, notGo)
	if err != nil {
		return nil, err
	}
	r := c.newReach()
	for declared := range needs.embedders {
		t := c.object(declared).Type()
		for selected := range types.NewMethodSet(types.NewPointer(t)).Methods() {
			r.promoted(t, selected.Obj(), selected.Index(), token.NoPos)
		}
	}
	all := maps.Clone(needs.promotions)
	for _, use := range r.promotions {
		all[use.promotion(d.path)] = true
	}
	maps.DeleteFunc(all, func(p Promotion, _ bool) bool { return !d.canGuard(p) || d.variesByBuild(p) })
	return slices.SortedFunc(maps.Keys(all), func(a, b Promotion) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Type, b.Type), a.Depth-b.Depth, strings.Compare(a.Method, b.Method),
			strings.Compare(a.Constraint, b.Constraint))
	}), nil
}

// embeds reports whether a declared object is a struct type with an embedded field.
func embeds(object types.Object) bool {
	name, ok := object.(*types.TypeName)
	if !ok || name.IsAlias() {
		return false
	}
	structure, ok := name.Type().Underlying().(*types.Struct)
	return ok && slices.ContainsFunc(slices.Collect(structure.Fields()), (*types.Var).Embedded)
}

// checkGuarded refuses a promoted method that has come into use since go generate. Code from before there were guards passes.
func (l *linked) checkGuarded(r *reach) error {
	for _, use := range r.promotions {
		user, owner := l.find(use.user), l.find(use.root.Pkg().Path())
		if user == nil || user.Guards == nil || owner != nil && owner.Guards == nil {
			continue
		}
		guards := func(p *embedded.Package) bool {
			return p != nil && slices.Contains(p.Guards.Promoted, use.promotion(p.Path).Key())
		}
		if !guards(user) && !guards(owner) {
			problem := "the method " + use.method + " was not promoted through " + use.root.Name() + " in this way before"
			return l.blame(cmp.Or(owner, user).Path, l.parsed.fset.Position(use.pos), problem)
		}
	}
	return nil
}

package load

import (
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/compile/load/stub"
	"github.com/kiln/kiln/internal/embedded"
)

// An assertion to an interface depends on what a binary's source does not show: that no other file declares a method,
// and that a stub has all of an interface. Generated code guards the first as it does a promoted method. For the second
// there is an excerpt, or else Go's promise of compatibility. Where neither holds, the front end makes a fault.

// assertedTo notes an interface that values are asserted to.
func (r *reach) assertedTo(of *types.Interface) {
	r.needWhole(of)
	r.asked = slices.AppendSeq(r.asked, of.Methods())
}

func (r *reach) needWhole(of *types.Interface) {
	r.keepMethods(of)
	for _, names := range r.stubsIn(of) {
		for _, d := range names {
			if isStable(r.owner[d].path) {
				r.whole = append(r.whole, d)
			} else {
				r.wantSource(d)
			}
		}
	}
}

// isStable reports whether a package is of the standard library, whose interfaces never change. It misses some that have none.
func isStable(path string) bool {
	tree, _, _ := strings.Cut(path, "/")
	return slices.Contains(worldly, tree) || strings.Contains(" compress container encoding go hash image io math mime sort text ", " "+tree+" ")
}

// stubsIn returns the foreign interfaces that one is or embeds, each as the stubs that stand for it.
func (c *checked) stubsIn(of *types.Interface) (found [][]*decl) {
	var names []*decl
	for _, d := range c.queue {
		if d.file.kind != stubFile || d.token() != token.TYPE || c.object(d) == nil || of == types.Universe.Lookup("any").Type().Underlying() {
			continue
		}
		// An instance has the generic interface's positions.
		if u, ok := c.object(d).Type().Underlying().(*types.Interface); ok && (u == of ||
			min(u.NumExplicitMethods(), of.NumExplicitMethods()) > 0 && u.ExplicitMethod(0).Pos() == of.ExplicitMethod(0).Pos()) {
			names = append(names, d)
		}
	}
	if names != nil && of != types.Universe.Lookup("error").Type().Underlying() {
		return [][]*decl{names}
	}
	for t := range of.EmbeddedTypes() {
		if inner := interfaceOf(t); inner != nil {
			found = append(found, c.stubsIn(inner)...)
		}
	}
	return found
}

// interfaceOf returns nil for another type. Of an instance it returns the generic interface.
func interfaceOf(t types.Type) *types.Interface {
	if named, ok := types.Unalias(t).(*types.Named); ok {
		t = named.Origin()
	}
	of, _ := t.Underlying().(*types.Interface)
	return of
}

// KnowsWhole reports whether the running program is sure to have an interface with just the methods that it has here.
func (in *Instance) KnowsWhole(iface types.Type) bool {
	c := in.checked
	l, running := c.provider.(*linked)
	if !running {
		return true
	}
	isWhole := func(d *decl) bool {
		path := c.owner[d].path
		stubs, _ := l.stubs(path) // an error has ended the check
		return isStable(path) && slices.ContainsFunc(stubs, func(x *index) bool {
			return x.lookup(d.name.Name) == d && x.lookup(stub.WholePrefix+d.name.Name) != nil
		})
	}
	return !slices.ContainsFunc(c.stubsIn(interfaceOf(iface)), func(names []*decl) bool { return !slices.ContainsFunc(names, isWhole) })
}

// IsMadeUp reports whether a method only stands for one that is declared out of sight.
func (in *Instance) IsMadeUp(method types.Object) bool {
	d := in.checked.byPos[method.Pos()]
	return d != nil && d.trap != nil
}

// KnowsMethod reports whether a type, and all that it embeds, are sure to have no other method of some name than they have here.
func (in *Instance) KnowsMethod(t types.Type, method *types.Func) bool {
	seen := map[types.Type]bool{}
	var knows func(t types.Type) bool
	knows = func(t types.Type) bool {
		if t = pointee(t); types.IsInterface(t) {
			return in.KnowsWhole(t)
		}
		if own := ownMember(t, method); own != nil {
			return !in.IsMadeUp(own)
		}
		if root := packageLevel(t); root != nil && in.checked.mayGain(root, method) && !in.checked.guardsAbsence(root, method) {
			return false
		}
		if structure := structOf(t); structure != nil && !seen[structure] && !isOfLibrary(t) {
			seen[structure] = true
			return !slices.ContainsFunc(slices.Collect(structure.Fields()), func(f *types.Var) bool { return f.Embedded() && !knows(f.Type()) })
		}
		return true
	}
	return knows(t)
}

// ownMember returns the field or method of t that has a method's name and is not promoted, or nil.
func ownMember(t types.Type, method *types.Func) types.Object {
	if member, index, _ := types.LookupFieldOrMethod(t, true, method.Pkg(), method.Name()); len(index) == 1 {
		return member
	}
	return nil
}

// mayGain reports whether a type can get a method with no change to the source or the fingerprints that a binary has.
func (c *checked) mayGain(root *types.TypeName, method *types.Func) bool {
	d, path := c.byPos[root.Pos()], root.Pkg().Path()
	_, isPointer := root.Type().Underlying().(*types.Pointer)
	return d != nil && d.file.excerpt == nil && !IsLibrary(path) && path != TextPath && !isPointer &&
		root.Type().Underlying() != types.Typ[types.UnsafePointer] && (method.Exported() || method.Pkg() == root.Pkg())
}

func absence(root *types.TypeName, method *types.Func, user string) promotedUse {
	return promotedUse{root: root, method: method.Name(), depth: 1, user: user}
}

// canGuardAbsence reports whether the generated code of the package at path can name both a type and a method.
func canGuardAbsence(root *types.TypeName, method *types.Func, path string) bool {
	return root.Pkg().Path() == path || method.Exported() && !absence(root, method, path).promotion(path).Unnamed
}

// guardsAbsence reports whether generated code stops compiling once a type has a method, or will.
func (c *checked) guardsAbsence(root *types.TypeName, method *types.Func) bool {
	if l, running := c.provider.(*linked); running {
		return slices.ContainsFunc(l.packages, func(p *embedded.Package) bool {
			return p.Guards != nil && slices.Contains(p.Guards.Promoted, absence(root, method, p.Path).promotion(p.Path).Key())
		})
	}
	byOwner := c.byPos[root.Pos()].file.disk != nil && (method.Pkg() == root.Pkg() || slices.Contains(errorMethods(), method))
	return byOwner || canGuardAbsence(root, method, c.root)
}

func errorMethods() (methods []*types.Func) {
	for _, of := range ErrorInterfaces {
		methods = append(methods, of.Method(0))
	}
	return methods
}

// absences returns the guards for the assertions in reached code. The package's types count even if only type arguments may bring them.
func (r *reach) absences(path string) (uses []promotedUse) {
	for _, d := range r.queue {
		root, isType := r.object(d).(*types.TypeName)
		if !isType || root.IsAlias() || root.Name() == "_" || !r.seen[d] && (r.owner[d].path != path || d.file.disk == nil || d.file.disk.Obstacle != "") || types.IsInterface(root.Type()) {
			continue
		}
		asked := r.asked
		for _, method := range r.offered {
			if !root.Exported() || !method.Exported() {
				asked = append(slices.Clip(asked), method)
			}
		}
		for _, method := range asked {
			if r.mayGain(root, method) && canGuardAbsence(root, method, path) && ownMember(root.Type(), method) == nil {
				uses = append(uses, absence(root, method, path))
			}
		}
	}
	return uses
}

// offerInterfaces prepares for the assertions that kernels of other packages are likely to make, and cannot guard.
func (r *reach) offerInterfaces() {
	for _, d := range r.decls {
		if d.token() != token.TYPE || r.owner[d].path != r.root || r.object(d) == nil {
			continue
		}
		if of := interfaceOf(r.object(d).Type()); of != nil {
			r.offered = slices.AppendSeq(r.offered, of.Methods())
		} else if method, _, _ := types.LookupFieldOrMethod(r.object(d).Type(), true, nil, "Error"); method != nil {
			r.offered = append(r.offered, errorMethods()...)
		}
	}
}

// completeAssertions adds the interfaces that they depend on without naming them: type arguments, and those that structs embed.
func (r *reach) completeAssertions() {
	for _, t := range r.typeArgs {
		if _, isParam := types.Unalias(t).(*types.TypeParam); r.assertsParam && !isParam && types.IsInterface(t) {
			r.assertedTo(interfaceOf(t))
		}
	}
	for _, d := range r.decls {
		if len(r.asked) == 0 || d.token() != token.TYPE || !embeds(r.object(d)) {
			continue
		}
		for field := range structOf(r.object(d).Type()).Fields() {
			if of := interfaceOf(field.Type()); of != nil && field.Embedded() {
				r.needWhole(of)
			}
		}
	}
}

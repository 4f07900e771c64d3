package load

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/embedded"
)

// Uncallable refuses a call of "pkg.f" or "pkg.T.m", whose package is at path and has no source for kernels.
func Uncallable(path, name string) *embedded.Error {
	if isReadable(path, "") { // kiln gen would have read it, had it seen the call
		return &embedded.Error{
			Problem: name + " cannot be called in a kernel, as its source is not available",
			Advice:  "run go generate or, for a method of a type argument, generate the type's package with kiln gen -all",
		}
	}
	return &embedded.Error{Problem: name + " cannot be called in a kernel, as its source is not available", Advice: insteadOf(path, name)}
}

// callsOnly lists packages without a type to convert to, so that what looks like a call into one is a call.
var callsOnly = []string{"fmt", "log"}

// explain words a type error in d. An import is pruned if nothing in it is found, and go/types
// then says "undefined: math" of math.Sine, so this names the member.
func (c *checked) explain(d *decl, err types.Error) *embedded.Error {
	problem, _, _ := strings.Cut(err.Msg, "\n")
	pos := c.fset.Position(err.Pos)
	var callee ast.Expr
	for n := range ast.Preorder(d.file.syntax) {
		if call, ok := n.(*ast.CallExpr); ok {
			callee = call.Fun
		}
		s, ok := n.(*ast.SelectorExpr)
		if !ok || s.Pos() != err.Pos || problem != "undefined: "+types.ExprString(s.X) {
			continue
		}
		path := importedAs(d.file.syntax, types.ExprString(s.X))
		if callee == s && slices.Contains(callsOnly, path) { // go generate would not help
			refusal := Uncallable(path, types.ExprString(s))
			refusal.Pos = c.fset.Position(s.Sel.Pos())
			return refusal
		}
		if missing := c.missingImport(d.file.syntax, path); missing != nil {
			return missing
		}
		if path != "" {
			problem += "." + s.Sel.Name
		}
		break
	}
	return c.blame(c.owner[d].path, pos, problem)
}

// missingImport reports the import of a path if that cannot be loaded whole. For an empty
// path it looks at every import, since one that is missing may have any name.
func (c *checked) missingImport(file *ast.File, wanted string) *embedded.Error {
	draft, ok := c.provider.(*Draft)
	if !ok {
		return nil
	}
	diagnoser, ok := draft.importer.(Diagnoser)
	if !ok {
		return nil
	}
	for _, spec := range file.Imports {
		if path := importPath(spec); path == wanted || wanted == "" && spec.Name == nil && path != "C" {
			if err := diagnoser.MissingDependency(path); err != nil {
				return cannotImport(c.fset, spec, err)
			}
		}
	}
	return nil
}

func cannotImport(fset *token.FileSet, spec *ast.ImportSpec, cause error) *embedded.Error {
	return &embedded.Error{Pos: fset.Position(spec.Pos()), Problem: "cannot import " + importPath(spec) + ": " + strings.Join(strings.Fields(cause.Error()), " ")}
}

// AssumedName returns the name that a package has by custom, as "x" for "a/x/v2", "a/go-x" and "a/x.v3".
func AssumedName(path string) string {
	if rest := strings.TrimRight(path, "0123456789"); rest != path {
		if unversioned, ok := strings.CutSuffix(rest, "/v"); ok {
			path = unversioned
		}
	}
	name := strings.TrimPrefix(lastElement(path), "go-")
	if end := strings.IndexAny(name, ".-"); end > 0 {
		return name[:end]
	}
	return name
}

// importedAs returns the path of the import that seems to have a name, or "".
func importedAs(file *ast.File, name string) string {
	for _, spec := range file.Imports {
		path := importPath(spec)
		if spec.Name != nil && spec.Name.Name == name || spec.Name == nil && AssumedName(path) == name {
			return path
		}
	}
	return ""
}

// insteadOf says what to write in place of a call that no kernel can make.
func insteadOf(path, name string) string {
	switch {
	case path == "errors":
		return "use errors.New, errors.Is or a type assertion"
	case name == "fmt.Errorf":
		return "use errors.New or a package variable, or stop with panic(fmt.Sprintf(…))"
	case name == "os.Exit" || strings.HasPrefix(name, "log.Fatal") || strings.HasPrefix(name, "log.Panic"):
		return `stop with panic("what went wrong"), which the launcher returns as an error`
	case path == "strconv" || strings.HasPrefix(name, "fmt.Sprint"):
		return "keep numbers in the kernel, and handle their text outside it"
	}
	switch path {
	case "fmt", "log", "log/slog":
		return "print numbers with println, or return them and print outside the kernel"
	case "math/rand", "math/rand/v2":
		return "use num.Random(seed, index), from kiln's package num, or a rand.PCG of math/rand/v2"
	case "sync":
		return "lock around the launch; inside the kernel, use kiln.For and atomics such as kiln.AtomicAdd"
	case "sync/atomic":
		return "use kiln.AtomicAdd and its like on a plain number"
	case "math", "math/bits":
		return "write it as a helper in your own package"
	}
	return "call it outside the kernel, and pass the result"
}

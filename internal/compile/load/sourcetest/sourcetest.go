// Package sourcetest makes kernel instances from source text, without generated code.
package sourcetest

import (
	"fmt"
	"go/importer"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/compile/load/stub"
	"github.com/kiln/kiln/internal/embedded"
)

// Check type-checks the kernel called name ("f" or "T.m") in text, which is a whole file called kernel.go.
// The package's path is its name. A generic kernel takes type arguments, spelled as they would be in text.
func Check(text, name string, typeArgs ...string) (*load.Instance, error) {
	var aliases []string
	for i, arg := range typeArgs {
		aliases = append(aliases, fmt.Sprint("typeArgument", i))
		text += fmt.Sprintf("\ntype %s = %s\n", aliases[i], arg)
	}
	clause, err := parser.ParseFile(token.NewFileSet(), "kernel.go", text, parser.PackageClauseOnly)
	if err != nil {
		return nil, err
	}
	draft, err := load.NewDraft(clause.Name.Name, []load.File{{Name: "kernel.go", Path: "kernel.go", Text: []byte(text)}}, Importer{})
	if err != nil {
		return nil, err
	}
	for _, kernel := range draft.Kernels() {
		if kernel.Name == name {
			return draft.Instantiate(kernel, aliases)
		}
	}
	return nil, fmt.Errorf("sourcetest: no function %s with the directive //kiln:kernel", name)
}

// Importer supplies the standard library, as foreign packages and as the origins of excerpts.
type Importer struct{}

// Name returns the customary one.
func (Importer) Name(importPath string) string { return load.AssumedName(importPath) }

// Origin reads a package of the standard library.
func (Importer) Origin(importPath string) (*load.Origin, error) {
	root, err := goRoot()
	if err != nil {
		return nil, err
	}
	origin := &load.Origin{Name: load.AssumedName(importPath)}
	origin.Files, origin.Assembly, err = embedded.ReadPackage(filepath.Join(strings.TrimSpace(string(root)), "src", importPath))
	return origin, err
}

var goRoot = sync.OnceValues(exec.Command("go", "env", "GOROOT").Output)

// Files returns nothing: no package is generated with -all.
func (Importer) Files(string) ([]load.File, error) { return nil, nil }

var (
	mu       sync.Mutex
	standard = importer.Default()
)

// kilnStub declares a little of package kiln that kernels cannot use.
const kilnStub = `
type Program struct{ state *int }
type FieldOption struct{ stride int }
func NewField1[T any](n0 int, opts ...FieldOption) *Field1[T]
func NewField2[T any](n0, n1 int, opts ...FieldOption) *Field2[T]
func NewField3[T any](n0, n1, n2 int, opts ...FieldOption) *Field3[T]
func NewField4[T any](n0, n1, n2, n3 int, opts ...FieldOption) *Field4[T]
func Wrap1[T any](data []T, n0 int, opts ...FieldOption) *Field1[T]
func Wrap2[T any](data []T, n0, n1 int, opts ...FieldOption) *Field2[T]
`

// Stub declares a package of the standard library.
func (Importer) Stub(importPath string) (string, error) {
	if importPath == embedded.KilnPath {
		return kilnStub, nil
	}
	mu.Lock()
	defer mu.Unlock()
	pkg, err := standard.Import(importPath)
	if err != nil {
		return "", err
	}
	return stub.Full(pkg), nil
}

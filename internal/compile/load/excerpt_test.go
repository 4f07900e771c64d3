package load_test

import (
	"go/types"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/compile/load/sourcetest"
	"github.com/kiln/kiln/internal/embedded"
)

// withDependency supplies a package a.com/dep, whose function F a kernel calls.
type withDependency struct {
	sourcetest.Importer
	text string
}

func (w withDependency) Stub(path string) (string, error) {
	if path == "a.com/dep" {
		return "func F() int", nil
	}
	return w.Importer.Stub(path)
}

func (w withDependency) Origin(path string) (*load.Origin, error) {
	if path == "a.com/dep" {
		return &load.Origin{Name: "dep", Files: []embedded.File{{Name: "dep.go", Text: []byte("package dep\n" + w.text)}}}, nil
	}
	return w.Importer.Origin(path)
}

func checkWith(t *testing.T, text string) (*load.Instance, *load.Needs) {
	t.Helper()
	const kernel = "package p; import \"a.com/dep\"\n//kiln:kernel\nfunc k() int { return dep.F() }"
	draft, err := load.NewDraft("p", []load.File{{Name: "p.go", Text: []byte(kernel)}}, withDependency{text: text})
	if err != nil {
		t.Fatal(err)
	}
	needs := load.NewNeeds()
	in, _, err := draft.Check(draft.Kernels()[0], needs)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return in, needs
}

func TestOnlyVariablesThatCannotChangeAreConstant(t *testing.T) {
	const common = `
		type row struct { n int; list []int }
		type count int
		func (c count) get() int { return 0 }
		func (c *count) bump() {}
		func F() int { _ = len(v); return 0 }
	`
	for text, constant := range map[string]bool{
		"var v = [2]int{1, 2}; func g(i int) [2]int { v := v; v[i]++; return v }":              true,
		"var v = []int{1}; func g() (n int) { for _, x := range v { n += x + v[n] }; return }": true,
		"var v = [1]count{}; func g(r row) int { return v[r.n].get() }":                        true,
		"var v [2]int": true,
		"var v = [2]int{}; func g() int { return at(v[:], 1) }; func at[S ~[]E, E any](s S, i int) E { return s[i] }": true,
		"var v = []int{}; func g(s []int) int { return s[0] + g(s[1:]) + g(v) }":                                      true,
		"var v = []int{}; func g(s []int) { h(0, s[1:]); g(v) }; func h(_ int, s []int) { s[0] = 1 }":                 false,
		"var v = []int{}; func g(s []int) []int { g(v); return s }":                                                   false,
		"var v = [][1]int{}; func g(s [][1]int) []int { g(v); return s[0][:] }":                                       false,
		`var v = "set by the linker"`:                                                                     false,
		`var v = [1]string{"text"}; func g() string { return v[0][1:] }`:                                  true,
		"var v = []row{{1, []int{2}}}; func g() int { return v[0].list[0] }":                              true,
		"var v = [2]int{1, g()}; func g() int { return 0 }":                                               false,
		"var v [2]int; func init() { v[0] = 1 }":                                                          false,
		"var v = [2]int{}; func g() { (v)[0]++ }":                                                         false,
		"var v = [2]int{}; func g() { for v[0] = range 3 {} }":                                            false,
		"var v = [2]int{}; var p = &v[1]":                                                                 false,
		"var v = [2]int{}; func g() []int { return v[:] }":                                                false,
		"var v = []int{1}; func g() { clear(v) }":                                                         false,
		"var v = [1]count{}; func g() { v[0].bump() }":                                                    false,
		"var v = []row{{1, []int{2}}}; func g() { for _, r := range v { r.list[0]++ } }":                  false,
		"var v = []row{{1, []int{2}}}; func g() row { return v[0] }":                                      false,
		"var v = [1]int{}\n//go:linkname v\n":                                                             false,
		"var v = [1]int{}; func g() { missing.Set(func() { v[0] = 1 }) }":                                 false,
		"var v = [1]int{}; func g() { for range missing.All() { switch missing.X { default: v[0]++ } } }": false,
	} {
		in, _ := checkWith(t, common+text)
		var v types.Object
		for fn := range in.Decls {
			if fn.Name() == "F" {
				v = fn.Pkg().Scope().Lookup("v")
			}
		}
		if _, got := in.Constants[v.(*types.Var)]; got != constant || (in.Refusal(v) == nil) != constant {
			t.Errorf("%s: %v", text, in.Refusal(v))
		}
	}
}

func TestExcerptsHaveOnlyWhatCanRun(t *testing.T) {
	_, needs := checkWith(t, `import ("errors"; "strconv"; "unicode/utf8")
const debug = false
var errOdd = errors.New("odd")
type T int
func (t T) String() string { return strconv.Itoa(int(t)) }
func (t T) Other() {}
func dump() bool { return true }
func unreached() {}
func F() int {
	if debug && dump() { dump() }
	if utf8.UTFMax > 4 { panic(errOdd) } else { panic(T(1).String() + strconv.Itoa(2)) }
}`)
	var got strings.Builder
	for _, e := range needs.Excerpts() {
		got.WriteString(e.Path + " " + strings.Join(e.Methods, " ") + "\n")
		if e.Path == "a.com/dep" {
			got.WriteString(strings.ReplaceAll(string(e.Files[0].Text[1:]), "\n\n", "\n"))
		}
	}
	const want = `a.com/dep T.Other
package dep
import strconv "strconv"
import utf8 "unicode/utf8"
const debug = false
var errOdd error
type T int
func (t T) String() string
func dump() bool
func F() int {
	if debug && dump() { dump() }
	if utf8.UTFMax > 4 { panic(errOdd) } else { panic(T(1).String() + strconv.Itoa(2)) }
}
unicode/utf8 
`
	if got.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &got, want)
	}
}

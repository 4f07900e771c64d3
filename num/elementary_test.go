package num

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/kernelstd/ulptest"
)

func elementary[T kiln.Float]() map[string]func(x, y T) T {
	functions := map[string]func(x, y T) T{"Pow": Pow[T], "Atan2": Atan2[T], "Hypot": Hypot[T]}
	for name, f := range map[string]func(T) T{
		"Sqrt": Sqrt[T], "Rsqrt": Rsqrt[T], "Cbrt": Cbrt[T], "Exp": Exp[T], "Exp2": Exp2[T],
		"Expm1": Expm1[T], "Log": Log[T], "Log2": Log2[T], "Log10": Log10[T], "Log1p": Log1p[T],
		"Sin": Sin[T], "Cos": Cos[T], "Tan": Tan[T], "Asin": Asin[T], "Acos": Acos[T],
		"Atan": Atan[T], "Sinh": Sinh[T], "Cosh": Cosh[T], "Tanh": Tanh[T], "Erf": Erf[T],
	} {
		functions[name] = func(x, _ T) T { return f(x) }
	}
	return functions
}

func TestBounds32(t *testing.T) {
	bounds := ulptest.Documented(t, "..")
	for name, f := range elementary[float32]() {
		t.Run(name, func(t *testing.T) { ulptest.Check32(t, name, bounds[name].Float32, f) })
	}
}

func TestBounds64(t *testing.T) {
	bounds := ulptest.Documented(t, "..")
	for name, f := range elementary[float64]() {
		t.Run(name, func(t *testing.T) { ulptest.Check64(t, name, bounds[name].Float64, f) })
	}
}

func TestCommentsStateTheTestedBounds(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "elementary.go", nil, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	bounds := ulptest.Documented(t, "..")
	for _, decl := range file.Decls {
		f, ok := decl.(*ast.FuncDecl)
		if !ok || f.Name.Name == "Sincos" {
			continue
		}
		b := bounds[f.Name.Name]
		want := fmt.Sprint(b.Float32, " ULP")
		if b.Float32 != b.Float64 {
			want += fmt.Sprint(" for float32 and ", b.Float64, " for float64")
		}
		if comment := strings.Join(strings.Fields(f.Doc.Text()), " "); !strings.Contains(comment, want) {
			t.Errorf("the comment on %s does not say %q", f.Name, want)
		}
	}
}

func TestSincosEqualsSinAndCos(t *testing.T) {
	for _, x := range ulptest.Edges() {
		if sin, cos := Sincos(x); !ulptest.Same(sin, Sin(x)) || !ulptest.Same(cos, Cos(x)) {
			t.Errorf("Sincos(%v) = %v, %v", x, sin, cos)
		}
	}
}

func TestRepresentableFloat32ResultsAreExact(t *testing.T) {
	check := func(name string, x, got, want float32) {
		t.Helper()
		if got != want {
			t.Errorf("%s(%v) = %v, want %v", name, x, got, want)
		}
	}
	for n := float32(-149); n < 128; n++ {
		p := float32(math.Ldexp(1, int(n)))
		check("Exp2", n, Exp2(n), p)
		check("Log2", p, Log2(p), n)
		check("Pow of 2", n, Pow(2, n), p)
	}
	for n, p := float32(0), float32(1); n <= 10; n, p = n+1, p*10 {
		check("Log10", p, Log10(p), n)
	}
	for x := float32(-255); x <= 255; x++ {
		for n, p := float32(1), x; Abs(p) < 1<<24 && n < 30; n, p = n+1, p*x {
			check("Pow of an integer", n, Pow(x, n), p)
		}
		check("Cbrt", x*x*x, Cbrt(x*x*x), x)
	}
	check("Exp", 0, Exp[float32](0), 1)
}

func TestNamedTypesKeepTheirPrecision(t *testing.T) {
	type single float32
	type double float64
	singles, doubles := elementary[single](), elementary[double]()
	for name, f := range elementary[float32]() {
		if got, want := singles[name](0.7, 1.3), f(0.7, 1.3); float32(got) != want {
			t.Errorf("%s of a named float32 is %v, want %v", name, got, want)
		}
	}
	for name, f := range elementary[float64]() {
		if got, want := doubles[name](0.7, 1.3), f(0.7, 1.3); float64(got) != want {
			t.Errorf("%s of a named float64 is %v, want %v", name, got, want)
		}
	}
}

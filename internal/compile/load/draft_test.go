package load_test

import (
	"go/types"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/compile/load/sourcetest"
	_ "github.com/kiln/kiln/num"
	_ "github.com/kiln/kiln/vec"
)

// functions lists the user's functions that an instance has source for.
func functions(in *load.Instance) string {
	var names []string
	for fn := range in.Decls {
		if fn.Pkg() == in.Func.Pkg() {
			names = append(names, strings.ReplaceAll(fn.FullName(), fn.Pkg().Path()+".", ""))
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestReach(t *testing.T) {
	for _, test := range []struct {
		name, text string
		typeArgs   []string
		want       string
	}{
		{"errors elsewhere do not count", `
			func k() { used(); shadowed := 1; _ = shadowed }
			func used() {}
			func shadowed() { missing() }
			func main() { kOn(nil); missing() }`, nil, "k used"},
		{"methods by type, not by name", `
			func k(a A, b B) { a.m(); _ = b }
			type A struct{ inner }
			type inner int
			type B int
			func (inner) m() {}
			func (B) m() { missing() }`, nil, "(inner).m k"},
		{"method on an alias", `
			func k(a A) { a.m() }
			type A int
			type other = A
			func (other) m() {}`, nil, "(other).m k"},
		{"methods of constraints", `
			func k(a A, b B) { apply(a); _ = b }
			func apply[T interface{ m() }](x T) { x.m() }
			type A int
			type B int
			func (A) m() {}
			func (B) m() { missing() }`, nil, "(A).m apply k"},
		{"methods of the kernel's type arguments", `
			func k[T interface{ m() }](x T) { x.m() }
			type A int
			type B int
			func (A) m() {}
			func (*B) m() {}`, []string{"*B"}, "(*B).m k"},
		{"initialisers are not reached", `
			func k() int { return typed + inferred + launched }
			var typed int = missing()
			var inferred = build()
			var launched, _ = kOn(nil)
			func build() int { return missing() }`, nil, "k"},
		{"one constant of a group", `
			func k() int { return c }
			const ( a = missing; b = iota; c )`, nil, "k"},
		{"libraries and foreign packages", `
			func k(f *kiln.Field2[vec.Vec3[float32]], m *image.RGBA, p *kiln.Program, n *atomic.Pointer[int]) float64 {
				f.For(func(i, j int) { f.Set(i, j, f.At(i, j).Scale(num.Exp(f.At(i, j).Len()))) })
				return math.Sin(math.Pi) + float64(OnesCount8(m.Pix[m.Rect.Dx()]))
			}`, nil, "k"},
	} {
		t.Run(test.name, func(t *testing.T) {
			in, err := sourcetest.Check(kernelFile(test.text), "k", test.typeArgs...)
			if err != nil {
				t.Fatal(err)
			}
			if got := functions(in); got != test.want {
				t.Errorf("reached %q, want %q", got, test.want)
			}
		})
	}
}

// kernelFile marks the first function of text, which starts on line 2.
func kernelFile(text string) string {
	return `package p; import ("image"; "math"; . "math/bits"; "sync/atomic"; "github.com/kiln/kiln"; ` +
		`"github.com/kiln/kiln/num"; "github.com/kiln/kiln/vec")` + "\n//kiln:kernel" + text
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{"\nfunc k() { h() }\nfunc h() { missing() }", "kernel.go:4:12: undefined: missing; "},
		{"\nfunc k(s S) {}\ntype S struct{ a Missing; b int }", "kernel.go:4:18: undefined: Missing; "},
		{"\nfunc k() { _ = v }\nvar v = []Missing{}", "kernel.go:4:11: undefined: Missing; "},
		{"\nfunc k() { _ = b }\nconst ( a = missing; b )", "kernel.go:4:13: undefined: missing; "},
		{"\nfunc k() { kOn(nil) }", "kernel.go:3:12: a kernel cannot call the launcher kOn; call k itself"},
		{"\nfunc k() { x := }", "kernel.go:3:17: syntax error: "},
		{"\nfunc k()", "kernel.go:3:6: kernel k has no body; write it in Go"},
		{" fast\nfunc k() {}", `kernel.go:2:1: unknown option "fast"; the options are `},
		{" block=0\nfunc k() {}", `kernel.go:2:1: "block=0" is no size for a GPU's groups of threads; give a number from 1 to 1024`},
		{" block=1025\nfunc k() {}", `kernel.go:2:1: "block=1025" is no size`},
		{" block=\nfunc k() {}", `kernel.go:2:1: "block=" is no size`},
		{" block=8 block=8\nfunc k() {}", "kernel.go:2:1: block= is given twice; give it once"},
		{" const=b\nfunc k(a int) (b int) { return }", "kernel.go:2:1: const= lists b, which is not a parameter of k; list only its parameters"},
		{" const=a, b\nfunc k(a, b int) {}", "kernel.go:2:1: const= lacks a name; list parameters with commas and no spaces"},
		{" const=a,a\nfunc k(a int) {}", "kernel.go:2:1: const= lists a twice; list it once"},
		{" const=a\nfunc k(a struct{ s []int }) {}", "kernel.go:3:8: a has type struct{s []int}, which cannot be compiled in; list in const= only booleans, numbers"},
	} {
		_, err := sourcetest.Check(kernelFile(test.text), "k")
		if err == nil || !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("%q:\n got %v\nwant %s", test.text, err, test.want)
		}
	}
}

func TestAnOldReleaseInAConstraint(t *testing.T) {
	const text = "\nfunc k() (n int) { for i := 0; i < 3; i++ { func() { n += i }() }; return }"
	for release, want := range map[string]bool{"go1.21": true, "go1.22": false} {
		_, err := sourcetest.Check("//go:build "+release+"\n\n"+kernelFile(text), "k")
		if (err != nil) != want || want && !strings.Contains(err.Error(), "share its variable i") {
			t.Errorf("%s: %v", release, err)
		}
	}
}

func TestOptions(t *testing.T) {
	in, err := sourcetest.Check(kernelFile(" unchecked\tconst=c,a fastmath block=1024 // why\nfunc (G[T]) k(a, b int, c T) {}\ntype G[T any] int"), "G.k", "bool")
	if err != nil {
		t.Fatal(err)
	}
	if !in.Options.FastMath || !in.Options.Unchecked || in.Options.Block != 1024 || !slices.Equal(in.ConstFields(), []int{2, 4}) {
		t.Errorf("options %+v, const fields %v", in.Options, in.ConstFields())
	}
}

func TestComplexDivisionIsLoadedOnDemand(t *testing.T) {
	for text, want := range map[string]bool{
		"func k(a, b float64) float64 { return a / b }":             false,
		"func k(a Z) { a /= a }; type Z complex64":                  true,
		"func k(a float64) float64 { z := 1i; return real(z / z) }": true,
	} {
		in, err := sourcetest.Check(kernelFile("\n"+text), "k")
		if err != nil {
			t.Fatal(err)
		}
		if got := in.Decls[in.ComplexDiv] != nil; got != want {
			t.Errorf("%s: loaded is %v", text, got)
		}
	}
}

func TestRepresentativeTypeArguments(t *testing.T) {
	for text, want := range map[string]string{
		"func k() {}":                                "",
		"func k[T kiln.Float]() {}":                  "float32 | float64",
		"func k[S ~[]E, E ~uint8]() {}":              "[]uint8 uint8",
		"func k[T interface{ m() }]() {}":            "*p.A | p.G[float32] | *p.G[float32] | p.G[int] | *p.G[int]",
		"func k[E any, P interface{ *E; m() }]() {}": "p.A *p.A | p.G[float32] *p.G[float32] | p.G[int] *p.G[int]",
	} {
		text = kernelFile("\n" + text + "\ntype A int; func (*A) m() {}; type G[T any] int; func (G[T]) m() {}")
		draft, err := load.NewDraft("p", []load.File{{Name: "p.go", Text: []byte(text)}}, sourcetest.Importer{})
		if err != nil {
			t.Fatal(err)
		}
		_, instances, err := draft.Check(draft.Kernels()[0], load.NewNeeds())
		if err != nil {
			t.Fatal(err)
		}
		var lists []string
		for _, in := range instances {
			var names []string
			for _, arg := range in.TypeArgs {
				names = append(names, types.TypeString(arg, nil))
			}
			lists = append(lists, strings.Join(names, " "))
		}
		if got := strings.Join(lists, " | "); got != want || len(instances) == 0 {
			t.Errorf("%s:\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestAdviceForCallsWithoutSource(t *testing.T) {
	const outside = "call it outside the kernel, and pass the result"
	for _, test := range []struct{ path, name, want string }{
		{"errors", "errors.As", "a type assertion"},
		{"log", "log.Fatalf", "stop with panic"},
		{"log", "log.Print", "with println"},
		{"os", "os.Exit", "stop with panic"},
		{"fmt", "fmt.Sprint", "their text outside"},
		{"sync", "sync.Mutex.Lock", "lock around the launch"},
		{"sync/atomic", "atomic.AddInt32", "kiln.AtomicAdd"},
		{"slices", "slices.Sort", "run go generate"},
		{"os", "os.Getpid", outside},
		{"example.com/geometry", "geometry.Area", "kiln gen -all"},
	} {
		if got := load.Uncallable(test.path, test.name).Advice; !strings.Contains(got, test.want) {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

package load_test

import (
	"go/constant"
	"go/types"
	"image"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/vec"
)

const ownPath = "github.com/kiln/kiln/internal/compile/load_test"

// embed returns kernel k of a package whose only file is text, as kernelFile completes it.
func embed(text string, foreign ...embedded.Foreign) *embedded.Kernel {
	files := fstest.MapFS{"kernel.go": {Data: []byte(kernelFile(text))}}
	return &embedded.Kernel{Name: "k", Package: &embedded.Package{Path: ownPath, Files: files, Foreign: foreign}}
}

func argsOf[T any]() reflect.Type { return reflect.TypeFor[struct{ In T }]() }

type body struct {
	Mass float32
	Next *body
	ID   int8
}

func TestLayoutIsVerified(t *testing.T) {
	const right = "type body struct { Mass float32; Next *body; ID int8 }"
	for _, test := range []struct {
		text    string
		args    reflect.Type
		matches bool
	}{
		{"func k(b []body) {};" + right, argsOf[[]body](), true},
		{"func k() (b body) { return };" + right, argsOf[body](), true},
		{"func k(f *kiln.Field2[vec.Vec2[float32]]) {}", argsOf[*kiln.Field2[vec.Vec2[float32]]](), true},
		{"func k(f *kiln.Field2[vec.Vec2[float64]]) {}", argsOf[*kiln.Field2[vec.Vec2[float32]]](), false},
		{"func k(b []body) {}; type body struct { Mass int32; Next *body; ID int8 }", argsOf[[]body](), false},
		{"func k(b []body) {}; type body struct { Mass float32; ID int8; Next *body }", argsOf[[]body](), false},
		{"func k(b []body) {}; type body struct { Mass float32; Next *body }", argsOf[[]body](), false},
		{"func k(b []body) {}; type body struct { Mass float32; Next *int; ID int8 }", argsOf[[]body](), false},
		{"func k(a [2]int) {}", argsOf[[3]int](), false},
		{"func k(a any) {}", argsOf[int](), false},
		{"func k(a int) int { return a }", argsOf[int](), false},
		{"func k[T any](a T) {}", argsOf[int](), false},
	} {
		_, err := load.Check(embed("\n"+test.text), test.args)
		const stale = "kernel.go:3:6: the signature of k has changed, so the generated code of package " + ownPath + " is out of date; run go generate"
		if test.matches != (err == nil) || err != nil && err.Error() != stale {
			t.Errorf("%s: %v", test.text, err)
		}
	}
}

func TestOldGeneratedCode(t *testing.T) {
	for text, want := range map[string]string{
		"func k(b *body) {}; type body struct { moved Elsewhere; ID int8 }":                     "kernel.go:3:46: undefined: Elsewhere, so ",
		"func k(*int) { _ = image.Pt(1, 2) }":                                                   "kernel.go:3:20: undefined: image.Pt, so ",
		"func k(*int) { _ = v }; var v = 1":                                                     "kernel.go:3:20: the variable v is new to kernels, so ",
		"func k(*int) { _ = listed }; var listed int32":                                         "kernel.go:3:34: listed is not as the running program has it, so ",
		"func k(*int) { _ = min(1, 2) }":                                                        "kernel.go:3:20: min is in a file that is new to kernels, so ",
		"func k(*int) { G[int]{}.m() }; type G[T any] struct{ I }; type I int; func (I) m() {}": "kernel.go:3:25: m is in a file that is new to kernels, so ",
		"func other() {}\nfunc k(*int) {}":                                                      "there is no kernel k where there was one, so ",
	} {
		k := embed("\n" + text)
		k.Package.Shadows = []string{"G[_].m", "min"}
		k.Package.Vars = []embedded.Variable{{Name: "listed", Pointer: reflect.ValueOf(new(int64))}}
		_, err := load.Check(k, argsOf[*int]())
		if err == nil || !strings.HasPrefix(err.Error(), want) || !strings.HasSuffix(err.Error(), "; run go generate") {
			t.Errorf("%s:\n got %v\nwant %s", text, err, want)
		}
	}
}

// Running go generate would only bring this refusal, so the launch gives it at once.
func TestNewCallsThatNoKernelCanMake(t *testing.T) {
	for _, test := range []struct{ imports, body, want string }{
		{`"fmt"`, "fmt.Println(1)", "kernel.go:4:5: fmt.Println cannot be called in a kernel, as its source is not available; print numbers with println"},
		{`say "log"`, "say.Print(1)", "kernel.go:4:5: say.Print cannot be called"},
		{`"math/rand/v2"`, "_ = int(rand.Float32())", "kernel.go:4:9: undefined: rand.Float32, so the generated code"},
		{`"log"`, "_ = int(log.Ldate)", "kernel.go:4:9: undefined: log.Ldate, so the generated code"},
		{`"time"`, "_ = time.Duration(1)", "kernel.go:4:5: undefined: time.Duration, so the generated code"},
		{`"image"`, "log.flush()", "kernel.go:4:1: undefined: log, so the generated code"},
	} {
		text := "package p; import " + test.imports + "\n//kiln:kernel\nfunc k(*int) {\n" + test.body + "\n}"
		k := embed("")
		k.Package.Files = fstest.MapFS{"kernel.go": {Data: []byte(text)}}
		if _, err := load.Check(k, argsOf[*int]()); err == nil || !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("%s:\n got %v\nwant %s", test.body, err, test.want)
		}
	}
}

type guarded[T any] struct {
	Lock  sync.Mutex
	Value T
}

func TestStubsOfAnEarlierRelease(t *testing.T) {
	// Under the path of package image, as kernelFile imports that.
	stubs := func(text string) []embedded.Foreign {
		return []embedded.Foreign{
			{Path: "image", Name: "image", Stub: `import "sync"; ` + text, Types: []embedded.Type{{Name: "Guarded[int16]", Type: reflect.TypeFor[guarded[int16]]()}}},
			{Path: "sync", Name: "sync", Stub: "type Mutex struct{ was, much, larger int64 }"},
			{Path: "sync/atomic", Name: "atomic", Stub: "type Pointer[T any] struct{ renamed *T }"},
		}
	}
	const text = "\nfunc k(p *atomic.Pointer[int]) { var g image.Guarded[int]; g.Value++ }"
	args := argsOf[*atomic.Pointer[int]]()
	if _, err := load.Check(embed(text, stubs("type Guarded[T any] struct{ Lock sync.Mutex; Value T }")...), args); err != nil {
		t.Errorf("private members changed: %v", err)
	}
	_, err := load.Check(embed(text, stubs("type Guarded[T any] struct{ Lock sync.Mutex; Value float32 }")...), args)
	if err == nil || !strings.Contains(err.Error(), "Guarded is not as the running program has it") {
		t.Errorf("an exported member changed: %v", err)
	}
}

func TestConstantsFollowTheBinary(t *testing.T) {
	untyped := func(value reflect.Value, exact string) embedded.Const {
		return embedded.Const{Name: "C", Value: value, Untyped: true, Exact: exact}
	}
	for _, test := range []struct {
		c    embedded.Const
		want string
	}{
		{untyped(reflect.ValueOf(1.0/3), "1.0/3.0"), "untyped float 1/3"},
		{untyped(reflect.ValueOf(0.1), "1.0/3.0"), "untyped float 1/10"},
		{untyped(reflect.ValueOf(2.0), ""), "untyped float 2"},
		{untyped(reflect.ValueOf(7), "1.0/3.0"), "untyped int 7"},
		{untyped(reflect.ValueOf(-0.1-1i), "(1.0 + 1.0*1i)"), "untyped complex (-1/10 + -1i)"},
		{untyped(reflect.ValueOf('a'), ""), "untyped rune 97"},
		{untyped(reflect.ValueOf(float32(0.5)), "1.0/3.0"), "float32 1/2"},
		{untyped(reflect.ValueOf(float64(1<<70)), "1180591620717411303425"), "untyped int 1180591620717411303425"},
		{embedded.Const{Name: "C", Value: reflect.ValueOf(image.YCbCrSubsampleRatio420)}, "image.YCbCrSubsampleRatio 2"},
		{embedded.Const{Name: "C", Value: reflect.ValueOf(-5e-324)}, "float64 " + constant.MakeFloat64(-5e-324).ExactString()},
	} {
		k := embed("\nfunc k(int) { const _ = image.C }", embedded.Foreign{Path: "image", Name: "image", Consts: []embedded.Const{test.c}})
		in, err := load.Check(k, argsOf[int]())
		if err != nil {
			t.Errorf("%s: %v", test.want, err)
			continue
		}
		c := in.Func.Pkg().Imports()[0].Scope().Lookup("C").(*types.Const)
		if got := c.Type().String() + " " + c.Val().ExactString(); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}

func TestDigest(t *testing.T) {
	base := func() *embedded.Kernel {
		k := embed("\nfunc k(int) {}", embedded.Foreign{
			Path: "image", Name: "image",
			Types:  []embedded.Type{{Name: "Point", Type: reflect.TypeFor[image.Point]()}},
			Consts: []embedded.Const{{Name: "C", Value: reflect.ValueOf(1)}},
		})
		k.Package.Vars = []embedded.Variable{{Name: "v", Pointer: reflect.ValueOf(new(int))}}
		return k
	}
	digest := func(k *embedded.Kernel, args reflect.Type) [32]byte {
		survey := k.Survey(args)
		sum, err := survey.Digest, survey.Err
		if err != nil {
			t.Fatal(err)
		}
		return sum
	}
	dependency := func(text string) func(*embedded.Kernel) {
		return func(k *embedded.Kernel) {
			p := embed(text).Package
			p.Path = "example.com/dependency"
			embedded.Register(p.Path, func() *embedded.Package { return p })
			k.Package.Imports = []string{p.Path}
		}
	}
	seen := map[[32]byte]string{digest(base(), argsOf[int]()): "nothing"}
	if seen[digest(base(), argsOf[int]())] == "" {
		t.Error("the digest depends on addresses")
	}
	note := func(what string, sum [32]byte) {
		if other := seen[sum]; other != "" {
			t.Errorf("changing %s gives the same digest as changing %s", what, other)
		}
		seen[sum] = what
	}
	for what, change := range map[string]func(*embedded.Kernel){
		"name":              func(k *embedded.Kernel) { k.Name = "other" },
		"const=":            func(k *embedded.Kernel) { k.Const = []int{0} },
		"path":              func(k *embedded.Kernel) { k.Package.Path = "other" },
		"text":              func(k *embedded.Kernel) { k.Package.Files = embed("\nfunc k(int) { }").Package.Files },
		"shadows":           func(k *embedded.Kernel) { k.Package.Shadows = []string{"min"} },
		"variable":          func(k *embedded.Kernel) { k.Package.Vars[0].Pointer = reflect.ValueOf(new(uint)) },
		"stub":              func(k *embedded.Kernel) { k.Package.Foreign[0].Stub = "func F()" },
		"type":              func(k *embedded.Kernel) { k.Package.Foreign[0].Types[0].Type = reflect.TypeFor[image.Rectangle]() },
		"constant":          func(k *embedded.Kernel) { k.Package.Foreign[0].Consts[0].Value = reflect.ValueOf(2) },
		"constant's type":   func(k *embedded.Kernel) { k.Package.Foreign[0].Consts[0].Untyped = true },
		"exact value":       func(k *embedded.Kernel) { k.Package.Foreign[0].Consts[0].Exact = "1" },
		"dependency":        dependency("\nfunc f() {}"),
		"dependency's text": dependency("\nfunc g() {}"),
	} {
		k := base()
		change(k)
		note(what, digest(k, argsOf[int]()))
	}
	note("arguments", digest(base(), argsOf[uint]()))
	// Types of one name, as in two builds of a program.
	{
		type cell struct{ A, B int32 }
		note("cells", digest(base(), argsOf[*kiln.Field1[cell]]()))
	}
	{
		type cell struct{ A, B float32 }
		note("members of cells", digest(base(), argsOf[*kiln.Field1[cell]]()))
	}
}

const typical = `
func k(f *kiln.Field2[vec.Vec3[float32]]) {
	f.For(func(i, j int) { f.Set(i, j, f.At(i, j).Scale(num.Exp(float32(math.Sin(float64(i)))))) })
}`

var typicalArgs = argsOf[*kiln.Field2[vec.Vec3[float32]]]()

func TestConcurrentChecks(t *testing.T) {
	k := embed(typical)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			in, err := load.Check(k, typicalArgs)
			if err != nil {
				t.Error(err)
				return
			}
			for fn, decl := range in.Decls {
				want := fn.Pkg().Path() + "/"
				if fn == in.Func {
					want = "kernel.go"
				}
				if got := in.Fset.Position(decl.Pos()).Filename; !strings.HasPrefix(got, want) {
					t.Errorf("%s is in %s", fn.FullName(), got)
				}
			}
		})
	}
	group.Wait()
}

func BenchmarkFirstDigest(b *testing.B) {
	for b.Loop() {
		if err := embed(typical).Survey(typicalArgs).Err; err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkFirstCheck(b *testing.B) {
	for b.Loop() {
		if _, err := load.Check(embed(typical), typicalArgs); err != nil {
			b.Fatal(err)
		}
	}
}

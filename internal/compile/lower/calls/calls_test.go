package calls_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/load/sourcetest"
	"github.com/kiln/kiln/internal/compile/lower/calls"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/metadata"
	"github.com/kiln/kiln/internal/run/device/vulkan"
	"github.com/kiln/kiln/internal/target"
)

// The conformance suite and the tests of tapes show that the results are right. These show what the code is like.

var (
	cpu = target.Target{ISA: target.V3, Verify: true}
	gpu = vulkan.Portable.Target()
)

func tryLower(t *testing.T, code string, mode metadata.Mode) (*compile.Lowered, error) {
	t.Helper()
	in, err := sourcetest.Check("package p\nimport \"github.com/kiln/kiln\"\ntype line = kiln.Field1[float32]\n//kiln:kernel\n"+code, "k")
	if err != nil {
		t.Fatal(err)
	}
	return compile.Lower(in, frontend.Options{}, mode)
}

func lower(t *testing.T, code string, mode metadata.Mode) *compile.Lowered {
	t.Helper()
	lowered, err := tryLower(t, code, mode)
	if err != nil {
		t.Fatal(err)
	}
	return lowered
}

// after returns a kernel as it is after a pass.
func after(t *testing.T, name string, lowered *compile.Lowered, on target.Target) *ir.Func {
	t.Helper()
	var dump strings.Builder
	r := lowered.Request(on)
	r.Dump = &dump
	if err := r.Remarks(nil); err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(dump.String(), "; after "+name+"\n")
	text, _, _ = strings.Cut(text, "; after ")
	f, err := ir.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func count(f *ir.Func, op ir.Op) int {
	return len(f.Body.Find(func(in *ir.Instr) bool { return in.Op == op }))
}

// A chunk's own total is what makes a float sum the same in every run.
func TestSumsInRecursionAreReductions(t *testing.T) {
	const walk = "\nfunc walk(n int, add func(float32)) { if n > 0 { walk(n-1, add); add(float32(n)); walk(n/2, add) } }"
	for name, code := range map[string]string{
		"variable": `func k(n int) (sum float32) { kiln.For(n, func(i int) { walk(i, func(v float32) { kiln.AtomicAdd(&sum, v) }) }); return }`,
		"pointer":  `func k(n int, sum *float32) { kiln.For(n, func(i int) { walk(i, func(v float32) { kiln.AtomicAdd(sum, v) }) }) }`,
		"cell":     `func k(n int, f *line) { kiln.For(n, func(i int) { walk(i, func(v float32) { f.AtomicAdd(0, v) }) }) }`,
		"each level's variable": `func k(s []float32) (sum float32) {
			if len(s) > 0 { kiln.For(len(s), func(i int) { kiln.AtomicAdd(&sum, s[i]) }); sum *= k(s[1:]) }; return }`,
	} {
		f := after(t, "tasks", lower(t, code+walk, metadata.Plain), cpu)
		racing := func(task *ir.Instr) bool {
			return task.Op == ir.Task && task.Regions[0].Contains((*ir.Instr).ReducesSum)
		}
		if !f.Body.Has(ir.Accumulate) || f.Body.Contains(racing) {
			t.Errorf("%s:\n%s", name, f)
		}
	}
}

func TestOnlyTheOutermostForIsParallel(t *testing.T) {
	for want, code := range map[int]string{
		1: `func k(s []int) { if len(s) > 1 { kiln.For(2, func(i int) { k(s[i:][:len(s)/2]) }); s[0]++ } }`,
		2: `func k(s []int) { if len(s) > 1 { kiln.For(len(s), func(i int) { s[i]++ }); k(s[1:]); kiln.For(len(s), func(i int) { s[i] *= 3 }) } }`,
	} {
		for _, on := range []target.Target{cpu, gpu} {
			if f := after(t, "sroa", lower(t, code, metadata.Plain), on); count(f, ir.For) != want {
				t.Errorf("%s: want %d Fors in\n%s", on.ISA, want, f)
			}
		}
	}
}

func TestAFieldsForCannotRunInsideItself(t *testing.T) {
	_, err := tryLower(t, "func k(f *line, n int) {\nif n > 0 { f.For(func(int) { k(f, n-1) }) } }", metadata.Plain)
	if text := fmt.Sprint(err); !strings.Contains(text, ":6:") || !strings.Contains(text, "cannot run inside itself") {
		t.Errorf("got %v", err)
	}
}

// large has one minimum, by which its copies are counted.
var large = "\nfunc h(x float32) float32 {" + strings.Repeat("x = x*x + 1/(x+3); ", 80) + "return min(x, 7) }"

func TestALargeHelperIsCompiledOnce(t *testing.T) {
	code := "func k(f *line) { f.For(func(i int) { x := f.At(i); " + strings.Repeat("x += h(x); ", 100) + "f.Set(i, x) }) }" + large
	// A reverse kernel has it in both sweeps.
	for mode, want := range map[metadata.Mode]int{metadata.Plain: 1, metadata.Forward: 1, metadata.Reverse: 2} {
		if got := count(after(t, "sroa", lower(t, code, mode), gpu), ir.FMin); got < 1 || got > want {
			t.Errorf("%v has %d copies, want %d", mode, got, want)
		}
	}
}

func TestSharingLosesNoDerivative(t *testing.T) {
	code := "func k(f *line, c float32) float32 { f.Set(0, h(f.At(1))); " + strings.Repeat("c = h(c); ", 40) + "return c }" + large
	if len(lower(t, code, metadata.Plain).Func.Functions()) == 0 {
		t.Error("the test is wrong: the helper is not shared")
	}
	lower(t, code, metadata.Forward)
}

func TestHelpersThatDoubleStaySmall(t *testing.T) {
	b, word := ir.NewBuilder(), []ir.Type{ir.I64}
	for n := range 40 {
		b.Function(n, word, func(_ *ir.Instr, x []*ir.Value) []*ir.Value {
			if n == 0 {
				return []*ir.Value{b.Op(ir.Mul, x[0], x[0])}
			}
			return b.Call(n-1, 0, []*ir.Value{b.Op(ir.Xor, b.Call(n-1, 0, x, word)[0], x[0])}, word)
		})
	}
	args := b.Root(ir.Args, 8)
	b.Store(args, b.I64(0), b.Call(39, 0, []*ir.Value{b.Load(ir.I64, args, b.I64(0), 0)}, word)[0])
	for _, untrusted := range []bool{false, true} {
		f, err := calls.Share(b.Finish(), pass.Options{Target: cpu, Untrusted: untrusted}, false)
		if err != nil {
			t.Fatal(err)
		}
		if size := f.Body.Size(); size > 20_000 {
			t.Errorf("%d instructions", size)
		}
	}
}

// Nothing reads own, but going back through the store takes its gradient, which must be zero by then.
func TestAllGradientsOnAStackAreClearedByTheirCalls(t *testing.T) {
	lowered := lower(t, `func k(f *line) { f.For(func(i int) { x := f.At(i); var y float32; p(&y, x, i); f.Set(i, y) }) }
		func p(to *float32, x float32, n int) { var own [6]float32; if n > 0 { p(&own[5], x, n-1) }; *to = x * x }`, metadata.Reverse)
	clears := func(in *ir.Instr) bool {
		return in.Op == ir.Store && in.Args[0].IsLocal() && in.Args[0].Def.Imm == 2*24*10_000 && in.Args[1].Range.Min >= 24*10_000
	}
	if !lowered.Func.Body.Contains(clears) {
		t.Errorf("no store to the gradients of own in\n%s", lowered.Func)
	}
}

func TestADerivativesStackSuitsItsTargetAndIsNotCleared(t *testing.T) {
	lowered := lower(t, `func k(f *line) { f.For(func(i int) { f.Set(i, p(f.At(i), i)) }) }
		func p(x float32, n int) float32 { if n == 0 { return x }; return x * p(x+1, n-1) }`, metadata.Reverse)
	for levels, on := range map[int64]target.Target{10_000: cpu, 256: gpu} {
		f := after(t, "sroa", lowered, on)
		for _, local := range f.Body.Find(func(in *ir.Instr) bool { return in.Op == ir.Local && in.Imm > 8 }) {
			if local.Imm != 4*levels {
				t.Errorf("%s has a variable of %d bytes", on.ISA, local.Imm)
			}
		}
		if loops := count(f, ir.Loop); loops != 2 {
			t.Errorf("%s: want a loop for each sweep in\n%s", on.ISA, f)
		}
	}
}

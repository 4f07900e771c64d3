package compile_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/run/device/cuda"
	"github.com/kiln/kiln/internal/run/device/vulkan"
	"github.com/kiln/kiln/internal/target"
)

// compileGPU returns a kernel's plan, and then each entry point on a line of its own.
func compileGPU(t *testing.T, gpu target.GPU, signature, body string) (string, error) {
	t.Helper()
	verified := gpu.Target()
	verified.Verify = true
	entries, plan, err := compile.LowerForGPU(lower(t, "", signature, body), pass.Options{Target: verified})
	text := fmt.Sprintf("%+v\n", plan)
	for _, e := range entries {
		text += fmt.Sprintf("%s sync=%v: %s\n", e.Name, e.Synchronises, strings.Join(strings.Fields(e.Func.String()), " "))
	}
	return text, err
}

// The conformance suite shows that these are right. This shows that they happen.
func TestGPUCodeTakesItsBestShape(t *testing.T) {
	const floats = "a, b []float32, k int"
	each := func(body string) string { return "kiln.For(len(a), func(i int) { " + body + " })" }
	plain := target.GPU{API: "plain", GroupSize: 128, LockStep: true, OnlyAcquireRelease: true, Capabilities: target.Int64Atomics, Subgroup: 1}
	for _, c := range []struct {
		name      string
		gpu       target.GPU
		signature string
		body      string
		want, not string
	}{
		{"a lone For is one entry", cuda.Portable, floats, each("a[i] += b[i]"), "Direct:true", "serial"},
		{"not if it may change what was read before it", cuda.Portable, floats, "v := a[0];" + each("a[i] += v"), "Direct:false.*Final:true", "ScratchSize:[1-9]"},
		{"a For of few iterations has few groups", cuda.Portable, floats, "kiln.For(600, func(i int) { a[i] = 0 })", "MostGroups:3 ", "Repeats:true"},
		{"no iteration divides", cuda.Portable, floats, "kiln.For2(k, k, func(i, j int) { a[i*k+j] = 0 })", "udiv", "loop.*(udiv|urem)"},
		{
			"a sum goes by warp and then block", cuda.Portable, floats, "var s float32;" + each("kiln.AtomicAdd(&s, a[i])") + "; b[0] = s",
			`continue.*shufflexor \S+ #1 .*shufflexor \S+ #16 .*groupstore.*barrier.*groupload.*reduce`, `reduce \S+ \S+ %.*shufflexor|cmpxchg`,
		},
		{"so does one into a fixed element", cuda.Portable, floats, each("kiln.AtomicAdd(&b[k], a[i])"), "Direct:true(?s:.*)shufflexor", `reduce \S+ \S+ %.*shufflexor`},
		{"even after other atomics", cuda.Portable, floats, each("kiln.AtomicAdd(&b[i], 1); kiln.AtomicAdd(&b[k], a[i])"), "shufflexor", "cmpxchg"},
		{"unless the iteration may read it afterwards", cuda.Portable, floats, each("kiln.AtomicMax(&b[k], 1); a[i] = b[0]"), "cmpxchg", "shufflexor"},
		{"which a test rules out for a sum", cuda.Portable, floats, each("kiln.AtomicAdd(&b[k], 1); a[i] = a[0]"), "shufflexor", "Direct:true"},
		{"nor if it may combine it in another way", cuda.Portable, floats, each("kiln.AtomicMin(&b[k], 1); kiln.AtomicMax(&b[i], 2); kiln.AtomicMin(&b[k], 1)"), "cmpxchg", "shufflexor"},
		{"without subgroups or float atomics", plain, floats, each("kiln.AtomicAdd(&b[k], a[i])"), `barrier.*cmpxchg[^{]*!relaxed`, "shufflexor"},
		{"a used atomic orders memory", cuda.Portable, floats, each("a[i] = kiln.AtomicMax(&b[0], 1)"), "sync=true", "fmax"},
		{
			"so does one that may free a lock", cuda.Portable, floats, each("for kiln.AtomicMax(&b[0], 1) != 0 {}; a[0]++; kiln.AtomicMin(&b[0], 0)"),
			"sync=true.*cmpxchg.*cmpxchg", `cmpxchg[^%]*(%\S+ )+!relaxed`,
		},
		{"a failed swap writes on Vulkan", plain, "a []int32", each("if kiln.AtomicCAS(&a[0], 0, 1) { a[1]++ }"), `cmpxchg.*atomic \S+ \S+ i32:0 `, "cas"},
		{"a table is the thread's own", cuda.Portable, floats, each("var t [64]float32; t[i%64] = 1; a[i] = t[k]"), "local #256", "ScratchSize:[1-9]"},
		{
			"unless it needs an address", cuda.Portable, floats, each("var t [64]float32; s := t[:]; if i > k { s = b }; a[i] = s[k]"),
			"ScratchSize:256", "local",
		},
		{"huge variables make groups small", cuda.Portable, floats, each("var t [1<<20]float32; t[i] = 1; a[i] = t[k]"), "Threads:16 ", "local"},
		{"threads in lock step take no lock", plain, "a []int32", each("for !kiln.AtomicCAS(&a[0], 0, 1) {}; a[0] = 0"), "Threads:1 ", "cas"},
		{"independent threads do", cuda.Portable, "a []int32", each("for !kiln.AtomicCAS(&a[0], 0, 1) {}; a[0] = 0"), "Threads:256 ", "cas"},
	} {
		got, err := compileGPU(t, c.gpu, c.signature, c.body)
		if bad := regexp.MustCompile(c.not).FindString(got); err != nil || bad != "" || !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s: want %q, and found %q, %v\n%s", c.name, c.want, bad, err, got)
		}
	}
}

func TestAMissingCapabilityIsNamed(t *testing.T) {
	for want, signature := range map[string]string{"f64": "a []float64", "i8": "a []int8", "i16": "a []uint16", "atomic64": "a []int"} {
		body := "a[0] *= 3"
		if want == "atomic64" {
			body = "kiln.AtomicAdd(&a[0], 1)"
		}
		_, err := compileGPU(t, target.GPU{API: "plain", GroupSize: 128, LockStep: true, OnlyAcquireRelease: true, Capabilities: target.Float32AtomicAdd, Subgroup: 1}, signature, body)
		if !errors.Is(err, target.ErrMissingCapability) || !strings.Contains(err.Error(), "["+want+"]") {
			t.Errorf("%s: got %v", want, err)
		}
	}
}

func TestGPUCodeGrowsLinearlyWithItsTasks(t *testing.T) {
	size := func(tasks int) int {
		text, err := compileGPU(t, cuda.Portable, "a []int, n int", strings.Repeat("for range n { kiln.For(n, func(i int) { a[i] += n }); n = a[0] }\n", tasks))
		if err != nil {
			t.Fatal(err)
		}
		return len(text)
	}
	if short, long := size(5), size(50); long > 13*short {
		t.Errorf("ten times the tasks give %d bytes of IR against %d", long, short)
	}
}

func TestAGPUTilesAContraction(t *testing.T) {
	const signature, product = "a, b, c []float32, n, p int", "var s float32; for k := range p { s += a[i*p+k] * b[k*n+j] }; c[i*n+j] = s"
	lowered := func(t *testing.T, gpu target.GPU, body string) (entries []ir.Entry, remarks string) {
		options := pass.Options{Target: gpu.Target(), Remark: func(_ int, text string) { remarks += text }}
		options.Verify = true
		entries, _, err := compile.LowerForGPU(lower(t, "", signature, "kiln.For2(n, n, func(i, j int) { "+body+" })"), options)
		if err != nil {
			t.Fatal(err)
		}
		return entries, remarks
	}
	count := func(r *ir.Region, op ir.Op) int { return len(r.Find(func(in *ir.Instr) bool { return in.Op == op })) }
	// A block has 16 rounds, and so a thread makes 256 multiply-adds in it. The plain For loads twice for each.
	for gpu, loads := range map[target.GPU]int{cuda.Portable: 8, vulkan.Portable: 12} {
		entries, _ := lowered(t, gpu, product)
		loops := entries[1].Func.Body.Find(func(in *ir.Instr) bool { return in.Op == ir.Loop && in.Regions[0].Has(ir.FMul) })
		block, round := loops[len(loops)-2].Regions[0], loops[len(loops)-1].Regions[0]
		got := [...]int{count(block, ir.Load) - 1, count(round, ir.Load), count(round, ir.GroupLoad), count(round, ir.FMul), count(round, ir.If)} // less the poll
		if want := [...]int{loads, 0, 8, 16, 1}; got != want {
			t.Errorf("%s: a block's loads, and a round's loads, loads from the group, products and branches are %v, want %v", gpu.API, got, want)
		}
	}
	for body, want := range map[string]string{
		product: "For blocked, 32 by 64 in a group, 4 by 4 in registers",
		"var s, t, u float64; for k := range p { x, y := float64(a[i*p+k]), float64(b[k*n+j]); s += x*y; t += x-y; u = max(u, x+y) }; c[i*n+j] = float32(s+t+u)": "4 by 2 in registers",
		"for k := range p { c[i*n+j] += a[k] * b[(i+k)*n+j] }":                                                                              "not blocked: no load is shared",
		"var s float32; for k := range p { v := a[i*p+k]; y := b[k*n+j]; " + strings.Repeat("v = v*y + y; ", 40) + "s += v }; c[i*n+j] = s": "too much for the registers",
	} {
		if entries, got := lowered(t, vulkan.Portable, body); !strings.Contains(got, want) || entries[len(entries)/2].GroupWords > 4096 {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

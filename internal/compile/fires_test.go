package compile_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/compile/load/sourcetest"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/target"
	_ "github.com/kiln/kiln/num" // registers its source
	_ "github.com/kiln/kiln/vec"
)

func instance(t *testing.T, options, signature, body string) *load.Instance {
	t.Helper()
	in, err := sourcetest.Check(fmt.Sprintf(`package p

import (
	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/vec"
)

var _, _, _ = kiln.For, num.Sqrt[float32], vec.V2[float32]

type point struct{ x, y, z float32 }

//kiln:kernel %s
func f(%s) { %s }
`, options, signature, body), "f")
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func lower(t *testing.T, options, signature, body string) *ir.Func {
	t.Helper()
	lowered, err := frontend.Lower(instance(t, options, signature, body), frontend.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return lowered.Func
}

// compileCPU returns a kernel's remarks, one to a line, and then its final IR.
func compileCPU(t *testing.T, level target.Level, options, signature, body string) string {
	t.Helper()
	var text strings.Builder
	remark := func(_ int, remark string) { text.WriteString("remark: " + remark + "\n") }
	f, plan, err := compile.LowerForCPU(lower(t, options, signature, body), pass.Options{Target: target.Target{ISA: level, Verify: true}, Remark: remark})
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%splan: %+v\n%s", &text, plan, f)
}

// The conformance suite and the random kernels show that these are right. This shows that they happen.
func TestOptimisationsFire(t *testing.T) {
	const (
		floats = "a, b []float32, w, h int"
		bytes  = "a, b []uint8, w, h int"
		slow   = "remark: (gather|scatter|check|atomic\n|.*not vectorised)"
	)
	for _, c := range []struct{ name, options, signature, body, want, not string }{
		{"checks leave the middle", "", floats, `kiln.For(w, func(i int) { a[i] = b[i+1] })`, "For vectorised", slow},
		{"edge tests", "", floats, `kiln.For(w, func(i int) { if i > 0 && i < w-1 { a[i] = b[i-1] + b[i+1] } })`, `store .*%\d+\n`, slow},
		{"clamps", "", bytes, `kiln.For2(h, w, func(y, x int) { a[y*w+x] = b[y*w+num.Clamp(x-1, 0, w-1)] })`, "For vectorised", slow},
		{"wrap-around", "", bytes, `kiln.For(w, func(x int) { a[x] = b[(x+w-1)%w] })`, "For vectorised", slow},
		{"32-bit indices", "", floats, `kiln.For(w, func(i int) { a[int32(i)+int32(h)] = 1 })`, "For vectorised", slow},
		{"a field's members", "", "a, b *kiln.Field2[float32]", `a.For(func(i, j int) { a.Set(i, j, b.At(i, j)) })`, "!guarded", "remark: (gather|scatter)"},
		{"a byte always fits its table", "", "a []uint8, t []int32, b []int32", `kiln.For(len(a), func(i int) { b[i] = t[a[i]] })`, "For", "remark: check"},
		{
			"a clamp in a run-time loop", "", floats,
			`kiln.For(w, func(x int) { for d := -h; d <= h; d++ { a[x] += b[num.Clamp(x+d, 0, w-1)] } })`, "For vectorised", "remark: gather",
		},
		{
			"a matrix and its transpose", "fastmath", "a, x, y []float32, w, h int",
			`kiln.For(w, func(j int) { for i := range h { x[j] += a[i*w+j] } }); kiln.For(h, func(i int) { for j := range w { y[i] += a[i*w+j] * a[j] } })`,
			"one pass with its neighbour", "remark: gather",
		},
		{
			"time steps with clamps", "", floats,
			`for range 9 { kiln.For2(h, w, func(y, x int) { a[y*w+x] = b[max(y-1, 0)*w+x] + b[y*w+min(x+1, w-1)] }); a, b = b, a }`, "are skewed", "remark: (gather|check)",
		},
		{
			"time steps of a constant width", "", floats,
			`for range 9 { kiln.For2(h, 512, func(y, x int) { a[y*512+x] = b[y*512+max(x-1, 0)] }); a, b = b, a }`, "are skewed", "remark: (gather|check)",
		},
		{
			"time steps on a torus", "", floats,
			`for range 9 { kiln.For2(h, w, func(y, x int) { a[y*w+x] = b[(y+1)%h*w+x] }); a, b = b, a }`, "For vectorised", "are skewed",
		},
		{
			"time steps of recurrences", "", floats,
			`for range 9 { kiln.For(h, func(y int) { for x := 1; x < w; x++ { a[y*w+x] *= a[y*w+x-1] } }) }`, "transposed", "are skewed",
		},
		{
			"time steps around a loop with no counter", "", floats,
			`for range 9 { kiln.For(w, func(i int) { for a[i] > b[i] { a[i] /= 2 } }) }`, "remark: For ", "are skewed",
		},
		{
			"pivots", "", "a *kiln.Field2[int32], n int",
			`for k := range n { kiln.For2(n, n, func(i, j int) { a.Set(i, j, min(a.At(i, j), a.At(i, k)+a.At(k, j))) }) }`, "taken in bands", "are skewed",
		},
		{
			"pivots that most rows may skip", "", floats,
			`for k := range w { kiln.For(w, func(i int) { if f := a[i*w+k]; f != 0 && i != k { for j := range w { a[i*w+j] -= f * a[k*w+j] } } }) }`, "vectorised", "taken in bands",
		},
		{"row and column from a flat index", "", floats, `kiln.For(w*h, func(i int) { a[i] = b[i%w] * b[i/w] })`, "For vectorised", slow},
		{"a short last axis", "", floats, `kiln.For2(h, 3, func(i, c int) { a[3*i+c] = 2 * b[3*i+c] })`, `Rank:1 Lanes:\d\d`, slow},
		{"channels side by side", "", bytes, `kiln.For(w, func(i int) { for c := range 3 { a[3*i+c] = b[6*i+c]/2 + b[6*i+c+3]/2 } })`, "side by side", slow},
		{"a halved index", "", bytes, `kiln.For(w, func(i int) { a[i] = b[i/2] })`, "divides its index", slow},
		{"a search that leaves early", "", bytes, `for i, v := range b { if v == a[0] { a[1] = uint8(i); break } }`, "(?s)skips whole vectors.*i8x64", "remark: gather"},
		{
			"a recurrence beside a column", "", floats,
			`kiln.For(h, func(y int) { var s float32; for x := range w { s = s*s + b[x*h+y]; a[y*w+x] = s } })`, "transposed in blocks", "remark: scatter",
		},
		{
			"a recurrence that stores under a condition", "", floats,
			`kiln.For(h, func(y int) { var s float32; for x := range w { s = s*s + b[y*w+x]; if s > 1 { a[y*w+x] = s } } })`, "only some elements", "remark: (scatter|check)",
		},
		{
			"one that leaves early", "", floats,
			`kiln.For(h, func(y int) { var s float32; for x := range w { if s += b[y*w+x]; s > 1 { a[y] = float32(x); return } } })`, "(?s)exits wait.*transposed in blocks", "^$",
		},
		{
			"one with a loop in it", "", floats,
			`kiln.For(h, func(y int) { var s [4]float32; for x := range w { v := b[y*w+x]; for k := range h & 3 { v += s[k]; s[k] = v }; a[y*w+x] = v } })`,
			"transposed in blocks", "remark: (scatter|gather)",
		},
		{
			"a sliding sum", "", floats,
			`kiln.For(h, func(y int) { var s float32; for x := range w { s += b[y*w+min(x+h, w-1)] - b[y*w+max(x-h, 0)]; a[y*w+x] = s } })`, "peeled", "remark: scatter",
		},
		{"channels counted at run time", "", bytes, `kiln.For2(9, w, func(y, x int) { for c := range h { a[(y*w+x)*h+c] = b[(y*w+x)*h+c] / 2 } })`, "(?s)3 and 4 channels.*side by side", "^$"},
		{
			"short rows of a window share a register", "", bytes,
			`kiln.For(w, func(i int) { s := 0; for y := range 8 { for x := range 8 { s += num.Abs(int(b[y*w+8*i+x]) - int(b[y*h+x])) } }; a[i] = uint8(s >> 6) })`,
			`i64x[48] = sad`, "i64x2 = sad",
		},
		{"a halved counter", "", bytes, `kiln.For(h, func(y int) { for x := range w { a[y*w+x] = b[y*w+x/2] } })`, "(?s)divides its index.*loop vectorised", "remark: gather"},
		{"a mirrored row", "", bytes, `kiln.For(w, func(x int) { for c := range 3 { a[3*x+c] = b[3*(w-1-x)+c] } })`, "side by side", slow},
		{"all channels but one", "", bytes, `kiln.For(w, func(x int) { for c := range 3 { a[4*x+c] = b[16*x+c] + b[16*x+c+4] } })`, "For vectorised", slow},
		{"a resized row", "", bytes, `kiln.For2(h, w, func(y, x int) { a[y*w+x] = b[y*w+x*h>>8] })`, "permute %", "^$"},
		{
			"a separable filter", "", bytes,
			`kiln.For2(h, w, func(y, x int) { s := 0; for i := range 4 { for j := range 4 { s += (i+1) * (j+1) * int(b[(y+i)*w+x+j]) } }; a[y*w+x] = uint8(s >> 7) })`,
			"(?s)separated into columns.*iterations share", slow,
		},
		{
			"a window", "", bytes,
			`kiln.For(w, func(i int) { s := 0; for y := range h { for x := range 16 { s += int(b[y*w+16*i+x]) } }; a[i] = uint8(s) })`, "window are interchanged", "remark: gather",
		},
		{
			"a load that a loop does not move", "", floats,
			`kiln.For(w, func(i int) { var s float32; for k := range h { s += a[i] * b[k] }; a[i] = s })`, "fixed loads are made before", "remark: gather",
		},
		{"a blend fits 16 bits", "", bytes, `kiln.For(w, func(i int) { k := int(b[i+1]); a[i] = uint8((int(a[i])*k + int(b[i])*(255-k)) >> 9) })`, `i16x\d+ = lshr`, `i32x\d+ = mul`},
		{"structs", "", "a, b []point", `kiln.For(len(a), func(i int) { a[i].x += b[i].z; a[i].y += b[i].x })`, "shuffle", slow},
		{
			"a second store under a condition", "", "a []point",
			`kiln.For(len(a), func(i int) { p := &a[i]; p.x, p.y, p.z = p.y, p.z, p.x; if p.y < 0 { p.y = -p.y } })`, "select", slow,
		},
		{
			"gathered neighbours", "", "a []point, at []int32, b []float32",
			`kiln.For(len(b), func(i int) { p := a[at[i]]; b[i] = num.Exp(p.x) * num.Exp(p.y) })`, `i64x\d+ = (gather|shuffle)`, `(?s)(remark: gather.*){2}`,
		},
		{
			"one test for neighbours", "", "a []float32, at []int, b []float32",
			`kiln.For(len(b), func(i int) { k := at[i]; b[i] = num.Exp(a[k-2] + a[k] + a[k+3]) })`, `add %\d+, i64:-5\n`, "not vectorised",
		},
		{
			"a local table", "", floats,
			`kiln.For(w, func(i int) { t := [3]float32{1, 2, 3}; for k := range t { a[i] += t[k] * b[i+k] } })`, `fmul %\d+, f32x\d+:3`, slow,
		},
		{
			"a float row under fastmath", "fastmath", floats,
			`kiln.For(h, func(y int) { var s float32; for x := range w { s += b[y*w+x] }; a[y] = s })`, "loop vectorised", "remark: gather",
		},
		{
			"but not without", "", floats,
			`kiln.For(h, func(y int) { var s float32; for x := range w { s += b[y*w+x] }; a[y] = s })`, "For", "loop vectorised",
		},
		{
			"an uneven row", "", "start []int32, b, a []int32",
			`kiln.For(len(a), func(y int) { s := int32(0); for k := start[y]; k < start[y+1]; k++ { s = max(s, b[k]) }; a[y] = s })`,
			"loop vectorised", "remark: gather",
		},
		{
			"a column keeps the outer loop", "fastmath", floats,
			`kiln.For(w, func(x int) { var s float32; for y := range h { s += b[y*w+x] }; a[x] = s })`, "For blocked", "loop vectorised|remark: gather",
		},
		{
			"a sum is not repeated for a later loop", "", floats,
			`kiln.For(w, func(x int) { var s float32; for y := range h { s += b[y*w+x] }; for y := range h { a[y*w+x] = s } })`, "For vectorised", "For blocked",
		},
		{"serial copy", "", bytes, `copy(a, b)`, "loop vectorised", slow},
		{"a transpose is tiled", "", floats, `kiln.For2(h, w, func(y, x int) { a[x*h+y] = b[y*w+x] })`, "Rows:32", "not vectorised"},
		{"int arithmetic on bytes", "", bytes, `kiln.For(w, func(i int) { a[i] = uint8((3*int(b[i]) + w*int(b[i+1])) >> 4) })`, `i16x\d+ = mul`, `i64x\d+ = mul`},
		{"a reduction", "", floats, `var s float32; kiln.For(w, func(i int) { kiln.AtomicAdd(&s, b[i]) }); a[0] = s`, `Reductions:\[\{`, "atomic|reduce"},
		{"a scatter", "", "a []uint8, b []int32", `kiln.For(len(a), func(i int) { kiln.AtomicAdd(&b[a[i]], 1) })`, `Scatters:\[\{`, "remark: atomic\n"},
		{"a large output is streamed", "", floats, `kiln.For(w, func(i int) { a[i] = b[i] })`, "!stream", slow},
		{"one that is read is not", "", floats, `kiln.For(w, func(i int) { a[i] += b[i] })`, "For vectorised", "!stream"},
		{"an approximate root", "fastmath", floats, `kiln.For(w, func(i int) { a[i] = num.Rsqrt(b[i]) })`, "= rsqrt", "= sqrt"},
		{"an exact one", "", floats, `kiln.For(w, func(i int) { a[i] = num.Rsqrt(b[i]) })`, "= sqrt", "= rsqrt"},
		{"division by a uniform value", "", "a []int32, d int32", `kiln.For(len(a), func(i int) { a[i] /= d })`, `f64x\d+ = fmul`, `x\d+ = sdiv`},
		{"a long kernel is cut up", "", floats, strings.Repeat("w = w*w + int(a[w&7]); a[1] = float32(w)\n", 600), "= piece", "not vectorised"},
		{"inputs are prefetched", "", floats, `kiln.For(w, func(i int) { a[i] = b[i] })`, "prefetch", slow},
		{"a small factor", "", bytes, `kiln.For(w, func(i int) { a[i] = uint8(min(int(b[i])*h>>8, 255)) })`, `i32x\d+ = mul`, slow},
		{"a store in each arm", "", bytes, `kiln.For(w, func(i int) { if b[i] > 9 { a[i] = 1 } else { a[i] = 2 } })`, `i8x\d+ = select|i16x\d+ = select`, slow},
		{"wrap-around by a mask", "", floats, `kiln.For(1024, func(x int) { a[x] = b[(x-1)&1023] })`, "For vectorised", slow},
		{
			"the greatest of a row", "fastmath", floats,
			`kiln.For(h, func(y int) { m := b[0]; for _, v := range b[y*w:][:w] { if v > m { m = v } }; a[y] = m })`, "loop vectorised", "remark: gather",
		},
		{
			"a row that depends on itself", "", floats,
			`kiln.For(h, func(y int) { var s float32; for x := range w { s += b[y*w+x]; a[y*w+x] = s } })`, `(?s)transposed in blocks.*Lanes:16 .*Lanes:1 `, slow,
		},
		{
			"a sweep back along a row, through memory", "", "a, b *kiln.Field2[float64], w, h int",
			`kiln.For(h, func(y int) { for x := w - 2; x >= 0; x-- { a.Set(y, x, b.At(y, x)/a.At(y, x+1)) } })`, "transposed in blocks", slow,
		},
		{
			"rows that are slices", "", "a [][]float32, p *point",
			`kiln.For(len(a), func(y int) { for x := 2; x < len(a[y]); x++ { a[y][x] += p.x*a[y][x-1] + p.y*a[y][x-2] } })`, "transposed in blocks", "remark: scatter",
		},
		{
			"a row of structs", "", "a []point, w, h int",
			`kiln.For(h, func(y int) { for x := 1; x < w; x++ { p, q := &a[y*w+x], a[y*w+x-1]; *p = point{p.x + q.y, p.y + q.z, p.z * q.x} } })`,
			"transposed in blocks", slow,
		},
		{
			"a row with tests for its ends", "", floats,
			`kiln.For(h, func(y int) { for x := range w { v := b[y*w+x]; if x > 0 { v *= a[y*w+x-1] }; if x < w-1 { a[y*w+x] = v } } })`,
			"transposed in blocks", "not vectorised",
		},
		{
			"a running sum under fastmath", "fastmath", floats,
			`kiln.For(h, func(y int) { var s float32; for x := range w { s += b[y*w+x]; a[y*w+x] = s } })`, `(?s)loop vectorised.*prefetch`, "transposed|gather",
		},
		{"an exclusive scan", "", bytes, `var s uint8; for i, v := range b { a[i] = s; s += v }`, "loop vectorised", slow},
		{
			"the place of a row's least", "", floats,
			`kiln.For(h, func(y int) { m, k := b[0], 0; for x := range w { if v := b[y*w+x]; v < m { m, k = v, x } }; a[y] = float32(k) })`,
			"loop vectorised", "transposed|gather",
		},
		{"a pivot", "", floats, `k := 0; for i := range b { if num.Abs(b[i]) > num.Abs(b[k]) { k = i } }; a[k] = 0`, "loop vectorised", "gather|not vectorised"},
		{"the last match", "", bytes, `k := 0; for i, v := range b { if v == 7 { k = i } }; a[k] = 0`, "loop vectorised", "gather|not vectorised"},
		{"a row over one divisor", "fastmath", floats, `s := b[0]; for i := range a { a[i] /= s }`, "loop vectorised", `x\d+ = fdiv`},
		{"rows that turn out short", "", floats, `kiln.For2(h, w, func(y, x int) { a[y*w+x] = 1 })`, `slt %\d+, i64:6\n`, slow},
		{"aligned stores", "", floats, `kiln.For(w, func(i int) { a[i] += 1 })`, `i64 = bitcast`, slow},
		{"no mask at the ends of a row", "", bytes, `kiln.For(1000, func(i int) { a[i] += b[i] })`, "stores wait", slow},
		{
			"a chessboard", "", floats, `kiln.For2(h, w, func(y, x int) { if (x+y)%2 == h%2 { a[y*w+x+1] = a[y*w+x] + a[y*w+x+2] } })`,
			`(?s)stores wait.*x16 = and %\d+, i\d+x16:1\n`, slow,
		},
		{"with no test for the first row, inputs are seen", "", floats, `kiln.For2(h, w, func(y, x int) { if y > 0 { a[y*w+x] = b[y*w+x-w] } })`, "prefetch", slow},
		{"sweeps are not prefetched", "", floats, `for range h { kiln.For(w, func(i int) { a[i] += b[i] }) }`, " vectorised, ", "prefetch"},
		{"an update in place need not branch", "", floats, `kiln.For(w, func(i int) { if b[i] < a[i] { a[i] = b[i] } })`, `i64:-48 !fixed|Lanes:16 (?s:.*)boolx16 = flt [^{]*maskedstore`, slow},
		{
			"every other cell of a row", "", floats,
			`kiln.For(h, func(y int) { for x := 1 + y&1; x < w-1; x += 2 { a[y*w+x] = a[y*w+x-1] + a[y*w+x+1] } })`, "loop vectorised", "remark: (gather|scatter|check)",
		},
		{
			"a verified load has no mask", "", floats, `kiln.For(w, func(i int) { if a[i] > 0 { a[i] = b[i] } })`,
			`= any %\d+\n\s*(%\d+:\w+,? )*(= )?if @\d+ %\d+ \{\n[^{}]*f32x16 = load`, slow,
		},
		{"a test of parity", "", "a []int", `kiln.For(len(a), func(i int) { if a[i]%2 == 0 { a[i]++ } })`, `= and %\d+, i\d+x\d+:1\n`, "srem"},
		{"to an int and back", "", floats, `kiln.For(w, func(i int) { a[i] = float32(int(b[i])) })`, "= ftrunc", "= stof"},
		{
			"a constant starts a sum of products", "fastmath", floats,
			`kiln.For(w, func(i int) { a[i] = a[i]*a[i] + b[i]*b[i] + 7 })`, `= fadd %\d+, f32x\d+:7 .*\n.*= fadd `, slow,
		},
		{
			"a tiny scalar loop is unrolled", "", "a []uint8, t *[256]uint8",
			`kiln.For(len(a), func(i int) { a[i] = t[a[i]] })`, `(?s)(i8 = load.*){16}`, "gather",
		},
		{
			"a row of lengths", "fastmath", floats,
			`kiln.For(h, func(y int) { var s float32; for x := range w { s += vec.V2(b[y*w+x], 1).Len() }; a[y] = s })`, `(?s)loop vectorised.*rare`, "remark: gather",
		},
		{
			"a table in a local array", "", bytes,
			`kiln.For(h, func(p int) { var r, s [99]int; up, row := &r, &s; for i := range w { for j := range w {
				if a[p*w+i] == b[p*w+j] { row[j+1] = up[j] + 1 } else { row[j+1] = max(row[j], up[j+1]) } }; up, row = row, up }; a[p] = uint8(up[w]) })`,
			`(?s)leave a recurrence.*tried in 8 bits.*tried in 16 bits.*For vectorised, 64.*in transposed blocks.*i8x64 = smax`, "scatter|not vectorised",
		},
		{
			"a table after a return", "", bytes,
			`kiln.For(h, func(p int) { if a[p] == 0 { return }; var r [99]int; for i := range w { for j := range w {
				r[j+1] = min(r[j]+1, r[j+1]+int(b[i*w+j]&1)) } }; a[p] = uint8(r[w]) })`, `(?s)tried in 8 bits.*For vectorised, 64`, "scatter",
		},
		{
			"a table of floats", "", floats,
			`kiln.For(h, func(p int) { var up, row [999]float32; for i := range w { for j := range w {
				row[j+1] = num.Abs(a[p*w+i]-b[p*w+j]) + min(row[j], up[j], up[j+1]) }; up, row = row, up }; a[p] = up[w] })`,
			`(?s)tried without NaN.*in transposed blocks.*in transposed blocks`, `remark: gather|slt %\d+, i64:999\n`,
		},
		{"down the columns", "", floats, `kiln.For(w, func(x int) { for y := 1; y < h; y++ { a[y*w+x] += a[(y-1)*w+x] } })`, "For vectorised, 32", "remark: gather"},
		{
			"a maximum along a row", "", floats,
			`kiln.For(h, func(y int) { m := b[0]; for _, v := range b[y*w:][:w] { m = max(m, v) }; a[y] = m })`, "loop vectorised", `x\d+ = fmax %\d+, %`,
		},
		{
			"a table that counts stays wide", "", bytes,
			`kiln.For(h, func(p int) { r := [99]int{p}; for range w { for j := range w { r[j+1] += r[j] } }; a[p] = uint8(r[w]) })`, "leave a recurrence", "tried in",
		},
		{
			"a member after a store", "", "m *struct{ a []float32; w, h int }",
			`kiln.For(m.h, func(y int) { for x := 0; x < m.w; x++ { m.a[y*m.w+x] *= 2 } })`, `(?s)stores miss.*loop vectorised`, "remark: gather",
		},
		{
			"the channels of gathered pixels", "", "a, b []uint8, at []int",
			`kiln.For(len(at), func(i int) { k := at[i]; for c := range 4 { a[4*i+c] = b[4*k+c]/2 + b[4*(k/2)+c]/2 } })`, `i32x\d+ = (gather|shuffle)`, `(?s)remark: scatter|not vectorised|(remark: gather.*){3}`,
		},
		{
			"cells of sorted points", "", "a []point, starts []int32, b []float32",
			`kiln.For(len(a), func(i int) { var s float32; for d := range 3 { c := int(a[i].x) + d
				for j := starts[c]; j < starts[c+1]; j++ { s += a[j].y * a[i].z } }; b[i] = s })`, "(?s)cell together.*For vectorised", `(?s)(remark: gather.*){3}`,
		},
		{
			"but not of others", "", "a, c []point, starts []int32, b []float32",
			`kiln.For(len(a), func(i int) { var s float32; for d := range 3 { k := int(a[i].x) + d
				for j := starts[k]; j < starts[k+1]; j++ { s += c[j].y } }; b[i] = s })`, "For", "cell together",
		},
		{
			"a sparse row", "fastmath", "starts, at []int32, a, x, b []float64",
			`kiln.For(len(b), func(i int) { var s float64; for k := starts[i]; k < starts[i+1]; k++ { s += a[k] * x[at[k]] }; b[i] = s })`,
			`(?s)loop vectorised, 8 lanes.*i32x8 = splat`, `i64x\d+ = splat`,
		},
		{
			"a row with two gathers", "fastmath", "starts, at []int32, a, x, b []float32",
			`kiln.For(len(b), func(i int) { var s float32; for _, j := range at[starts[i]:starts[i+1]] { s += a[j] / x[j] }; b[i] = s })`,
			"loop vectorised", "scalar code is faster",
		},
		{
			"updates of a struct", "", "a, b []point, at []int32",
			`kiln.For(len(at), func(i int) { p, q := &a[at[i]], b[i]; v := num.Exp(q.x); kiln.AtomicAdd(&p.x, v); kiln.AtomicAdd(&p.y, v*v) })`,
			`(?s)updated together.*f32x2 = fadd`, "not vectorised",
		},
		{
			"an escape time", "fastmath", "a []float32, b []int32",
			`kiln.For(len(a), func(i int) { x, y, c, n := a[i], a[i], a[i], 0; for ; n < 99 && x < 4; n++ { x, y = x*x-y*y+c, x*y }; b[i] = int32(n) })`,
			`(?s)= fma.*= zext`, `boolx\d+ = splat|= select %\d+, %\d+, %\d+\n.*any`,
		},
		{
			"gathered structs", "", "a [][4]float32, at []int32, b []float32",
			`kiln.For(len(b), func(i int) { p := &a[at[i]]; b[i] = num.Exp(p[0] * p[1] * p[2]) })`,
			"transposed", "gather",
		},
		{
			"a row and its own pivot", "", floats,
			`kiln.For(h, func(y int) { for x := range w { a[y*w+x] -= a[y*w+h] * b[x] } })`, `(?s)loop vectorised.*umax %\d+, i64:6\n`, "remark: gather",
		},
		{"a triangle", "", floats, `kiln.For2(h, w, func(y, x int) { if x > y { a[y*w+x] = b[x] } })`, `(?s)For vectorised.*\sstore `, slow},
		{
			"products of bytes in pairs", "", "a, b []int8, c []int32, n int",
			`kiln.For2(n, n, func(i, j int) { for k := range n { c[i*n+j] += int32(a[i*n+k]) * int32(b[j*n+k]) } })`, "= dotpairs", slow,
		},
		{
			"a dot product of bytes", "", "a, b []int8, c []int32, w int",
			`kiln.For(len(c), func(y int) { var s int32; for x := range w { s += int32(a[y*w+x]) * int32(b[x]) }; c[y] = s })`, `i32x\d+ = dot `, "remark: gather",
		},
		{
			"distances between bytes", "", bytes,
			`s := 0; kiln.For(w, func(i int) { kiln.AtomicAdd(&s, num.Abs(int(a[i])-int(b[i]))) }); a[0] = uint8(s / h)`, `i64x\d+ = sad`, "remark: gather",
		},
		{
			"lists of neighbours in a grid", "fastmath", "a [][8]float32, starts []int32, b []float32",
			`kiln.For(len(b), func(i int) { p, s := a[i], float32(0); for c := int(p[0]); c < int(p[1]); c++ { for j := starts[c]; j < starts[c+1]; j++ {
				q := a[j]; s += num.Sqrt(q[0]*p[0]+q[1]*p[1]+q[2]*p[2]) * q[3] / (q[4]*q[5] + q[6]*q[7]) } }; b[i] = s })`, "For vectorised", "loop vectorised",
		},
		{"a chessboard", "", floats, `kiln.For2(h, w, func(y, x int) { if (x+y)%2 == 0 { a[y*w+x] = b[x] } })`, "For vectorised", slow},
		{
			"a row of a block", "", bytes,
			`kiln.For(h, func(y int) { s := 0; for x := y * w; x < y*w+16; x++ { s += int(b[x]) }; a[y] = uint8(s >> 4) })`, "loop vectorised, 16 lanes", "remark: gather",
		},
		{"a lock is not taken by lanes", "", "l *int32", `kiln.For(9, func(int) { for !kiln.AtomicCAS(l, 0, 1) {}; *l = 0 })`, "not vectorised", `x\d`},
	} {
		for _, level := range []target.Level{target.V3, target.V4} {
			got := compileCPU(t, level, c.options, c.signature, c.body)
			if bad := regexp.MustCompile(c.not).FindString(got); bad != "" || !regexp.MustCompile(c.want).MatchString(got) {
				remarks, _, _ := strings.Cut(got, "\n%1:")
				t.Errorf("%s, on %s: want %q, and found %q\n%s", c.name, level, c.want, bad, remarks)
			}
		}
	}
}

func TestMasksSaveBranches(t *testing.T) {
	update := compileCPU(t, target.V4, "unchecked", "a, b []int32", `kiln.For(len(a), func(i int) { if b[i] < a[i] { a[i] = b[i] } })`)
	if !strings.Contains(update, "maskedstore") || strings.Contains(update, "= any") {
		t.Errorf("an update in place has a branch:\n%s", update)
	}
	sparse := compileCPU(t, target.V4, "fastmath", "starts, at []int32, a, b []float64",
		`kiln.For(len(a), func(i int) { s := 0.0; for k := starts[i]; k < starts[i+1]; k++ { s += b[k] * b[at[k]] }; a[i] = s })`)
	if strings.Count(sparse, "f64x8 = gather") != 1 {
		t.Errorf("a sparse row is not one loop of one register:\n%s", sparse)
	}
}

func TestALongSwitchStaysScalarIfLanesDisagree(t *testing.T) {
	var cases strings.Builder
	for k := range 300 {
		fmt.Fprintf(&cases, "case %d: v = %d\n", k, k*k%97)
	}
	for tag, want := range map[string]string{"a[i]": "too many ways out", "w": "For vectorised"} {
		body := fmt.Sprintf("kiln.For(len(a), func(i int) { v := a[i]; switch %s { %s }; a[i] += v*v*v })", tag, &cases)
		if got, _, _ := strings.Cut(compileCPU(t, target.V4, "", "a []int32, w int", body), "plan:"); !strings.Contains(got, want) {
			t.Errorf("switch %s: want %q in\n%s", tag, want, got)
		}
	}
}

// Following both arms of each choice would never end.
func TestAnIndexOfManyChoicesCompiles(t *testing.T) {
	var choices strings.Builder
	for k := range 64 {
		fmt.Fprintf(&choices, "if a[i] > %d { at += %d } else { at-- }\n", k, k+1)
	}
	body := fmt.Sprintf("kiln.For(len(a), func(i int) { at := 0\n%s\nb[2*i] = a[at]; b[2*i+1] = a[at+1] })", &choices)
	if got, _, _ := strings.Cut(compileCPU(t, target.V3, "", "a, b []uint8", body), "plan:"); !strings.Contains(got, "vectorised") {
		t.Errorf("no remark on the For in\n%s", got)
	}
}

func TestSomeContractionsGetMore(t *testing.T) {
	for _, c := range []struct{ options, parameters, body, want string }{
		{"", "a, b []int8, c []int, n int", `kiln.For2(n, n, func(i, j int) { for k := range n { c[i*n+j] += int(a[i*n+k]) * int(b[j*n+k]) } })`, "= dotquads"},
		{"", "a, b, c [][]float32, n int", `kiln.For2(n, n, func(i, j int) { for k := range n { c[i][j] += a[i][k] * b[k][j] } })`, "rows are equally long"},
		{"fastmath", "a, b, c []float32", `kiln.For(len(c), func(i int) { for k := range b { c[i] += a[i*len(b)+k] * b[k] } })`, "4 rows in one loop"},
		{"fastmath", "a, b, c []float32", `kiln.For(len(c), func(i int) { for k := range a { c[i] += a[k] * b[i+k] } })`, "shared between taps"},
	} {
		if got := compileCPU(t, target.V4ICL, c.options, c.parameters, c.body); !strings.Contains(got, c.want) {
			t.Errorf("%s: want %q in\n%s", c.body, c.want, got)
		}
	}
}

func TestContractionsAreBlocked(t *testing.T) {
	const product = `var s float32; for k := range p { s += a[i*p+k] * b[k*n+j] }; c[i*n+j] = s`
	for body, want := range map[string]string{
		`kiln.For2(n, n, func(i, j int) { ` + product + ` })`:                                                                                                                  "For blocked, 6 by 16 in registers",
		`kiln.For(n, func(i int) { for k := range p { c[i] += a[k] * b[i+k] } })`:                                                                                              "For blocked, 1 by 64",
		`kiln.For2(n, n, func(i, j int) { for k := range i { c[i*n+j] += a[i*p+k] * b[k*n+j] } })`:                                                                             "a triangle",
		`kiln.For(n, func(j int) { for i := range n { for k := range i { c[i*n+j] -= a[i*n+k] * c[k*n+j] } } })`:                                                               "a triangle",
		`kiln.For(n, func(j int) { for i := n-1; i >= 0; i-- { for k := i+1; k < n; k++ { c[i*n+j] -= a[i*n+k] * c[k*n+j] } } })`:                                              "not blocked",
		`kiln.For(n, func(i int) { var m float32; for j := range n { var s float32; for k := range p { s += a[i*p+k] * b[k*n+j] }; m = max(m, s) }; c[i] = m })`:               "folded",
		`kiln.For2(n, n, func(x, o int) { var s float32; for d := range 3 { if x < d { continue }; for k := range p { s += a[(x-d)*p+k] * b[(d*p+k)*n+o] } }; c[x*n+o] = s })`: "6 by 16 in registers, with guards",
		`kiln.For(n, func(i int) { var s float32; for k := range p { if k <= i { s += a[k] * b[i-k] } }; c[i] = s })`:                                                          "1 by 64 in registers, with guards",
		`kiln.For(n*n, func(t int) { i, j := t/n, t%n; ` + product + ` })`:                                                                                                     "For blocked",
		`kiln.For(n, func(i int) { for j := 0; j <= i; j++ { ` + product + `; c[j*n+i] = s } })`:                                                                               "For blocked",
		`kiln.For(n, func(i int) { for j := range n { if j < i { continue }; ` + product + ` } })`:                                                                             "For blocked",
		`kiln.For(n, func(j int) { for k := range p { for i := range n { c[i*n+j] += a[k*n+i] * b[j*p+k] } } })`:                                                               "For blocked",
		`kiln.For3(p, n, n, func(o, y, x int) { for k := range p { for d := range p { c[(o*n+y)*n+x] += a[(o*p+k)*p+d] * b[(k*n+y)*n+x+d] } } })`:                              "For blocked",
		`kiln.For2(n, n, func(i, j int) { for k := range p { c[i*n+j] += a[i*p+k] * b[(i+j)*p+k] } })`:                                                                         "no load is shared",
		`kiln.For2(n, n, func(i, j int) { for k := range p { c[i*n+j] += a[i*p+k] * b[int(a[k])+j] } })`:                                                                       "not linear",
		`kiln.For(n, func(i int) { var s float32; for j := range n { for k := range p { s += a[i*p+k] * b[k*n+j] }; c[i*n+j] = s } })`:                                         "also carries",
	} {
		if got, _, _ := strings.Cut(compileCPU(t, target.V3, "", "a, b, c []float32, n, p int", body), "plan:"); !strings.Contains(got, want) {
			t.Errorf("%s: want %q in\n%s", body, want, got)
		}
	}
}

// Compile time follows the size of what LLVM gets.
func TestCodeGrowsLinearly(t *testing.T) {
	for name, step := range map[string]struct{ open, each, close string }{
		"a switch that assigns many variables": {"switch a[i] {", "case %[1]d: v[%[1]d] = a[i+1]\n", "}"},
		"early exits between assignments":      {"for range w {", "v[%[1]d] += a[i]; if v[%[1]d] > w { break }\n", "}"},
		"a chain of else ifs":                  {"", "if a[i] < %[1]d { v[%[1]d] = a[i+1] } else ", "{}"},
	} {
		size := func(steps int) int {
			var work, sum strings.Builder
			for k := range steps {
				fmt.Fprintf(&work, step.each, k)
				fmt.Fprintf(&sum, "a[i] = a[i]*3 + v[%d]\n", k)
			}
			body := fmt.Sprintf("kiln.For(w, func(i int) { var v [%d]int\n%s\n%s%s\n%s})", steps, step.open, &work, step.close, &sum)
			return len(compileCPU(t, target.V3, "", "a []int, w int", body))
		}
		if short, long := size(30), size(300); long > 15*short {
			t.Errorf("%s: ten times the steps give %d bytes of IR against %d", name, long, short)
		}
	}
}

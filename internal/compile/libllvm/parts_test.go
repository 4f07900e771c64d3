package libllvm

import (
	"bytes"
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/run/device/cpu/loader"
	"github.com/kiln/kiln/internal/sys"
	"github.com/kiln/kiln/internal/target"
)

// chain has functions of the given lengths. Each adds a constant and a table's entry to what the next gives.
func chain(lengths ...int) string {
	var text strings.Builder
	text.WriteString("@table = private constant [2 x float] [float 0.0, float 100.0]\n")
	for i, length := range lengths {
		next := "fadd float 0.0, 0.0"
		if i+1 < len(lengths) {
			next = fmt.Sprintf("call float @f%d(i64 %%i)", i+1)
		}
		head, end := "internal float", "ret float %t"
		if i == 0 {
			head, end = "hidden i32", "%n = fptosi float %t to i32\n  ret i32 %n"
		}
		fmt.Fprintf(&text, `
define %s @f%d(i64 %%i) nounwind {
%s  %%at = getelementptr float, ptr @table, i64 %%i
  %%x = load float, ptr %%at
  %%y = %s
  %%s = fadd float %%x, %%y
  %%t = fadd float %%s, %d.5
  %s
}
`, head, i, strings.Repeat("  ;\n", length), next, 1000*i, end)
	}
	return text.String()
}

func TestSplitMakesOnlyPartsThatPay(t *testing.T) {
	for _, c := range []struct {
		lengths    []int
		most, want int
	}{
		{[]int{1000}, 4, 1}, {[]int{1000, 100}, 4, 1}, {[]int{1000, 200, 200}, 4, 2},
		{[]int{400, 400, 400}, 4, 3}, {[]int{400, 400, 400}, 2, 2}, {[]int{400, 400}, 1, 1},
	} {
		if got := len(Split(chain(c.lengths...), c.most)); got != c.want {
			t.Errorf("%d parts of functions of %v lines, with at most %d; want %d", got, c.lengths, c.most, c.want)
		}
	}
}

func TestLibraryJoinsParts(t *testing.T) {
	parts := Split(chain(400, 500, 10, 600), 3)
	for _, level := range []target.Level{target.V1, target.ARM64} {
		object, err := load(t).CompileParts(parts, Processor(level.Target()), pipeline)
		if err != nil {
			t.Fatal(err)
		}
		if err := loader.Check(object.Code, "f0", "f1", "f2", "f3"); err != nil {
			t.Fatal(err)
		}
		file, err := elf.NewFile(bytes.NewReader(object.Code))
		if err != nil {
			t.Fatal(err)
		}
		symbols, err := file.Symbols()
		if err != nil || slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Section == elf.SHN_UNDEF }) {
			t.Errorf("%s: the symbols are %v: %v", level, symbols, err)
		}
		if level != target.Supported()[0] {
			continue
		}
		code, err := loader.Load(object.Code)
		if err != nil {
			t.Fatal(err)
		}
		first, _ := code.Symbol("f0")
		if got := (&sys.Entry{Frame: 1}).Run(first); got != 6402 {
			t.Errorf("the sum is %d", got)
		}
		if err := code.Close(); err != nil {
			t.Error(err)
		}
	}
	if _, err := load(t).CompileParts(append(parts, "nonsense"), Processor(target.V1.Target()), pipeline); err == nil {
		t.Error("a part failed, and the whole did not")
	}
}

package libllvm

import (
	"bytes"
	"debug/elf"
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kiln/kiln/internal/run/device/cpu/loader"
	"github.com/kiln/kiln/internal/sys"
	"github.com/kiln/kiln/internal/target"
)

const pipeline = "function(sroa,early-cse,instcombine,simplifycfg,loop-mssa(licm),gvn,aggressive-instcombine,instcombine)"

// squares reads a table, so that it needs a relocation, and has an alloca for the passes to remove.
const squares = `
@table = private constant [4 x i32] [i32 0, i32 1, i32 4, i32 9]
define i32 @square(i64 %i) nounwind {
  %slot = alloca i64
  store i64 %i, ptr %slot
  %index = load i64, ptr %slot
  %p = getelementptr [4 x i32], ptr @table, i64 0, i64 %index
  %v = load i32, ptr %p
  ret i32 %v
}`

func load(t *testing.T) *Library {
	t.Helper()
	l, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func compile(t *testing.T, text string, level target.Level, keepIR bool) *Object {
	t.Helper()
	object, err := load(t).Compile(text, Processor(level.Target()), pipeline, keepIR)
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func TestLibraryMakesCodeThatRuns(t *testing.T) {
	t.Log("version", load(t).Version)
	object := compile(t, squares, target.Supported()[0], false)
	if object.Text != "" || object.Bitcode != nil {
		t.Error("IR was kept unasked")
	}
	code, err := loader.Load(object.Code)
	if err != nil {
		t.Fatal(err)
	}
	square, _ := code.Symbol("square")
	if got := (&sys.Entry{Frame: 3}).Run(square); got != 9 {
		t.Errorf("square(3) = %d", got)
	}
	if err := code.Close(); err != nil {
		t.Error(err)
	}
}

func TestLibraryKeepsOptimisedIR(t *testing.T) {
	object := compile(t, squares, target.V1, true)
	if !strings.Contains(object.Text, "@square") || strings.Contains(object.Text, "alloca") {
		t.Errorf("text is not the optimised module:\n%s", object.Text)
	}
	if !bytes.HasPrefix(object.Bitcode, []byte("BC\xc0\xde")) {
		t.Error("no bitcode")
	}
}

func TestLibraryFollowsTheLevel(t *testing.T) {
	const fma = `declare float @llvm.fma.f32(float, float, float)
define float @f(float %a) nounwind {
  %r = call float @llvm.fma.f32(float %a, float %a, float %a)
  ret float %r
}`
	for _, level := range []target.Level{target.V1, target.V2, target.V3, target.V4} {
		file, err := elf.NewFile(bytes.NewReader(compile(t, fma, level, false).Code))
		if err != nil {
			t.Fatal(err)
		}
		symbols, err := file.Symbols()
		if err != nil {
			t.Fatal(err)
		}
		if calls := slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "fmaf" }); calls == level.HasFMA() {
			t.Errorf("%s calls fmaf: %v", level, calls)
		}
	}
}

func TestLibraryFailuresAreErrors(t *testing.T) {
	for _, test := range []struct{ name, text, pipeline, want string }{
		{"syntax", "define nonsense", "", "parsing"},
		{"invalid", "define i32 @f() {\n%a = add i32 %b, 1\n%b = add i32 %a, 1\nret i32 %a\n}", "", "dominate"},
		{"pipeline", squares, "no-such-pass", "no-such-pass"},
		{"diagnostic", "define void @f() {\ncall void asm sideeffect \"nonsense\", \"\"()\nret void\n}", "", "nonsense"},
		{"fatal", `declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
define i32 @f() {
  %r = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ret i32 %r
}`, "", "fatal error: Cannot select"},
	} {
		t.Run(test.name, func(t *testing.T) {
			for range 2 {
				if _, err := load(t).Compile(test.text, Processor(target.V3.Target()), test.pipeline, false); err == nil || !strings.Contains(err.Error(), test.want) {
					t.Errorf("got %v, want an error with %q", err, test.want)
				}
			}
			compile(t, squares, target.V3, false)
		})
	}
}

func TestLibraryCompilesInParallelToTheSameBytes(t *testing.T) {
	l, want := load(t), compile(t, squares, target.V3, false).Code
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if got, err := l.Compile(squares, Processor(target.V3.Target()), pipeline, false); err != nil || !bytes.Equal(got.Code, want) {
				t.Errorf("different code; error: %v", err)
			}
		})
	}
	wg.Wait()
}

func TestSettings(t *testing.T) {
	otherLibrary := map[string]string{"linux": "libc.so.6", "darwin": "libSystem.B.dylib", "windows": "kernel32.dll"}[runtime.GOOS]
	if _, err := Open("off"); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), advice()) {
		t.Errorf("off: %v", err)
	}
	for setting, want := range map[string]string{
		filepath.Join(t.TempDir(), "missing.so"): "missing.so",
		otherLibrary:                             "it lacks LLVM",
	} {
		_, err := Open(setting)
		if err == nil || errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), sys.LLVMVariable) {
			t.Errorf("%s: %v", setting, err)
		}
	}
}

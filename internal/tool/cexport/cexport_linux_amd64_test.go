package cexport_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/sys"
	"github.com/kiln/kiln/internal/target"
	"github.com/kiln/kiln/internal/tool/cexport"
	"github.com/kiln/kiln/internal/tool/cexport/samples"
)

func TestMain(m *testing.M) {
	if sys.Native {
		m.Run()
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func show[T any](out *strings.Builder, name string, values ...T) {
	fmt.Fprintf(out, "%s %x\n", name, unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), len(values)*int(unsafe.Sizeof(values[0]))))
}

// fromGo returns what testdata/main.c must print.
func fromGo(t *testing.T) string {
	p, err := kiln.Open(kiln.Config{Arch: kiln.CPU, Threads: 2, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
	must(t, err)
	defer func() { must(t, p.Close()) }()
	const n = 600000
	out, x := new(strings.Builder), make([]float32, n)
	must(t, samples.FillOn(p, x))
	for _, length := range []int{0, 1, 100, 5003, 70001, n} {
		floats, integers, err := samples.ReduceOn(p, x[:length])
		must(t, err)
		show(out, "reduce", floats, integers)
	}
	for rows := 1; rows <= 1000; rows *= 10 {
		sum, err := samples.SlabsOn(p, x, rows, 1)
		must(t, err)
		show(out, "slabs", sum)
	}
	to := kiln.NewField2[float32](500, 400)
	sum, err := samples.RelaxOn(p, to, kiln.Wrap3(x, 500, 400, 3), 3)
	must(t, err)
	show(out, "relax", sum)
	show(out, "cells", to.Slice()[499*400-2:][:4]...)
	bins := make([]int32, 8)
	must(t, samples.CountOn(p, bins, x))
	show(out, "count", bins...)
	total, err := samples.ListsOn(p, 5000, 1)
	must(t, err)
	show(out, "lists", total)
	for _, c := range [][2]int{{0, n}, {0, -3}, {1, -3}, {2, n / 2}, {3, 0}, {4, 9}, {5, 0}} {
		_, err := samples.FailOn(p, x, c[0], c[1], nil)
		fmt.Fprintln(out, err)
	}
	return out.String()
}

func export(t *testing.T, levels []target.Level, output string, kernels ...string) (object string) {
	t.Helper()
	_, object, err := cexport.Run("./samples", cexport.Options{Levels: levels, Kernels: kernels, Output: output, LLVM: os.Getenv(sys.LLVMVariable)})
	must(t, err)
	return object
}

func command(t *testing.T, words ...string) string {
	t.Helper()
	output, err := exec.Command(words[0], words[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", words, err, output)
	}
	return string(output)
}

func TestCGetsWhatGoGets(t *testing.T) {
	dir, want := t.TempDir(), fromGo(t)
	objects := []string{export(t, cexport.Family("amd64"), filepath.Join(dir, "samples")), export(t, []target.Level{target.Best()}, filepath.Join(dir, "other"), "Body_Step")}
	for _, compiler := range [][]string{{"gcc", "-std=c99"}, {"g++", "-std=c++20"}} {
		program := filepath.Join(dir, compiler[0])
		flags := []string{"-Wall", "-Wextra", "-pedantic", "-Werror", "-Wl,--fatal-warnings", "-pthread", "-I", dir, "-o", program, "testdata/main.c"}
		command(t, slices.Concat(compiler, flags, objects, []string{"-lm"})...)
		for _, mode := range []string{"serial", "parallel", "serial rounding", "parallel rounding"} {
			if got := command(t, append([]string{program}, strings.Fields(mode)...)...); got != want {
				t.Errorf("%s, %s: got\n%swant\n%s", compiler[0], mode, got, want)
			}
		}
	}
	command(t, slices.Concat([]string{"gcc", "-shared", "-Wl,-z,text,-z,defs", "-o", filepath.Join(dir, "lib.so")}, objects, []string{"-lm"})...)
}

func TestObjectsAreReproducibleAndShowOnlyKernels(t *testing.T) {
	for level, machine := range map[target.Level]elf.Machine{target.V1: elf.EM_X86_64, target.ARM64: elf.EM_AARCH64} {
		var codes [2][]byte
		for i := range codes {
			var err error
			codes[i], err = os.ReadFile(export(t, []target.Level{level}, filepath.Join(t.TempDir(), "2-d"), "Fill", "Count"))
			must(t, err)
		}
		file, err := elf.NewFile(bytes.NewReader(codes[0]))
		must(t, err)
		symbols, err := file.Symbols()
		must(t, err)
		var visible []string
		for _, s := range symbols {
			if elf.ST_BIND(s.Info) != elf.STB_LOCAL && s.Section != elf.SHN_UNDEF {
				visible = append(visible, s.Name)
			}
		}
		slices.Sort(visible)
		if same := bytes.Equal(codes[0], codes[1]); !same || file.Machine != machine || !slices.Equal(visible, []string{"x2_d_Count", "x2_d_Fill"}) {
			t.Errorf("%s: reproducible %v, for %v, with %v", level, same, file.Machine, visible)
		}
	}
}

func TestTheProcessorChoosesTheLevel(t *testing.T) {
	dir := t.TempDir()
	objects := []string{
		export(t, cexport.Family("amd64"), filepath.Join(dir, "all"), "Fused"),
		export(t, []target.Level{target.V2}, filepath.Join(dir, "v2"), "Fused"),
		export(t, []target.Level{target.V4, target.V3}, filepath.Join(dir, "v3"), "Fused"),
	}
	program := filepath.Join(dir, "levels")
	command(t, slices.Concat([]string{"gcc", "-Wall", "-Werror", "-I", dir, "-o", program, "testdata/levels.c"}, objects, []string{"-lm"})...)
	wants := map[string]string{
		"qemu64":   "plain unsupported unsupported",
		"core2duo": "plain unsupported unsupported",
		"Nehalem":  "plain plain unsupported",
		"Haswell":  "fused plain fused",
	}
	for _, feature := range []string{"avx", "avx2", "bmi1", "f16c", "fma", "abm", "movbe", "xsave"} {
		wants["Haswell,-"+feature] = wants["Nehalem"]
	}
	wants["Nehalem,-popcnt"] = wants["qemu64"]
	for cpu, want := range wants {
		got, err := exec.Command("qemu-x86_64", "-cpu", cpu, program).Output()
		if err != nil || strings.TrimSpace(string(got)) != want {
			t.Errorf("%s: got %q and %v, want %q", cpu, got, err, want)
		}
	}
}

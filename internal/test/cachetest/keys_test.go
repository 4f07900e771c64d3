package cachetest

import (
	"bytes"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/format/symbol"
)

func TestSameBodyOtherTypesOrConstants(t *testing.T) {
	t.Parallel()
	j := newJob(t, "halve[int]", "halve[float]", "halve[uint]", "shift1", "shift2")
	j.fill(t, "no earlier entry", "arguments changed from", "const=by changed from 1 to 2")
	j.wantWarm(t)
}

// A new field of Config fails this test until it is listed as one that changes the code or one that does not.
func TestEveryConfigField(t *testing.T) {
	t.Parallel()
	changesCode := map[string]bool{
		"Debug": true, "Profile": false, "Threads": false, "ScratchBytes": false, "Mode": false, "Policy": false, "MaxBytes": false, "CleanFactor": false,
		"KeepIR": true, // the entry is replaced, under the same key
	}
	base := newJob(t, "halve[float]")
	base.fill(t)
	for _, field := range append(reflect.VisibleFields(reflect.TypeFor[kiln.Config]()), reflect.VisibleFields(reflect.TypeFor[kiln.CacheConfig]())...) {
		switch field.Name {
		case "Arch", "Cache", "Dir", "Dump", "Logger": // they choose the cache, bypass it, or are set by every job
			continue
		}
		j := base
		value := reflect.ValueOf(&j.Config).Elem().FieldByName(field.Name)
		if !value.IsValid() {
			value = reflect.ValueOf(&j.Config.Cache).Elem().FieldByName(field.Name)
		}
		switch {
		case value.CanInt():
			value.SetInt(2)
		case value.CanFloat():
			value.SetFloat(0.5)
		default:
			value.SetBool(true)
		}
		compiles, listed := changesCode[field.Name]
		if r := j.run(t); !listed || compiles != (r.Compiled == 1) {
			t.Errorf("%s: listed %v, compiled %d\n%s", field.Name, listed, r.Compiled, r.Log)
		}
		base.wantWarm(t)
	}
}

func TestLaunchArgumentsAreNotInTheKey(t *testing.T) {
	t.Parallel()
	j := newJob(t, "sum", "ramp")
	j.Config.Threads, j.Size = 1, 3
	j.fill(t)
	j.Config.Threads, j.Size, j.ExtraFields = 16, 1_000_003, 2
	j.wantWarm(t)
	j.env = []string{"KILN_LLVM=off"}
	j.wantWarm(t)
}

func TestCompilesAreReproducible(t *testing.T) {
	t.Parallel()
	var jobs []job
	for range 20 {
		jobs = append(jobs, newJob(t, "sum"))
	}
	runTogether(t, jobs...)
	first := jobs[0].entries(t)["sum"]
	for _, j := range jobs {
		if e := j.entries(t)["sum"]; e.Key != first.Key || !bytes.Equal(e.Object, first.Object) || !reflect.DeepEqual(e.Plan, first.Plan) {
			t.Fatalf("%s differs from %s", e.path, first.path)
		}
	}
}

func TestKeepIR(t *testing.T) {
	t.Parallel()
	j := newJob(t, "sum")
	j.fill(t)
	if e := j.entries(t)["sum"]; e.IR != "" || e.Bitcode != nil {
		t.Error("IR was kept unasked")
	}
	j.Config.Cache.KeepIR = true
	withoutLLVM := j
	withoutLLVM.env = []string{"KILN_LLVM=off"}
	withoutLLVM.wantWarm(t)

	j.fill(t, "has no IR")
	if e := j.entries(t)["sum"]; !strings.Contains(e.IR, symbol.Name(e.Kernel, 0, e.Key)) || !bytes.HasPrefix(e.Bitcode, []byte("BC\xc0\xde")) {
		t.Errorf("kept %.20q and %q", e.Bitcode, e.IR)
	}
	j.wantWarm(t)
}

func TestPerfMap(t *testing.T) {
	t.Parallel()
	j := newJob(t, "sum")
	j.env = []string{"KILN_PERF_MAP=on"}
	for _, start := range []string{"cold", "warm"} {
		p := j.start(t).begin()
		p.finish()
		path := symbol.PerfMapPath(p.cmd.Process.Pid)
		text, err := os.ReadFile(path)
		must(t, err)
		must(t, os.Remove(path))
		e := j.entries(t)["sum"]
		for _, task := range []int{symbol.Serial, 0} {
			if name := (symbol.Symbol{Kernel: e.Kernel, Task: task, Key: e.Key}).String(); !strings.Contains(string(text), " "+name+"\n") {
				t.Errorf("%s: the map lacks %s:\n%s", start, name, text)
			}
		}
	}
}

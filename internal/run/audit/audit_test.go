package audit

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/kiln/kiln/internal/embedded"
)

func TestVersionsNeedNoSource(t *testing.T) {
	t.Setenv("PATH", "")
	b := binary{"go1.26.1-X:simd", func() *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Path: "a.com/lib/app", Version: "v1.0.0"}, Deps: []*debug.Module{
			{Path: "a.com/lib", Version: "v1.0.0", Sum: "h1:"},
			{Path: "a.com/lib/inner", Version: "v2.0.0", Sum: "h1:"},
			{Path: "a.com/vendored", Version: "v1.0.0"},
			{Path: "a.com/forked", Version: "v1.0.0", Replace: &debug.Module{Path: "b.com/fork", Version: "v1.0.0", Sum: "h1:"}},
			{Path: "a.com/folder", Version: "v1.0.0", Replace: &debug.Module{Path: "../folder", Version: "(devel)"}},
			{Path: "a.com/workspace", Version: "(devel)"},
		}}
	}, os.Executable}
	for claim, current := range map[string]bool{
		"slices go1.26.0 go1.26.1":               true,
		"slices go1.26.0":                        false,
		"a.com/lib/p a.com/lib@v1.0.0":           true,
		"a.com/lib/p a.com/lib@v0.9.0":           false,
		"a.com/lib/p":                            false,
		"a.com/lib/inner/p a.com/lib@v1.0.0":     false,
		"a.com/lib/app/p a.com/lib@v1.0.0":       false,
		"a.com/vendored a.com/vendored@v1.0.0":   true,
		"a.com/forked a.com/forked@v1.0.0":       false,
		"a.com/forked b.com/fork@v1.0.0":         true,
		"a.com/folder a.com/folder@v1.0.0":       false,
		"a.com/workspace a.com/workspace@v1.0.0": false,
		"a.com/unlisted a.com/unlisted@v1.0.0":   false,
	} {
		words := strings.Fields(claim)
		if why := b.stale([]Claim{{Path: words[0], Files: []embedded.File{{}}, Versions: words[1:]}}, "")[0]; (why == "") != current {
			t.Errorf("%s: %q", claim, why)
		}
	}
}

func TestAFolderCountsOnlyAsItWasBuilt(t *testing.T) {
	t.Setenv("GOWORK", "off")
	t.Setenv("GOFLAGS", "")
	const text = "package p\nfunc F() int { return 1 }\n"
	dir := t.TempDir()
	write := func(name, text string, age time.Duration) {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-age)); err != nil {
			t.Fatal(err)
		}
	}
	files := []embedded.File{{Name: "p.go", Text: []byte(text)}}
	claims := []Claim{{Path: "a.com/m", Files: files, Fingerprint: embedded.Fingerprint(files, files)}}
	write("go.mod", "module a.com/m\n", 2*time.Hour)
	write("program", "", time.Hour)
	for _, test := range []struct {
		program, text string
		age           time.Duration
		want          string
	}{
		{"a.com/m.test", text, 2 * time.Hour, ""},
		{"a.com/m", strings.Replace(text, "1", "2", 1), 2 * time.Hour, "has changed"},
		{"a.com/m", text, 0, "not here as it was built"},
		{"a.com/another", text, 2 * time.Hour, "not here as it was built"},
	} {
		write("p.go", test.text, test.age)
		b := binary{
			info: func() *debug.BuildInfo { return &debug.BuildInfo{Path: test.program} },
			path: func() (string, error) { return filepath.Join(dir, "program"), nil },
		}
		if why := b.stale(claims, filepath.Join(dir, "kiln_gen.go"))[0]; !strings.Contains(why, test.want) || test.want == "" && why != "" {
			t.Errorf("%+v: %q", test, why)
		}
	}
}

func TestOnlyTheFolderThatWasBuiltCounts(t *testing.T) {
	t.Setenv("GOWORK", "off")
	t.Setenv("GOFLAGS", "")
	const text = "package dep\nfunc F() int { return 1 }\n"
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"go.mod":     {Data: []byte("module a.com/m\nrequire a.com/dep v1.0.0\nreplace a.com/dep => ./dep\n")},
		"main.go":    {Data: []byte("package main\n")},
		"dep/go.mod": {Data: []byte("module a.com/dep\n")},
		"dep/dep.go": {Data: []byte(text)},
	}); err != nil {
		t.Fatal(err)
	}
	program := filepath.Join(dir, "program")
	if err := os.WriteFile(program, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	files := []embedded.File{{Name: "dep.go", Text: []byte(text)}}
	claims := []Claim{{Path: "a.com/dep", Files: files, Fingerprint: embedded.Fingerprint(files, files)}}
	for name, dep := range map[string]*debug.Module{
		"the same":    {Path: "a.com/dep", Version: "v1.0.0", Replace: &debug.Module{Path: "./dep", Version: "(devel)"}},
		"another":     {Path: "a.com/dep", Version: "v1.0.0", Replace: &debug.Module{Path: "./fork", Version: "(devel)"}},
		"a workspace": {Path: "a.com/dep", Version: "(devel)"},
	} {
		b := binary{
			info: func() *debug.BuildInfo { return &debug.BuildInfo{Path: "a.com/m", Deps: []*debug.Module{dep}} },
			path: func() (string, error) { return program, nil },
		}
		if why := b.stale(claims, filepath.Join(dir, "kiln_gen.go"))[0]; (why == "") != (name == "the same") {
			t.Errorf("%s: %q", name, why)
		}
	}
}

func TestAnyFolderCannotChooseTheToolchain(t *testing.T) {
	t.Setenv("GOWORK", "off")
	t.Setenv("GOTOOLCHAIN", "auto")
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module a.com/m\ngo 1.21\ntoolchain go1.999.0\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	if rows := list(dir, false, []string{"cmp"}); !rows["cmp"].standard {
		t.Errorf("the local toolchain has not answered: %v", rows)
	}
}

package audit

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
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

package embedded

import (
	"go/build"
	"io"
	"strings"
	"testing"
)

func TestConstraintsAreTheGoCommands(t *testing.T) {
	names := strings.Fields(`a.go linux.go a_linux.go a_amd64.go a_windows_arm64.go a_arm64_windows.go a_linux_test.go
		a_unix.go a_test.go a_linux_b.go a_wasm.go a.b_linux.go linux_arm64.go`)
	headers := []string{
		"", "//go:build unix && !fast\n\n", "/* a\nlicence */\n\n//go:build go1.21 && !go1.99\n\n",
		"// +build linux darwin\n// +build !arm64\n\n", "//go:build fast\n// +build !fast\n\n", "package p\n//go:build never\n",
	}
	for _, b := range []Build{{"linux", "amd64", 26, nil}, {"android", "arm64", 26, []string{"fast"}}, {"windows", "arm64", 26, nil}} {
		for _, name := range names {
			for _, header := range headers {
				text := header + "package p\n"
				context := build.Context{
					GOOS: b.OS, GOARCH: b.Arch, BuildTags: b.Tags, ReleaseTags: []string{"go1.21"},
					OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil },
				}
				if want, err := context.MatchFile("", name); err != nil || b.Meets(Constraint(name, []byte(text))) != want {
					t.Errorf("%v, %s, %q: want %v (%v)", b, name, header, want, err)
				}
			}
		}
	}
}

package embedded

import (
	"bytes"
	"go/build/constraint"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Build is what decides the build constraints of files. Package go/build would link a parser.
type Build struct {
	OS, Arch string
	Minor    int // the N of go1.N
	Tags     []string
}

// The names that constrain a file whose own name ends in them.
const (
	unixSystems   = " aix android darwin dragonfly freebsd hurd illumos ios linux netbsd openbsd solaris "
	systems       = unixSystems + "js nacl plan9 wasip1 windows zos "
	architectures = " 386 amd64 amd64p32 arm armbe arm64 arm64be loong64 mips mipsle mips64 mips64le mips64p32 mips64p32le" +
		" ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm "
)

// IsOS reports whether a tag tells of the operating system.
func IsOS(tag string) bool { return tag == "unix" || strings.Contains(systems, " "+tag+" ") }

// IsArch reports whether a tag names an architecture.
func IsArch(tag string) bool { return strings.Contains(architectures, " "+tag+" ") }

// Has reports whether a tag holds.
func (b Build) Has(tag string) bool {
	if minor, ok := strings.CutPrefix(tag, "go1."); ok {
		if n, err := strconv.Atoi(minor); err == nil && n <= b.Minor {
			return true
		}
	}
	switch tag {
	case b.OS, b.Arch, "gc":
		return true
	case "unix":
		return strings.Contains(unixSystems, " "+b.OS+" ")
	case "linux":
		return b.OS == "android"
	case "darwin":
		return b.OS == "ios"
	case "solaris":
		return b.OS == "illumos"
	}
	return slices.Contains(b.Tags, tag)
}

// Meets reports whether a constraint holds. A nil one does.
func (b Build) Meets(c constraint.Expr) bool { return c == nil || c.Eval(b.Has) }

// Portable returns the build that kernels see an excerpt in: with the tags by which packages do without assembly and
// unsafe. For a package that has assembly it also has an architecture that hardly any is written for.
func (b Build) Portable(assembly bool) Build {
	if b.Tags = append(slices.Clip(b.Tags), "purego", "noasm", "safe"); assembly {
		b.Arch = "wasm"
	}
	return b
}

// Running returns the build of this binary.
var Running = sync.OnceValue(func() Build {
	b := Build{OS: runtime.GOOS, Arch: runtime.GOARCH}
	_, minor, _ := strings.Cut(runtime.Version(), "go1.")
	b.Minor, _ = strconv.Atoi(minor[:len(minor)-len(strings.TrimLeft(minor, "0123456789"))])
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return b
	}
	for _, s := range info.Settings {
		switch s.Key {
		case "-tags":
			b.Tags = append(b.Tags, strings.Split(s.Value, ",")...)
		case "-race", "-msan", "-asan":
			b.Tags = append(b.Tags, s.Key[1:])
		case "CGO_ENABLED":
			if s.Value == "1" {
				b.Tags = append(b.Tags, "cgo")
			}
		case "GOAMD64":
			for level := 1; level <= 4 && "v"+strconv.Itoa(level) <= s.Value; level++ {
				b.Tags = append(b.Tags, "amd64.v"+strconv.Itoa(level))
			}
		case "GOEXPERIMENT":
			for name := range strings.SplitSeq(s.Value, ",") {
				b.Tags = append(b.Tags, "goexperiment."+name)
			}
		}
	}
	return b
})

// Constraint returns what a Go file's name and its build lines ask for, or nil.
func Constraint(name string, text []byte) (all constraint.Expr) {
	and := func(c constraint.Expr) {
		if all != nil {
			c = &constraint.AndExpr{X: all, Y: c}
		}
		all = c
	}
	for _, c := range buildLines(text) {
		and(c)
	}
	name, _, _ = strings.Cut(name, ".")
	words := strings.Split(strings.TrimSuffix(name, "_test"), "_")[1:]
	if n := len(words); n > 0 && IsArch(words[n-1]) {
		and(&constraint.TagExpr{Tag: words[n-1]})
		words = words[:n-1]
	}
	if n := len(words); n > 0 && words[n-1] != "unix" && IsOS(words[n-1]) {
		and(&constraint.TagExpr{Tag: words[n-1]})
	}
	return all
}

// buildLines returns a file's go:build line, or else its lines of the older form. Package go/scanner would add to every binary.
func buildLines(text []byte) (lines []constraint.Expr) {
	for {
		if text = bytes.TrimLeft(text, "\ufeff \t\r\n"); bytes.HasPrefix(text, []byte("/*")) {
			_, text, _ = bytes.Cut(text[2:], []byte("*/"))
			continue
		} else if !bytes.HasPrefix(text, []byte("//")) {
			return lines
		}
		var comment []byte
		comment, text, _ = bytes.Cut(text, []byte("\n"))
		line := strings.TrimSuffix(string(comment), "\r")
		if c, err := constraint.Parse(line); err == nil && constraint.IsGoBuild(line) {
			return []constraint.Expr{c}
		} else if err == nil {
			lines = append(lines, c)
		}
	}
}

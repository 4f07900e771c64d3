// Package audit tells whether the excerpts in generated code are of the source that the running binary was built from.
//
// Most are settled by the binary's build information, since a version's source never changes. For the rest it asks the
// go command where the source is, and compares fingerprints. What cannot be shown to be right counts as stale.
package audit

import (
	"context"
	"crypto/sha256"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/sys"
)

// Claim is what generated code says of an excerpt.
type Claim struct {
	Path        string
	Files       []embedded.File
	Fingerprint string
	// Versions lists those of the package that are known to have the fingerprint, as "go1.26.0" or "module@v1.0.0".
	Versions []string
}

// GoVersion returns the version of the standard library under root, or "".
func GoVersion(root string) string {
	text, _ := os.ReadFile(filepath.Join(root, "VERSION"))
	line, _, _ := strings.Cut(string(text), "\n")
	return strings.TrimSpace(line)
}

// binary is what a program knows of its own making.
type binary struct {
	goVersion string
	info      func() *debug.BuildInfo
	path      func() (string, error)
}

func buildInfo() *debug.BuildInfo {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info
	}
	return &debug.BuildInfo{}
}

// Stale returns embedded.Excerpt.Stale for each claim. The file is that of the generated code, as the binary names it.
func Stale(claims []Claim, file string) []string {
	return binary{runtime.Version(), sync.OnceValue(buildInfo), os.Executable}.stale(claims, file)
}

func (b binary) stale(claims []Claim, file string) []string {
	verdicts := make([]string, len(claims))
	var open []string
	for i, c := range claims {
		version, vendored := b.version(c)
		listed := slices.Contains(c.Versions, version)
		switch {
		case c.Files == nil || listed && !vendored:
			continue
		case listed: // and so is right, unless the copy in the vendor folder proves to be edited
		case version == "":
			verdicts[i] = c.Path + ", which has no version in this binary, and whose source is not here as it was built; generate " + c.Path + " with kiln gen -all, or require a version of it"
		default:
			verdicts[i] = c.Path + " that is not known to suit " + version + ", whose source is not here; run go generate"
		}
		open = append(open, c.Path)
	}
	if open == nil {
		return verdicts
	}
	found := b.find(open, file)
	for i, c := range claims {
		version, _ := b.version(c)
		source, ok := found[c.Path]
		if !ok || version != "" && version != source.version || !source.immutable && !source.asBuilt {
			continue
		}
		if files, _, err := embedded.ReadPackage(source.dir); err == nil {
			if verdicts[i] = ""; embedded.Fingerprint(c.Files, files) != c.Fingerprint {
				verdicts[i] = c.Path + ", which has changed since; run go generate"
			}
		}
	}
	return verdicts
}

// version returns "" for a package in a folder that can be edited, and for most in a test's binary, which lists no modules.
func (b binary) version(c Claim) (version string, vendored bool) {
	if len(c.Versions) > 0 && !strings.Contains(c.Versions[0], "@") {
		version, _, _ = strings.Cut(b.goVersion, "X:") // experiments
		return strings.TrimRight(version, " -"), false
	}
	owner := b.owner(c.Path)
	if owner != nil && owner.Replace != nil {
		owner = owner.Replace
	}
	if owner == nil || !strings.HasPrefix(owner.Version, "v") {
		return "", false
	}
	return owner.Path + "@" + owner.Version, owner.Sum == ""
}

// owner returns the dependency that has a package, or nil.
func (b binary) owner(path string) (owner *debug.Module) {
	main := &debug.Module{Path: b.info().Main.Path}
	for _, m := range append(slices.Clip(b.info().Deps), main) {
		if strings.HasPrefix(path+"/", m.Path+"/") && (owner == nil || len(m.Path) > len(owner.Path)) {
			owner = m
		}
	}
	if owner == main {
		return nil
	}
	return owner
}

// agrees reports whether the go command has found a package where the build did, as far as the binary tells.
// A workspace or a flag can have chosen otherwise then, with no trace in go.mod.
func (b binary) agrees(path string, r row) bool {
	switch owner := b.owner(path); {
	case owner == nil:
		return true
	case owner.Replace != nil:
		return filepath.Clean(owner.Replace.Path) == filepath.Clean(r.replacement)
	default:
		return r.replacement == "" && strings.HasPrefix(owner.Version, "v") != r.isMain
	}
}

// source is a package on disk.
type source struct {
	dir, version string
	// immutable is set where the binary's own version of the package settles its text.
	immutable bool
	// asBuilt is set where the binary was built in the module that has this package, and nothing has been written there since.
	asBuilt bool
}

// find asks in the folder of the generated code, and then in the working directory.
func (b binary) find(paths []string, file string) map[string]source {
	found := map[string]source{}
	exe, _ := b.path()
	// go run has just compared what it starts from its cache with the source.
	hash, cached := strings.CutSuffix(filepath.Base(filepath.Dir(exe)), "-d")
	cached = cached && len(hash) == 2*sha256.Size
	var linked time.Time
	if stat, err := os.Stat(exe); err == nil {
		linked = stat.ModTime()
	}
	ask := func(folder string, built bool) {
		program := strings.TrimSuffix(b.info().Path, ".test")
		rows := list(folder, built, append([]string{program}, paths...))
		// Another module may choose other versions.
		main, listed := rows[program]
		built = built && (listed && main.isMain || program == "command-line-arguments")
		for _, path := range paths {
			if row, ok := rows[path]; ok && row.dir != "" && (row.standard || b.agrees(path, row)) {
				version, vendored := b.version(Claim{Path: path})
				immutable := row.standard || version != "" && !vendored && !row.vendored
				asBuilt := built && (cached || isOlder(linked, row.dir, main.goMod))
				found[path] = source{row.dir, row.version, immutable, asBuilt}
			}
		}
	}
	// With -trimpath the name is not absolute. A module in Go's cache is not the main one.
	if dir := filepath.Dir(file); filepath.IsAbs(dir) && !strings.Contains(dir, "@v") && sys.IsOwn(dir) {
		ask(dir, true)
	}
	if paths = slices.DeleteFunc(paths, func(path string) bool { return found[path].immutable || found[path].asBuilt }); len(paths) > 0 {
		ask("", cached || strings.Contains(exe, "go-build")) // as go run and go test start it
	}
	return found
}

// isOlder reports whether a folder's Go files, and a go.mod file if one is named, were last written before some time.
func isOlder(than time.Time, dir, goMod string) bool {
	entries, err := os.ReadDir(dir)
	paths := []string{goMod}
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return err == nil && !slices.ContainsFunc(paths, func(path string) bool {
		stat, err := os.Stat(path)
		return path != "" && (err != nil || stat.ModTime().After(than))
	})
}

// row is what the go command says of a package.
type row struct {
	dir, version, goMod, replacement string
	standard, isMain, vendored       bool
}

const listFormat = "{{.ImportPath}}\t{{.Dir}}\t{{if .Standard}}{{.Root}}{{end}}\t" +
	"{{with .Module}}{{with or .Replace .}}{{if .Version}}{{.Path}}@{{.Version}}{{end}}{{end}}\t{{.Main}}\t{{.GoMod}}\t{{.Dir}}\t{{with .Replace}}{{.Path}}{{end}}{{else}}\t\t\t\t{{end}}"

// list downloads nothing, and runs nothing of the folder's. Only one that the binary was built in may choose the toolchain.
func list(folder string, built bool, paths []string) map[string]row {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "go", append([]string{"list", "-e", "-find", "-buildvcs=false", "-f", listFormat, "--"}, paths...)...)
	cmd.Dir, cmd.WaitDelay = folder, time.Second
	cmd.Env = append(cmd.Environ(), "GOPROXY=off", "GONOPROXY=none")
	if !built {
		// It may be anyone's. With -mod=mod the go command would also write there.
		cmd.Env = append(cmd.Env, "GOTOOLCHAIN=local", "GOFLAGS=-buildvcs=false")
	}
	out, _ := cmd.Output() // without an answer, nothing is found
	rows := map[string]row{}
	for line := range strings.Lines(string(out)) {
		if f := strings.Split(strings.TrimRight(line, "\r\n"), "\t"); len(f) == 8 {
			r := row{dir: f[1], version: f[3], goMod: f[5], replacement: f[7], standard: f[2] != "", isMain: f[4] == "true", vendored: f[6] == ""}
			if r.standard {
				r.version = GoVersion(f[2])
			}
			rows[f[0]] = r
		}
	}
	return rows
}

package embedded

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/kiln/kiln/internal/format/metadata"
)

// Assumptions is what code that was compiled ahead of time takes for granted of the binary that runs it.
// It has nothing of kiln's own source, and is checked without parsing.
//
// How Digest is made is part of the launch ABI.
type Assumptions struct {
	// Packages lists those that the kernel reaches, which are generated with -all or else have excerpts.
	Packages []string
	// Members has the names of the struct members that it selects, sorted.
	Members []string
	// Consts and Types are those of foreign packages that it uses, and Vars the variables of any.
	Consts, Types, Vars []metadata.Var
	// Digest covers the packages' source, the kernel's arguments, and the values, shapes and types' names of the above.
	Digest [32]byte
}

// Facts collects what goes into Assumptions.Digest, in the order of its methods here.
type Facts[T any] struct{ shaper[T] }

// NewFacts takes Assumptions.Members, and the paths of the kernel's package and of Assumptions.Packages.
func NewFacts[T any](view TypeView[T], selected, packages []string) *Facts[T] {
	return &Facts[T]{shaper[T]{TypeView: view, selected: selected, sourced: append([]string{KilnPath, NumPath, VecPath}, packages...)}}
}

// Source takes the Digest of each package's Source.
func (f *Facts[T]) Source(digest [32]byte) { f.text = append(f.text, digest[:]...) }

// Arguments takes the members of the args struct. Constants, types and variables follow, the last two through Whole.
func (f *Facts[T]) Arguments(constFields []int, fields []T) {
	for _, index := range constFields {
		f.write("const", int64(index))
	}
	for _, t := range fields {
		f.Whole(t)
	}
	// The source and TypeKey name those types. An edit elsewhere can swap any that follows for another of its shape.
	f.named, f.followed = true, nil
}

// Constant takes the value as a bool, string, int64, uint64, float64 or complex128, whatever its kind.
func (f *Facts[T]) Constant(kind reflect.Kind, c Const, typeOf func() T) {
	if !c.Untyped {
		f.Whole(typeOf())
	}
	f.text = fmt.Appendf(f.text, "%v %t %q ", kind, c.Untyped, c.Exact)
	if c.Value.IsValid() {
		f.text = append(append(f.text, valueText(c.Value)...), ' ')
	}
}

// Digest returns Assumptions.Digest for the facts so far.
func (f *Facts[T]) Digest() [32]byte { return sha256.Sum256(f.text) }

func valueText(v reflect.Value) string {
	switch {
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	case v.CanFloat():
		return fmt.Sprintf("%x", v.Float())
	case v.CanComplex():
		return fmt.Sprintf("%x", v.Complex())
	case v.Kind() == reflect.Bool:
		return strconv.FormatBool(v.Bool())
	}
	return fmt.Sprintf("%x", v.String())
}

// Meets reports whether the running binary is as a assumes, for a launch of k with an args struct.
// The function actual turns a package's path in a into the one that it has here.
func (k *Kernel) Meets(a *Assumptions, args reflect.Type, actual func(path string) string) bool {
	packages, paths := []*Package{k.Package}, []string{k.Package.Path}
	for _, path := range a.Packages {
		paths = append(paths, actual(path))
	}
	f := NewFacts(reflectView, a.Members, paths)
	sum, _ := k.Package.sourceDigest() // of what could be read, which then matches nothing
	f.Source(sum)
	for _, path := range paths[1:] {
		if e := k.Package.Excerpt(path); e != nil && e.Stale == "" {
			sum = Source{e.Files, e.Methods}.Digest()
		} else if p := lookupRegistered(path); p != nil {
			packages = append(packages, p)
			sum, _ = p.sourceDigest()
		} else {
			return false
		}
		f.Source(sum)
	}
	var fields []reflect.Type
	for field := range args.Fields() {
		fields = append(fields, field.Type)
	}
	f.Arguments(k.Const, fields)

	// What is missing adds nothing, and so gives another digest.
	for _, name := range a.Consts {
		if c, ok := findForeign(packages, actual(name.Pkg), func(f Foreign) []Const { return f.Consts }, func(c Const) bool { return c.Name == name.Name }); ok {
			f.Constant(c.Value.Kind(), c, c.Type)
		}
	}
	for _, name := range a.Types {
		if t, ok := findForeign(packages, actual(name.Pkg), func(f Foreign) []Type { return f.Types }, func(t Type) bool { return t.Name == name.Name }); ok {
			f.Whole(t.Type)
		}
	}
	for _, name := range a.Vars {
		for _, p := range packages {
			if v, ok := p.Variable(metadata.Var{Pkg: actual(name.Pkg), Name: name.Name}); ok {
				f.Whole(v.PointerType().Elem())
				break
			}
		}
	}
	return f.Digest() == a.Digest
}

// findForeign searches one list of what the packages pass of the foreign package at path.
func findForeign[T any](packages []*Package, path string, list func(Foreign) []T, matches func(T) bool) (found T, ok bool) {
	for _, p := range packages {
		items := list(p.Uses(path))
		if i := slices.IndexFunc(items, matches); i >= 0 {
			return items[i], true
		}
	}
	return found, false
}

// sourceDigest is Source.Digest for what p's generated code embeds.
func (p *Package) sourceDigest() ([32]byte, error) {
	p.textOnce.Do(func() {
		source := Source{Shadows: p.Shadows}
		p.textErr = p.EachFile(func(name string, text []byte) error {
			source.Files = append(source.Files, File{Name: name, Text: text})
			return nil
		})
		p.text = source.Digest()
	})
	return p.text, p.textErr
}

// File is a Go file of a package.
type File struct {
	Name string // within its directory
	Text []byte
}

// Source is what a package's generated code holds of its source.
type Source struct {
	Files   []File // sorted by name
	Shadows []string
}

// Digest is the same for a checkout with CRLF line ends or byte order marks, which mean nothing to Go.
func (e Source) Digest() (digest [32]byte) {
	hash := sha256.New()
	head := fmt.Appendf(nil, "%q\n", e.Shadows)
	hash.Write(head)
	for _, file := range e.Files {
		text := bytes.TrimPrefix(file.Text, []byte("\ufeff"))
		if bytes.IndexByte(text, '\r') >= 0 {
			text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		}
		head = fmt.Appendf(head[:0], "%q %d\n", file.Name, len(text))
		hash.Write(head)
		hash.Write(text)
	}
	hash.Sum(digest[:0])
	return digest
}

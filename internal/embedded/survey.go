package embedded

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"

	"github.com/kiln/kiln/internal/format/digest"
	"github.com/kiln/kiln/internal/format/wire"
	"github.com/kiln/kiln/internal/kernelstd/registry"
)

// Survey is what a type check of a kernel can draw on.
type Survey struct {
	Packages []*Package // the kernel's comes first
	// Digest covers all that the front end's results depend on, but for the compiler, which has a digest of its own.
	Digest [32]byte
	Err    error
}

// Libraries yields the digests of num and vec, if this binary links them. The compiler's digest covers kiln's other source.
func Libraries(yield func(path, sum string) bool) {
	for path, files := range registry.All {
		if path == NumPath || path == VecPath {
			if sum := digest.Of(files); !yield(path, string(sum[:])) {
				return
			}
		}
	}
}

// Survey parses nothing.
func (k *Kernel) Survey(args reflect.Type) Survey {
	p := k.Package
	p.once.Do(func() {
		h := newHasher(nil)
		for path, sum := range Libraries {
			h.text(path, sum)
		}
		h.pkg(p)
		for _, e := range p.Excerpts {
			sum := Source{e.Files, e.Methods}.Digest()
			h.text(e.Path, string(sum[:]), e.Stale)
		}
		p.survey = h.finish()
	})
	if p.survey.Err != nil {
		return p.survey
	}
	h := newHasher(p.survey.Packages)
	h.text(string(p.survey.Digest[:]), k.Name)
	h.number(len(k.Const))
	h.number(k.Const...)
	h.typ(args)
	return h.finish()
}

// hasher writes every list with its length, so that different inputs never run together.
type hasher struct {
	Survey
	wire.Writer
	types map[reflect.Type]int
}

func newHasher(done []*Package) *hasher {
	return &hasher{Survey: Survey{Packages: slices.Clip(done)}, types: map[reflect.Type]int{}}
}

func (h *hasher) finish() Survey {
	h.Digest = sha256.Sum256(h.Data)
	return h.Survey
}

func (h *hasher) number(numbers ...int) {
	for _, n := range numbers {
		h.Int(int64(n))
	}
}

func (h *hasher) text(texts ...string) {
	for _, text := range texts {
		h.Text(text)
	}
}

func (h *hasher) pkg(p *Package) {
	h.Packages = append(h.Packages, p)
	h.text(p.Path)
	if p.Text != nil {
		h.text(p.Text.Source)
	} else {
		sum, err := p.sourceDigest()
		h.text(string(sum[:]))
		h.Err = cmp.Or(h.Err, err)
	}
	h.number(len(p.Foreign), len(p.Imports))
	if h.Bool(p.Guards != nil); p.Guards != nil {
		h.number(len(p.Guards.Declared), len(p.Guards.Promoted))
		h.text(p.Guards.Declared...)
		h.text(p.Guards.Promoted...)
	}
	h.vars(p.Vars)
	for _, foreign := range p.Foreign {
		h.text(foreign.Path, foreign.Name, foreign.Stub)
		h.number(len(foreign.Types), len(foreign.Consts))
		h.vars(foreign.Vars)
		for _, t := range foreign.Types {
			h.text(t.Name)
			h.typ(t.Type)
		}
		for _, c := range foreign.Consts {
			h.text(c.Name, c.Exact, fmt.Sprint(c.Untyped, c.Value.IsValid()))
			if c.Value.IsValid() {
				h.text(valueText(c.Value))
				h.typ(c.Type())
			}
		}
		h.dependency(foreign.Path)
	}
	for _, path := range p.Imports {
		h.dependency(path)
	}
}

// dependency takes in the package at path, if it was generated with -all.
func (h *hasher) dependency(path string) {
	p := lookupRegistered(path)
	if p == nil || slices.ContainsFunc(h.Packages, func(done *Package) bool { return done.Path == path }) {
		h.number(0)
		return
	}
	h.number(1)
	h.pkg(p)
}

func (h *hasher) vars(vars []Variable) {
	h.number(len(vars))
	for _, v := range vars {
		h.text(v.Name)
		h.typ(v.PointerType())
	}
}

func (h *hasher) typ(t reflect.Type) {
	h.number(h.types[t])
	if h.types[t] != 0 {
		return
	}
	h.types[t] = len(h.types) + 1
	h.text(t.PkgPath(), t.String())
	h.number(int(t.Kind()), int(t.Size()), t.Align())
	switch t.Kind() {
	case reflect.Array:
		h.number(t.Len())
	case reflect.Interface:
		h.number(t.NumMethod())
	case reflect.Struct:
		for field := range t.Fields() {
			h.text(field.Name, string(field.Tag))
			h.number(int(field.Offset))
			h.Bool(field.Anonymous)
		}
	}
	if t.PkgPath() != "" {
		h.dependency(t.PkgPath())
	}
	parts := PartsOf(t)
	h.number(len(parts))
	for _, part := range parts {
		h.typ(part)
	}
}

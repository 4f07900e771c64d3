package embedded

import (
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/kiln/kiln/internal/format/wire"
)

// Write encodes all that a compiler in another process needs of a kernel with an args struct. Its Survey must have no error.
func (k *Kernel) Write(out *wire.Writer, args reflect.Type) {
	w := &typeWriter{numbers: map[reflect.Type]int{}}
	w.Text(k.Name)
	wire.WriteList(&w.Writer, k.Const, w.Len)
	w.typ(args)
	wire.WriteList(&w.Writer, k.Survey(args).Packages, w.pkg)
	w.table(out)
	out.Bytes(w.Data)
}

// ReadKernel is the inverse of Write. It registers the other packages, so a process can do it once.
// The kernel's variables have no addresses, and its types serve only to be described.
func ReadKernel(in *wire.Reader) (*Kernel, reflect.Type, error) {
	r := &typeReader{types: readTypes(in), Reader: wire.NewReader(in.Bytes())}
	k := &Kernel{Name: r.Text(), Const: wire.ReadList(r.Reader, r.number)}
	args, packages := r.typ(), wire.ReadList(r.Reader, r.pkg)
	if r.Finish() != nil || args == nil || packages == nil {
		return nil, nil, errors.New("the kernel's description is malformed")
	}
	k.Package = packages[0]
	for _, p := range packages[1:] {
		Register(p.Path, func() *Package { return p })
	}
	return k, args, nil
}

func (w *typeWriter) texts(list []string) { wire.WriteList(&w.Writer, list, w.Text) }
func (r *typeReader) texts() []string     { return wire.ReadList(r.Reader, r.Text) }

func (w *typeWriter) pkg(p *Package) {
	w.Text(p.Path)
	w.texts(p.Imports)
	w.texts(p.Shadows)
	w.vars(p.Vars)
	wire.WriteList(&w.Writer, p.Foreign, func(f Foreign) {
		w.Text(f.Path)
		w.Text(f.Name)
		w.Text(f.Stub)
		wire.WriteList(&w.Writer, f.Types, func(t Type) {
			w.Text(t.Name)
			w.typ(t.Type)
		})
		wire.WriteList(&w.Writer, f.Consts, w.constant)
		w.vars(f.Vars)
	})
	wire.WriteList(&w.Writer, p.Excerpts, func(e Excerpt) {
		w.Text(e.Path)
		wire.WriteList(&w.Writer, e.Files, func(f File) {
			w.Text(f.Name)
			w.Bytes(f.Text)
		})
		w.texts(e.Methods)
		w.Text(e.Stale)
	})
	if w.Bool(p.Guards != nil); p.Guards != nil {
		w.texts(p.Guards.Declared)
		w.texts(p.Guards.Promoted)
	}
	if w.Bool(p.Text != nil); p.Text != nil {
		w.Text(p.Text.Source)
		w.typ(p.Text.Signature)
		return
	}
	files := map[string]string{}
	_ = p.EachFile(func(name string, text []byte) error { // the Survey has read them
		files[name] = string(text)
		return nil
	})
	w.Texts(files)
}

func (r *typeReader) pkg() *Package {
	p := &Package{Path: r.Text(), Imports: r.texts(), Shadows: r.texts(), Vars: r.vars()}
	p.Foreign = wire.ReadList(r.Reader, func() Foreign {
		return Foreign{
			Path: r.Text(), Name: r.Text(), Stub: r.Text(),
			Types:  wire.ReadList(r.Reader, func() Type { return Type{r.Text(), r.typ()} }),
			Consts: wire.ReadList(r.Reader, r.constant), Vars: r.vars(),
		}
	})
	p.Excerpts = wire.ReadList(r.Reader, func() Excerpt {
		return Excerpt{r.Text(), wire.ReadList(r.Reader, func() File { return File{r.Text(), r.Bytes()} }), r.texts(), r.Text()}
	})
	if r.Bool() {
		p.Guards = &Guards{r.texts(), r.texts()}
	}
	if r.Bool() {
		p.Text = &Text{r.Text(), r.typ()}
	} else {
		p.Files, p.Picked = folder(r.Texts()), true // by the process that sent them
	}
	return p
}

func (w *typeWriter) vars(vars []Variable) {
	wire.WriteList(&w.Writer, vars, func(v Variable) {
		w.Text(v.Name)
		w.typ(v.PointerType())
	})
}

func (r *typeReader) vars() []Variable {
	return wire.ReadList(r.Reader, func() Variable { return Variable{Name: r.Text(), described: r.typ()} })
}

func (w *typeWriter) constant(c Const) {
	w.Text(c.Name)
	w.Bool(c.Untyped)
	w.Text(c.Exact)
	if w.Bool(c.Value.IsValid()); !c.Value.IsValid() {
		return
	}
	if w.typ(c.Type()); c.Value.Kind() == reflect.String {
		w.Text(c.Value.String())
		return
	}
	memory := reflect.New(c.Value.Type())
	memory.Elem().Set(c.Value)
	w.Bytes(unsafe.Slice((*byte)(memory.UnsafePointer()), c.Value.Type().Size()))
}

func (r *typeReader) constant() Const {
	c := Const{Name: r.Text(), Untyped: r.Bool(), Exact: r.Text()}
	if r.Bool() {
		if c.described = r.typ(); c.described != nil {
			c.Value = ValueOf(c.described.Kind(), r.Bytes())
		}
	}
	return c
}

// ValueOf returns the bool, number or string that has some bytes, with the predeclared type of its kind.
func ValueOf(kind reflect.Kind, memory []byte) reflect.Value {
	if kind == reflect.String {
		return reflect.ValueOf(string(memory))
	}
	numbers := reflect.TypeFor[func(bool, int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64, uintptr, float32, float64, complex64, complex128)]()
	value := reflect.New(numbers.In(int(kind - reflect.Bool)))
	copy(unsafe.Slice((*byte)(value.UnsafePointer()), value.Elem().Type().Size()), memory)
	return value.Elem()
}

// folder holds files by name. It is as much of a file system as EachFile needs.
type folder map[string]string

func (folder) Open(string) (fs.File, error)           { return nil, errors.ErrUnsupported }
func (f folder) ReadFile(name string) ([]byte, error) { return []byte(f[name]), nil }

func (f folder) ReadDir(string) (entries []fs.DirEntry, _ error) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		entries = append(entries, fileName{name: name})
	}
	return entries, nil
}

type fileName struct {
	fs.DirEntry
	name string
}

func (f fileName) Name() string { return f.name }

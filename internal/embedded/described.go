package embedded

import (
	"iter"
	"reflect"
	"slices"

	"github.com/kiln/kiln/internal/format/wire"
)

// described is a type of another process. reflect cannot make named or recursive types, so this one
// stands in. It has the methods that tell a type's structure, and any other panics.
type described struct {
	reflect.Type
	kind              reflect.Kind
	name, path, text  string
	size, align, more int // more is an array's length, a channel's direction, or a number of parameters or methods
	variadic          bool
	parts             []reflect.Type // as PartsOf orders them
	fields            []reflect.StructField
}

func (t *described) Kind() reflect.Kind              { return t.kind }
func (t *described) Name() string                    { return t.name }
func (t *described) PkgPath() string                 { return t.path }
func (t *described) String() string                  { return t.text }
func (t *described) Size() uintptr                   { return uintptr(t.size) }
func (t *described) Align() int                      { return t.align }
func (t *described) Len() int                        { return t.more }
func (t *described) ChanDir() reflect.ChanDir        { return reflect.ChanDir(t.more) }
func (t *described) Key() reflect.Type               { return t.parts[0] }
func (t *described) Elem() reflect.Type              { return t.parts[len(t.parts)-1] }
func (t *described) IsVariadic() bool                { return t.variadic }
func (t *described) NumMethod() int                  { return t.more }
func (t *described) NumIn() int                      { return t.more }
func (t *described) In(i int) reflect.Type           { return t.parts[i] }
func (t *described) Ins() iter.Seq[reflect.Type]     { return slices.Values(t.parts[:t.more]) }
func (t *described) Outs() iter.Seq[reflect.Type]    { return slices.Values(t.parts[t.more:]) }
func (t *described) NumField() int                   { return len(t.fields) }
func (t *described) Field(i int) reflect.StructField { return t.fields[i] }

func (t *described) Fields() iter.Seq[reflect.StructField] { return slices.Values(t.fields) }

// typeWriter writes types as numbers, and then a table of them.
type typeWriter struct {
	wire.Writer
	numbers map[reflect.Type]int
	types   []reflect.Type
}

func (w *typeWriter) typ(t reflect.Type) { w.Len(w.number(t)) }

func (w *typeWriter) number(t reflect.Type) int {
	if _, known := w.numbers[t]; !known {
		w.numbers[t], w.types = len(w.types), append(w.types, t)
		for _, part := range PartsOf(t) {
			w.number(part)
		}
	}
	return w.numbers[t]
}

func (w *typeWriter) table(out *wire.Writer) {
	wire.WriteList(out, w.types, func(t reflect.Type) {
		more, variadic := 0, false
		var fields []reflect.StructField
		switch t.Kind() {
		case reflect.Array:
			more = t.Len()
		case reflect.Chan:
			more = int(t.ChanDir())
		case reflect.Interface:
			more = t.NumMethod()
		case reflect.Func:
			more, variadic = t.NumIn(), t.IsVariadic()
		case reflect.Struct:
			fields = slices.Collect(t.Fields())
		}
		for _, text := range []string{t.Name(), t.PkgPath(), t.String()} {
			out.Text(text)
		}
		for _, n := range []int{int(t.Kind()), int(t.Size()), t.Align(), more} {
			out.Len(n)
		}
		out.Bool(variadic)
		wire.WriteList(out, PartsOf(t), func(part reflect.Type) { out.Len(w.numbers[part]) })
		wire.WriteList(out, fields, func(f reflect.StructField) {
			for _, text := range []string{f.Name, f.PkgPath, string(f.Tag)} {
				out.Text(text)
			}
			out.Len(int(f.Offset))
			out.Bool(f.Anonymous)
		})
	})
}

// typeReader reads what a typeWriter wrote.
type typeReader struct {
	*wire.Reader
	types []described
}

func (r *typeReader) number() int { return int(r.Int()) }

// typ returns nil for a number that is not in the table.
func (r *typeReader) typ() reflect.Type {
	if n := r.number(); n >= 0 && n < len(r.types) {
		return &r.types[n]
	}
	return nil
}

func readTypes(in *wire.Reader) []described {
	r := &typeReader{in, make([]described, in.Len())}
	for i := range r.types {
		t := &r.types[i]
		t.name, t.path, t.text = r.Text(), r.Text(), r.Text()
		t.kind, t.size, t.align, t.more = reflect.Kind(r.number()), r.number(), r.number(), r.number()
		t.variadic, t.parts = r.Bool(), wire.ReadList(in, r.typ)
		for j := range min(r.Len(), len(t.parts)) {
			t.fields = append(t.fields, reflect.StructField{
				Name: r.Text(), PkgPath: r.Text(), Tag: reflect.StructTag(r.Text()), Offset: uintptr(r.number()), Anonymous: r.Bool(),
				Type: t.parts[j], Index: []int{j},
			})
		}
	}
	return r.types
}

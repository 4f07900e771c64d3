package load

import (
	"cmp"
	"fmt"
	"go/parser"
	"go/token"
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/embedded"
)

// mirror writes Go declarations for the types, constants and variables of the running binary that have no source.
type mirror struct {
	linked *linked
	files  []*mirrorFile
	// known holds the named types at hand by "path.Name", since reflect has type arguments only as text.
	known map[string]reflect.Type
	// argsName has a mark after each type argument that is declared in a function.
	argsName string
	err      error
}

// mirrorFile is the mirror of one package.
type mirrorFile struct {
	path, name string
	imports    map[string]string // the name of each imported path
	head, body strings.Builder
	declared   map[string]reflect.Type // nil for constants and variables
	renamed    map[reflect.Type]string
}

// newMirror declares all that the generated code of the linked packages passes.
func newMirror(l *linked, args reflect.Type) *mirror {
	m := &mirror{linked: l, known: map[string]reflect.Type{}, argsName: strings.ReplaceAll(args.Name(), "%2e", ".")}
	seen := map[reflect.Type]bool{}
	var declarations []func()
	var learn func(reflect.Type)
	learn = func(t reflect.Type) {
		if seen[t] {
			return
		}
		seen[t] = true
		if t.PkgPath() != "" && !m.isLocal(t) {
			m.known[t.PkgPath()+"."+t.Name()] = t
			declarations = append(declarations, func() { m.replaceStub(t) })
		}
		for _, part := range embedded.PartsOf(t) {
			learn(part)
		}
	}
	learn(args)
	variables := func(f *mirrorFile, vars []embedded.Variable) {
		for _, v := range vars {
			learn(v.PointerType())
			declarations = append(declarations, func() { m.variable(f, v) })
		}
	}
	for _, p := range l.packages {
		for _, foreign := range p.Foreign {
			f := m.file(foreign.Path, foreign.Name)
			for _, t := range foreign.Types {
				learn(t.Type)
				if token.IsIdentifier(t.Name) {
					declarations = append(declarations, func() { m.foreignType(f, t) })
				}
			}
			for _, c := range foreign.Consts {
				declarations = append(declarations, func() { m.constant(f, c) })
			}
			variables(f, foreign.Vars)
		}
		variables(m.file(p.Path, "embedded"), p.Vars)
	}
	for _, declare := range declarations {
		declare()
	}
	return m
}

func (m *mirror) isLocal(t reflect.Type) bool {
	return strings.Contains(m.argsName, t.PkgPath()+"."+t.Name()+"·")
}

func (m *mirror) file(path, name string) *mirrorFile {
	for _, f := range m.files {
		if f.path == path {
			return f
		}
	}
	f := &mirrorFile{path: path, name: name, imports: map[string]string{}, declared: map[string]reflect.Type{}, renamed: map[reflect.Type]string{}}
	m.files = append(m.files, f)
	return f
}

// indexes parses the declarations.
func (m *mirror) indexes(p *parsed) (map[string]*index, error) {
	indexes := map[string]*index{}
	for _, f := range m.files {
		if f.body.Len() > 0 && m.err == nil {
			indexes[f.path], m.err = p.stub(f.path, f.name, f.head.String()+f.body.String())
		}
	}
	return indexes, m.err
}

func (m *mirror) inSource(path, name string) *decl {
	source, err := m.linked.source(path)
	m.err = cmp.Or(m.err, err)
	return source.lookup(name)
}

func (m *mirror) inStub(path, name string) (d *decl) {
	stubs, err := m.linked.stubs(path)
	m.err = cmp.Or(m.err, err)
	for _, stub := range stubs {
		d = cmp.Or(d, stub.lookup(name))
	}
	return d
}

// claim reports whether name was free, and is now the caller's to declare.
func (m *mirror) claim(f *mirrorFile, name string, t reflect.Type) bool {
	if _, taken := f.declared[name]; taken || m.inSource(f.path, name) != nil {
		return false
	}
	f.declared[name] = t
	return true
}

// replaceStub declares t if a stub does: the stub tells how it was at go generate.
func (m *mirror) replaceStub(t reflect.Type) {
	if m.inStub(t.PkgPath(), t.Name()) != nil {
		m.spell(m.file(t.PkgPath(), m.linked.foreignName(t.PkgPath())), t)
	}
}

func (m *mirror) variable(f *mirrorFile, v embedded.Variable) {
	if !embedded.IsHandle(v.Name) && m.claim(f, v.Name, nil) {
		fmt.Fprintf(&f.body, "var %s %s\n", v.Name, m.spell(f, v.PointerType().Elem()))
	}
}

func (m *mirror) foreignType(f *mirrorFile, t embedded.Type) {
	if t.Type.PkgPath() == f.path && t.Type.Name() == t.Name {
		m.spell(f, t.Type)
	} else {
		m.alias(f, t.Name, t.Type)
	}
}

// alias reports whether name now stands for t.
func (m *mirror) alias(f *mirrorFile, name string, t reflect.Type) bool {
	if m.claim(f, name, t) {
		fmt.Fprintf(&f.body, "type %s = %s\n", name, m.spell(f, t))
	}
	return f.declared[name] == t
}

// qualified spells, in f, a name of the package at path.
func (f *mirrorFile) qualified(path, name string) string {
	if path == f.path {
		return name
	}
	if f.imports[path] == "" {
		f.imports[path] = fmt.Sprint("_import", len(f.imports))
		fmt.Fprintf(&f.head, "import %s %q\n", f.imports[path], path)
	}
	return f.imports[path] + "." + name
}

// spell returns an expression for t in f, and declares the named types in it.
func (m *mirror) spell(f *mirrorFile, t reflect.Type) string {
	path, name := t.PkgPath(), t.Name()
	base, _, isInstance := strings.Cut(name, "[")
	switch {
	case name == "" || path == "unsafe":
		return m.structure(f, t)
	case path == "":
		return name
	case m.isLocal(t):
	case isInstance:
		if text, ok := m.respell(f, path+"."+name); ok {
			return text
		}
	case m.inSource(path, name) != nil || t.Kind() == reflect.Interface && m.inStub(path, name) != nil:
		return f.qualified(path, name)
	default:
		packageName, _, _ := strings.Cut(t.String(), ".")
		home := m.file(path, packageName)
		if m.claim(home, name, t) {
			fmt.Fprintf(&home.body, "type %s %s\n", name, m.structure(home, t))
		}
		if home.declared[name] == t {
			return f.qualified(path, name)
		}
	}
	// No name is to be had, so this is a new type of the same structure.
	if f.renamed[t] == "" {
		f.renamed[t] = fmt.Sprint(base, "_mirror", len(f.renamed))
		fmt.Fprintf(&f.body, "type %s %s\n", f.renamed[t], m.structure(f, t))
	}
	return f.renamed[t]
}

// respell translates reflect's name of an instance, such as "a/b.G[[]c/d.T]", if all the names in it are at hand.
func (m *mirror) respell(f *mirrorFile, rest string) (string, bool) {
	var text strings.Builder
	for rest != "" {
		n := strings.IndexAny(rest+" ", ` "*,;()[]{}`)
		if tag, err := strconv.QuotedPrefix(rest); err == nil {
			n = len(tag)
		} else if strings.HasPrefix(rest, "...") {
			n = len("...")
		}
		word := rest[:max(n, 1)]
		rest = rest[len(word):]
		if dot := strings.LastIndexByte(word, '.'); dot > 0 && word[0] != '"' && word != "..." {
			path, _ := url.PathUnescape(word[:dot]) // a wrong path has no types
			if word = m.respellName(f, path, word[dot+1:], rest); word == "" {
				return "", false
			}
		}
		text.WriteString(word)
	}
	_, err := parser.ParseExpr(text.String())
	return text.String(), err == nil
}

// respellName returns "" if the name, which rest follows, is not at hand.
func (m *mirror) respellName(f *mirrorFile, path, name, rest string) string {
	isMember := strings.HasPrefix(rest, "(") || len(rest) > 1 && rest[0] == ' ' && rest[1] != '}' && rest[1] != '"'
	isGeneric := strings.HasPrefix(rest, "[")
	switch known := m.known[path+"."+name]; {
	case isMember:
		return name
	case known != nil:
		return m.spell(f, known)
	case m.inSource(path, name) != nil || isGeneric && m.inStub(path, name) != nil:
		return f.qualified(path, name)
	}
	return ""
}

// structure spells t's underlying type.
func (m *mirror) structure(f *mirrorFile, t reflect.Type) string {
	switch t.Kind() {
	case reflect.UnsafePointer:
		return f.qualified("unsafe", "Pointer")
	case reflect.Pointer:
		return "*" + m.spell(f, t.Elem())
	case reflect.Slice:
		return "[]" + m.spell(f, t.Elem())
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), m.spell(f, t.Elem()))
	case reflect.Map:
		return "map[" + m.spell(f, t.Key()) + "]" + m.spell(f, t.Elem())
	case reflect.Chan:
		return t.ChanDir().String() + " (" + m.spell(f, t.Elem()) + ")"
	case reflect.Interface:
		if t.NumMethod() > 0 { // so it has an itab
			return "interface{ _mirror() }"
		}
		return "interface{}"
	case reflect.Func:
		return m.signature(f, t)
	case reflect.Struct:
		text := "struct{"
		for field := range t.Fields() {
			text += m.field(f, field) + " " + strconv.Quote(string(field.Tag)) + ";"
		}
		return text + "}"
	}
	return t.Kind().String()
}

func (m *mirror) signature(f *mirrorFile, t reflect.Type) string {
	text := "func("
	for i := range t.NumIn() {
		if t.IsVariadic() && i == t.NumIn()-1 {
			text += "..." + m.spell(f, t.In(i).Elem())
		} else {
			text += m.spell(f, t.In(i)) + ","
		}
	}
	text += ") ("
	for result := range t.Outs() {
		text += m.spell(f, result) + ","
	}
	return text + ")"
}

func (m *mirror) field(f *mirrorFile, field reflect.StructField) string {
	text := m.spell(f, field.Type)
	if !field.Anonymous {
		return field.Name + " " + text
	}
	base, _, _ := strings.Cut(strings.TrimPrefix(text, "*"), "[")
	if base[strings.LastIndexByte(base, '.')+1:] == field.Name {
		return text
	}
	// It is embedded under another name than its type has here, and still promotes members.
	if m.inStub(f.path, field.Name) == nil && m.known[f.path+"."+field.Name] == nil && m.alias(f, field.Name, field.Type) {
		return field.Name
	}
	return field.Name + " " + text
}

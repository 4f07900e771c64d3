package embedded

import (
	"path"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"unsafe"
)

// Literals has the function literals that a package variable started out with, and where their code comes from.
// No name leads to a literal, and its place in the variable proves nothing, as any initialiser may change that.
type Literals struct {
	// home is where the package's own come from.
	home  origin
	found []literal
}

// origin is the name of a function without its number, and its directory.
type origin struct{ name, dir string }

type literal struct {
	origin
	file  string
	line  int
	value unsafe.Pointer
}

// LiteralsIn searches the variable at a pointer. The sample is a literal in another initialiser of its package.
func LiteralsIn(pointer any, sample func()) Literals {
	l := Literals{home: locate(reflect.ValueOf(sample).Pointer()).origin}
	l.search(reflect.ValueOf(pointer).Elem(), deepestLiteral, true)
	return l
}

// deepestLiteral ends the search in data that has cycles.
const deepestLiteral = 6

// search needs an addressable value. Behind a pointer it leaves maps alone, which another package may be writing.
func (l *Literals) search(v reflect.Value, depth int, own bool) {
	if !mayHoldFunction(v.Type(), depth) {
		return
	}
	v = reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem() // even if it is not exported
	searchCopy := func(part reflect.Value) {
		copied := reflect.New(part.Type()).Elem()
		copied.Set(part)
		l.search(copied, depth-1, own)
	}
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			l.search(v.Field(i), depth-1, own)
		}
	case kind == reflect.Array, kind == reflect.Slice:
		for i := range v.Len() {
			l.search(v.Index(i), depth-1, own)
		}
	case v.IsNil():
	case kind == reflect.Func:
		// One inside a literal, which may capture, has a longer name.
		if found := locate(v.Pointer()); found.origin == l.home && strings.HasSuffix(found.name, ".init.func") {
			found.value = *(*unsafe.Pointer)(v.Addr().UnsafePointer())
			l.found = append(l.found, found)
		}
	case kind == reflect.Pointer:
		l.search(v.Elem(), depth-1, false)
	case kind == reflect.Interface:
		searchCopy(v.Elem())
	case own:
		for _, element := range v.Seq2() {
			searchCopy(element)
		}
	}
}

func mayHoldFunction(t reflect.Type, depth int) bool {
	switch kind := t.Kind(); {
	case depth < 0:
	case kind == reflect.Struct:
		for field := range t.Fields() {
			if mayHoldFunction(field.Type, depth-1) {
				return true
			}
		}
	case kind == reflect.Array, kind == reflect.Slice, kind == reflect.Pointer, kind == reflect.Map:
		return mayHoldFunction(t.Elem(), depth-1)
	default:
		return kind == reflect.Func || kind == reflect.Interface
	}
	return false
}

// locate tells where the function with an entry point comes from.
func locate(entry uintptr) literal {
	// The first instruction may be of an inlined call. Only a list that goes on gives the frames around that.
	frames := runtime.CallersFrames([]uintptr{entry + 1, entry + 1})
	frame, more := frames.Next()
	for frame.Func == nil && more {
		frame, more = frames.Next()
	}
	if frame.Func == nil {
		return literal{}
	}
	name := strings.TrimRight(frame.Function, "0123456789")
	return literal{origin: origin{name, path.Dir(frame.File)}, file: path.Base(frame.File), line: frame.Line}
}

// address returns that of the value of the literal at "first last file", or else of a word that no function has.
func (l *Literals) address(lines string) unsafe.Pointer {
	words := strings.SplitN(lines, " ", 3)
	first, _ := strconv.Atoi(words[0])
	last, _ := strconv.Atoi(words[1])
	value := unsafe.Pointer(l)
	for _, found := range l.found {
		if found.file == words[2] && first <= found.line && found.line <= last {
			value = found.value
		}
	}
	return unsafe.Pointer(&value)
}

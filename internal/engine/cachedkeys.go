package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"strconv"
	"unsafe"

	"github.com/kiln/kiln/internal/cache"
	"github.com/kiln/kiln/internal/cache/wire"
	"github.com/kiln/kiln/internal/compiler"
	"github.com/kiln/kiln/internal/compilerdigest"
	"github.com/kiln/kiln/internal/source"
)

// recipe is all that decides a variant's code, apart from its source. It is
// hashed whole, so that a field added to it or to compiler.Target is in both keys.
type recipe struct {
	Compiler  string
	Kernel    string
	Const     string
	Debug     bool
	Unchecked bool
	Target    compiler.Target
}

func (r recipe) key(source ...string) cache.Key {
	return cache.KeyOf(append(source, fmt.Sprintf("%#v", r))...)
}

func (b *builder) recipe() recipe {
	return recipe{compilerdigest.Value, b.name, b.variant.constKey, b.config.Debug, b.toolchain.unchecked, b.toolchain.target}
}

// quickKey hashes the embedded source as it is. It has the Go version too,
// because go/types stands between that source and the code.
func (b *builder) quickKey() (cache.Key, error) {
	in := b.variant.instance
	digest, err := in.source.Digest(in.args)
	return b.recipe().key(recordFormat, runtime.Version(), string(digest[:])), err
}

// exactKey hashes what the compiler consumes, which has no comments or positions.
func (b *builder) exactKey() cache.Key {
	return b.recipe().key("exact", fmt.Sprintf("%#v", b.options), b.lowered.Signature, b.lowered.Func.String())
}

// recordFormat must change with encodeRecord.
const recordFormat = "quick 1"

// encodeRecord keeps what a launch needs of the front end's results, beside the code.
func (b *builder) encodeRecord() []byte {
	var w wire.Writer
	w.Sites(b.sites)
	wire.WriteList(&w, b.vars, func(v source.Var) {
		w.Text(v.Pkg)
		w.Text(v.Name)
	})
	return w.Data
}

func (b *builder) decodeRecord(payload []byte) error {
	r := wire.NewReader(payload)
	b.sites = r.Sites()
	b.vars = wire.ReadList(r, func() source.Var { return source.Var{Pkg: r.Text(), Name: r.Text()} })
	return r.Finish()
}

// describe names the parts of the exact key, so that the cache can tell which of them changed.
func (b *builder) describe(exact cache.Key) cache.Description {
	parts := map[string]string{
		"option debug":     strconv.FormatBool(b.config.Debug),
		"option fastmath":  strconv.FormatBool(b.options.FastMath),
		"option unchecked": strconv.FormatBool(b.options.Unchecked),
	}
	maps.Copy(parts, b.lowered.Parts)
	for name, value := range b.consts {
		parts["const="+name] = value.String()
	}
	target := string(b.toolchain.target.ISA)
	if b.toolchain.target != (compiler.Target{ISA: b.toolchain.target.ISA}) {
		target = fmt.Sprintf("%+v", b.toolchain.target)
	}
	return cache.Description{Key: exact, Kernel: b.name, Arguments: b.lowered.Signature, Target: target, Parts: parts}
}

// constant is the value of a const= parameter.
type constant struct {
	typ    reflect.Type
	memory []byte
}

// String returns a bool or a number as it is, and a digest of anything else.
func (c constant) String() string {
	if c.typ.Kind() > reflect.Complex128 {
		digest := sha256.Sum256(c.memory)
		return hex.EncodeToString(digest[:4])
	}
	value := reflect.New(c.typ)
	copy(unsafe.Slice((*byte)(value.UnsafePointer()), len(c.memory)), c.memory)
	if value.Elem().CanUint() { // which %#v would write in hexadecimal
		return strconv.FormatUint(value.Elem().Uint(), 10)
	}
	return fmt.Sprintf("%#v", value.Elem())
}

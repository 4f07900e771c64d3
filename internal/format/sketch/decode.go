package sketch

import (
	"errors"

	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/format/footprint"
	"github.com/kiln/kiln/internal/format/metadata"
	"github.com/kiln/kiln/internal/format/wire"
)

// ErrLater is the outcome for a sketch that a later release made.
var ErrLater = errors.New("its sketch is of a later version")

// Decode is the inverse of Encode. It checks every count and index that running the sketch relies on.
func Decode(data []byte) (*Kernel, error) {
	r := &decoder{Reader: wire.NewReader(data)}
	version := r.Int()
	if version > Version {
		return nil, ErrLater
	}
	r.require(version == Version)
	k := &r.kernel
	k.Vars = wire.ReadList(r.Reader, func() metadata.Var { return metadata.Var{Pkg: r.Text(), Name: r.Text()} })
	k.Footprint = r.Footprint()
	k.Feeds = wire.ReadList(r.Reader, func() footprint.ClassSet { return footprint.ClassSet(r.Int()) })
	r.require(k.Feeds == nil || len(k.Feeds) == k.Footprint.Classes)
	for i := range k.Footprint.Places {
		r.require(k.hasPlace(i))
	}
	k.Consts = wire.ReadList(r.Reader, func() *Value {
		t, n := r.Int(), r.Int()
		return r.add(nil, t, n, n)
	})
	k.Body = r.region()
	if r.Finish() != nil || r.bad {
		return nil, errors.New("its sketch is malformed")
	}
	k.NumValues = len(r.values)
	return k, nil
}

func (k *Kernel) hasPlace(i int) bool {
	switch p := &k.Footprint.Places[i]; {
	case p.Kind > footprint.Field || p.Size < 0 || p.Offset < 0:
		return false
	case p.Kind == footprint.Args:
		return true
	case p.Kind == footprint.Var:
		return isIndex(p.Parent, len(k.Vars))
	default:
		for _, other := range p.Others {
			if !isIndex(other, len(k.Footprint.Places)) {
				return false
			}
		}
		return isIndex(p.Type, len(k.Vars)+1) && isIndex(p.Parent, i) && (p.Kind != footprint.Field || isIndex(p.Class, k.Footprint.Classes))
	}
}

func isIndex[T int | int64](i T, length int) bool { return 0 <= i && i < T(length) }

type decoder struct {
	*wire.Reader
	kernel Kernel
	values []*Value
	around []*Instr
	bad    bool
}

func (r *decoder) require(ok bool) bool {
	r.bad = r.bad || !ok
	return ok
}

// maxDepth keeps damage from filling the stack.
const maxDepth = 1 << 14

func (r *decoder) region() (region Region) {
	for !r.bad && r.require(r.More() && len(r.around) < maxDepth) {
		in := r.instr()
		if region = append(region, in); in.Op.Terminates() {
			break
		}
	}
	return region
}

func (r *decoder) instr() *Instr {
	op := r.Int()
	in := &Instr{Op: Op(op), Imm: r.Int()}
	r.kernel.NumInstrs++
	in.Args = wire.ReadList(r.Reader, func() *Value {
		if number := r.Int(); r.require(isIndex(number, len(r.values))) {
			return r.values[number]
		}
		return nil
	})
	in.Results = wire.ReadList(r.Reader, func() *Value { return r.define(in) })
	if !r.require(isIndex(op, int(numOps)) && !r.bad && r.fits(in)) {
		return in
	}
	switch in.Op {
	case Break:
		in.Target, in.Imm = r.around[in.Imm], 0
	case Block, If, Loop, For:
		r.construct(in)
	}
	return in
}

func (r *decoder) construct(in *Instr) {
	for i := 0; i < len(in.Args) && in.Op != If; i++ {
		in.Params = append(in.Params, r.define(in))
	}
	for i := 0; i < len(in.Args) && in.Op == Loop; i++ {
		trend := r.Int()
		r.require(isIndex(trend, int(Falls)+1))
		in.Trends = append(in.Trends, Trend(trend))
	}
	r.around = append(r.around, in)
	if in.Regions = []Region{r.region()}; in.Op == If {
		in.Regions = append(in.Regions, r.region())
	}
	r.around = r.around[:len(r.around)-1]
}

// fits reports whether an instruction has the operands, results and Imm that its operation takes.
func (r *decoder) fits(in *Instr) bool {
	op, args, results := in.Op, len(in.Args), len(in.Results)
	switch op {
	case Any, Block:
		return args == 0
	case Args, Global, Local:
		return args == 0 && results == 1
	case Not, Resize, ZExt, Field:
		return args == 1 && results == 1
	case Select:
		return args == 3 && results == 1
	case Cell:
		return 1 <= args && args <= 1+len(fieldspec.Index{}) && results == 1
	case Extent, Origin:
		return args == 1 && results <= 1 && isIndex(in.Imm, len(fieldspec.Index{}))
	case Check, If:
		return args == 1
	case Loop:
		return isIndex(in.Imm, args+1)
	case For:
		return results == 0
	case Break:
		return isIndex(in.Imm, len(r.around)) && args == len(r.around[in.Imm].Results)
	case Continue:
		last := len(r.around) - 1
		return last >= 0 && r.around[last].Op == Loop && args == len(r.around[last].Params)
	case Return, Unreachable:
		return true
	}
	switch {
	case op.Accesses() && results > 0:
		return args == 2 && results == 1 && op.Loads() && in.Imm == in.Results[0].Type.size()
	case op.Accesses():
		return args == 2 && 0 < in.Imm && in.Imm <= 1<<16
	case op.OnField():
		return args == 1 && results == 0
	}
	return args == 2 && results == 1
}

func (t Type) size() int64 {
	if t == Ptr {
		return 8
	}
	return max(1, int64(t)/8)
}

func (r *decoder) define(in *Instr) *Value {
	t := r.Int()
	if t < 0 {
		return r.add(in, -t, r.Int(), r.Int())
	}
	least, most := Type(t).Range()
	return r.add(in, t, least, most)
}

func (r *decoder) add(def *Instr, t, least, most int64) *Value {
	v := &Value{Type: Type(t), Min: least, Max: most, ID: len(r.values), Def: def}
	lowest, highest := v.Type.Range()
	r.require((t == 0 || t == 1 || t == 8 || t == 16 || t == 32 || t == 64) && lowest <= least && least <= most && most <= highest)
	r.values = append(r.values, v)
	return v
}

package wire

import "github.com/kiln/kiln/internal/format/abi"

// Plan writes a launch plan.
func (w *Writer) Plan(p abi.Plan) {
	w.Int(p.FrameSize)
	w.Int(p.WorkerSize)
	w.flags(p.Prints, p.Arena, p.Stack)
	WriteList(w, p.Tasks, w.task)
}

// Plan reads a launch plan.
func (r *Reader) Plan() abi.Plan {
	p := abi.Plan{FrameSize: r.Int(), WorkerSize: r.Int()}
	r.flags(&p.Prints, &p.Arena, &p.Stack)
	p.Tasks = ReadList(r, r.task)
	return p
}

// flags writes booleans as one number. Earlier versions have a Bool there, which is the first.
func (w *Writer) flags(flags ...bool) {
	var bits int64
	for i, set := range flags {
		if set {
			bits |= 1 << i
		}
	}
	w.Int(bits)
}

func (r *Reader) flags(flags ...*bool) {
	bits := r.Int()
	for i, flag := range flags {
		*flag = bits>>i&1 != 0
	}
}

func (w *Writer) task(t abi.Task) {
	w.Int(int64(t.Rank))
	w.Int(int64(t.Lanes))
	w.Int(int64(t.Rows))
	w.Int(t.Cost)
	w.Bool(t.Uneven)
	WriteList(w, t.Reductions, func(v abi.Reduction) {
		w.combiner(v.Combiner)
		w.Int(v.Offset)
	})
	WriteList(w, t.Scatters, func(v abi.Scatter) {
		w.combiner(v.Combiner)
		w.Int(v.Span)
		w.Int(v.Updates)
	})
	WriteList(w, t.Touches, w.Int)
}

func (r *Reader) task() abi.Task {
	return abi.Task{
		Rank: int(r.Int()), Lanes: int(r.Int()), Rows: int(r.Int()), Cost: r.Int(), Uneven: r.Bool(),
		Reductions: ReadList(r, func() abi.Reduction {
			return abi.Reduction{Combiner: r.combiner(), Offset: r.Int()}
		}),
		Scatters: ReadList(r, func() abi.Scatter {
			return abi.Scatter{Combiner: r.combiner(), Span: r.Int(), Updates: r.Int()}
		}),
		Touches: ReadList(r, r.Int),
	}
}

func (w *Writer) combiner(c abi.Combiner) {
	w.Int(int64(c.Op))
	w.Int(int64(c.Bytes))
}

func (r *Reader) combiner() abi.Combiner {
	return abi.Combiner{Op: abi.Combine(r.Int()), Bytes: int(r.Int())}
}

// piecesFollow stands where a site without pieces has its number of operands.
const piecesFollow = -1

func (w *Writer) piece(p abi.Piece) {
	w.Int(int64(p.Kind))
	w.Int(int64(p.Bits))
	w.Text(p.Text)
	w.Text(p.Pkg)
	w.Text(p.Name)
}

func (r *Reader) piece() abi.Piece {
	return abi.Piece{Kind: abi.PieceKind(r.Int()), Bits: int(r.Int()), Text: r.Text(), Pkg: r.Text(), Name: r.Text()}
}

// Sites writes a kernel's sites.
func (w *Writer) Sites(sites []abi.Site) {
	WriteList(w, sites, func(s abi.Site) {
		w.Text(s.File)
		if s.Kind != abi.PlainSite {
			w.Int(extended)
			w.Int(int64(s.Kind))
		}
		w.Int(int64(s.Line))
		w.Text(s.Format)
		if s.Pieces != nil {
			w.Int(piecesFollow)
			WriteList(w, s.Pieces, w.piece)
		}
		w.Int(int64(s.Operands))
		w.Text(s.Negative)
		w.Bool(s.Unsigned[0])
		w.Bool(s.Unsigned[1])
		WriteList(w, s.Print, func(p abi.PrintItem) {
			w.Int(int64(p.Kind))
			w.Text(p.Text)
		})
	})
}

// Sites reads a kernel's sites.
func (r *Reader) Sites() []abi.Site {
	return ReadList(r, func() abi.Site {
		file, line, kind := r.Text(), r.Int(), abi.PlainSite
		if line == extended {
			kind, line = abi.SiteKind(r.Int()), r.Int()
		}
		format, operands, pieces := r.Text(), r.Int(), []abi.Piece(nil)
		if operands == piecesFollow {
			pieces, operands = ReadList(r, r.piece), r.Int()
		}
		return abi.Site{
			File: file, Line: int(line), Kind: kind, Format: format, Operands: int(operands), Pieces: pieces,
			Negative: r.Text(), Unsigned: [2]bool{r.Bool(), r.Bool()},
			Print: ReadList(r, func() abi.PrintItem {
				return abi.PrintItem{Kind: abi.PrintKind(r.Int()), Text: r.Text()}
			}),
		}
	})
}

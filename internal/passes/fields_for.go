package passes

import (
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/layout"
)

// A tile is the cells of one container of a field's last level.
const (
	// A smallestTile fills a vector. Smaller ones share theirs.
	smallestTile = 8
	// A span takes a tile's last axes until it has shortestSpan cells.
	shortestSpan = 32
	// Tiles are cut into pieces of about largestPiece cells, for the workers to share.
	largestPiece = 4096
)

// treeFor lowers a For over the active cells of a tree's field. It visits the
// blocks of the last pool on the way to them, never the tables above:
//
//	for shape -> i, j { over f; ... }  =>  for blocks, tiles { look-ups; loop { span { ... } } }
//
// On a GPU, inside another For, and where tiles are tiny, each cell is an iteration instead.
type treeFor struct {
	tree
	loop *ir.Instr
	// pooled is the last pooled step, or -1.
	pooled int
	// noted tells that activity is read from the copy that is made just before the For.
	noted bool
	// extents are a tile's, and tiles is how many lie along each axis of a block.
	extents, tiles []int
}

func (l *fieldLowerer) overTree(in *ir.Instr) {
	f := treeFor{tree: l.tree(fieldOver(in)), loop: in}
	f.pooled = layout.LastPooled(f.path)
	leaf, block := f.path[len(f.path)-1], f.d.Shape
	if f.pooled >= 0 {
		block = f.path[f.pooled].Span
	}
	for axis := range f.d.Rank {
		n := leaf.Extents[axis]
		if leaf.Pooled() {
			n = 1
		}
		f.extents, f.tiles = append(f.extents, n), append(f.tiles, block[axis]/n)
	}
	blocks := l.I64(1)
	if f.pooled >= 0 {
		blocks = f.blocks(&f.path[f.pooled])
	}
	if l.inFor {
		l.parallel([]*ir.Value{blocks}, func(skip *ir.Instr, indices []*ir.Value) {
			b := f.enterBlock(skip, indices[0])
			l.parallel([]*ir.Value{l.number(cellsIn(f.tiles) * cellsIn(f.extents))}, func(skip *ir.Instr, cell []*ir.Value) {
				f.cell(skip, b, cell[0], nil)
			})
		})
		return
	}

	spans := !l.onGPU && cellsIn(f.extents) >= smallestTile
	tile := newTile(&f, spans)
	if f.noted = tile.activates || l.onGPU; f.noted {
		f.noteActivity()
	}
	if spans {
		f.inPieces(blocks, tile)
	} else {
		l.parallel([]*ir.Value{blocks, l.number(cellsIn(f.tiles) * cellsIn(f.extents))}, func(skip *ir.Instr, indices []*ir.Value) {
			f.cell(skip, f.enterBlock(skip, indices[0]), indices[1], tile)
		})
	}
	l.tile = nil
}

// listed returns what a block's Note.Listed would be now.
func (f *treeFor) listed(block, key *ir.Value) *ir.Value {
	path := f.d.Path(f.pooled)
	s, index := &path[f.pooled], f.indexOf(path, key)
	a, count := f.walk(path, index), f.I64(1)
	if s.Kind == layout.List {
		count = f.clamp(f.Op(ir.Sub, f.lengthOf(s, a.container), f.times(index[s.Axis], s.Chunk)), 0, s.Chunk)
	}
	return f.Op(ir.Select, f.Op(ir.Eq, a.block, block), count, f.I64(0))
}

// noteActivity copies what is active. Launches that only read the tree all write the same, so they can run at once.
func (f *treeFor) noteActivity() {
	if f.pooled >= 0 {
		s := &f.path[f.pooled]
		f.eachBlock(s, func(block, key *ir.Value) {
			f.Store(f.data, f.inNote(s, block, noteListed), f.Convert(ir.Trunc, f.listed(block, key), ir.I32))
		})
	}
	for i := f.pooled + 1; i < len(f.path); i++ {
		if s := &f.path[i]; s.Kind == layout.Bitmasked {
			f.eachMaskWord(f.d.Path(i), func(container offset, word *ir.Value) {
				at := f.bytes(f.past(container, f.times(word, 4)))
				f.Store(f.data, f.with(ir.Add, at, 4*s.MaskWords()), f.Load(ir.I32, f.data, at, 0))
			})
		}
	}
}

// eachMaskWord runs body in parallel for each word of each mask of a path's last level, in dead blocks too.
func (t tree) eachMaskWord(path []layout.Step, body func(container offset, word *ir.Value)) {
	pooled, last := layout.LastPooled(path), &path[len(path)-1]
	blocks, containers := t.I64(1), last.Shape
	if pooled >= 0 {
		blocks, containers = t.blocks(&path[pooled]), path[pooled].Span
	}
	for axis, n := range last.Extents {
		containers[axis] /= n
	}
	extents := []*ir.Value{blocks, t.number(cellsIn(containers[:])), t.number(last.MaskWords())}
	t.parallel(extents, func(_ *ir.Instr, indices []*ir.Value) {
		a, index := t.atRoot(), t.digits(indices[1], containers[:])
		if pooled >= 0 {
			a.cell = t.block(&path[pooled], t.with(ir.Add, indices[0], 1))
		}
		for axis, n := range last.Extents {
			index[axis] = t.times(index[axis], n)
		}
		for i := pooled + 1; i < len(path); i++ {
			a = t.enter(a, &path[i], index)
		}
		body(a.container, indices[2])
	})
}

// visitedBlock is a block that the For visits, or the root's cell.
type visitedBlock struct {
	cell   offset
	index  []*ir.Value
	listed *ir.Value
}

// enterBlock breaks to skip unless the block after so many others is to be visited.
func (f *treeFor) enterBlock(skip *ir.Instr, before *ir.Value) visitedBlock {
	if f.pooled < 0 {
		return visitedBlock{cell: f.atRoot().cell, index: f.digits(f.I64(0), f.tiles)}
	}
	s, block := &f.path[f.pooled], f.with(ir.Add, before, 1)
	key := f.keyOf(s, block)
	b := visitedBlock{cell: f.block(s, block)}
	if f.noted {
		b.listed, key = f.link(f.inNote(s, block, noteListed)), f.Op(ir.SMax, key, f.times(key, -1))
	} else {
		b.listed = f.listed(block, key)
	}
	f.BreakUnless(f.nonZero(b.listed), skip)
	b.index = f.digits(f.with(ir.Add, f.with(ir.SMax, key, 1), -1), s.Shape[:f.d.Rank])
	return b
}

// requireBit breaks to skip unless a cell of a level beneath the pool is to be visited.
func (f *treeFor) requireBit(skip *ir.Instr, s *layout.Step, container offset, slot *ir.Value) {
	if s.Kind != layout.Bitmasked {
		return
	}
	if f.noted {
		container.fixed = f.with(ir.Add, container.fixed, 4*s.MaskWords())
	}
	f.BreakUnless(f.isSet(s, container, slot), skip)
}

// enterTile breaks to skip unless one of a block's tiles is to be visited.
// It returns the tile's index among all, and the start of its cells' peers.
func (f *treeFor) enterTile(skip *ir.Instr, b visitedBlock, number *ir.Value) (index []*ir.Value, base offset) {
	within := f.digits(number, f.tiles)
	for axis, i := range within {
		index = append(index, f.sum(f.times(b.index[axis], f.tiles[axis]), i))
		within[axis] = f.times(i, f.extents[axis])
	}
	if f.pooled >= 0 && f.path[f.pooled].Kind == layout.List {
		f.BreakUnless(f.Op(ir.SLt, f.listCell(&f.path[f.pooled], within), b.listed), skip)
	}
	a := arrival{cell: b.cell}
	for i := f.pooled + 1; i < len(f.path); i++ {
		if a = f.enter(a, &f.path[i], within); i < len(f.path)-1 {
			f.requireBit(skip, &f.path[i], a.container, a.slot)
		}
	}
	return index, a.base(f.path)
}

// isChunk reports whether a tile is a list's chunk, which may be only partly within the list.
func (f *treeFor) isChunk() bool {
	return f.pooled >= 0 && f.pooled == len(f.path)-2 && f.path[f.pooled].Kind == layout.List
}

// cell runs the body for one of a block's cells, as an iteration of its own.
func (f *treeFor) cell(skip *ir.Instr, b visitedBlock, number *ir.Value, t *tile) {
	cells := cellsIn(f.extents)
	index, base := f.enterTile(skip, b, f.with(ir.UDiv, number, cells))
	cell := f.with(ir.URem, number, cells)
	if f.isChunk() {
		f.BreakUnless(f.Op(ir.SLt, cell, b.listed), skip)
	}
	if t != nil {
		t.lookUp(index, base)
	}
	f.body(skip, index, base, f.digits(cell, f.extents), cell, t)
}

// body copies the For's body for a cell of a tile, given its indices there and its row-major number.
func (f *treeFor) body(skip *ir.Instr, index []*ir.Value, base offset, local []*ir.Value, slot *ir.Value, t *tile) {
	leaf := &f.path[len(f.path)-1]
	if leaf.Morton && !leaf.Pooled() {
		slot = f.slotOf(leaf.Level, local)
	}
	f.requireBit(skip, leaf, base, slot)
	own := make([]*ir.Value, len(local))
	for axis, i := range local {
		own[axis] = f.sum(f.times(index[axis], f.extents[axis]), i)
	}
	f.Bind(f.loop.Params, own...)
	if t != nil {
		t.local, t.slot, f.tile = local, slot, t
	}
	f.Arm(f.loop, 0)(skip)
}

// inPieces makes each iteration a piece of a tile: some steps along its first axes are
// the For's, the next are loops, and the last axes are one span, or several runs of one.
func (f *treeFor) inPieces(blocks *ir.Value, t *tile) {
	last, shared := len(f.extents)-1, 0
	for shared < last && cellsIn(f.extents[shared:]) > largestPiece {
		shared++
	}
	t.firstSpanned = last
	for t.firstSpanned > shared && t.spansMore() {
		t.firstSpanned--
	}
	length := cellsIn(f.extents[t.firstSpanned:])
	runs := (length-1)/largestPiece + 1
	pieces := append([]int{cellsIn(f.tiles)}, append(f.extents[:shared:shared], runs)...)

	f.parallel([]*ir.Value{blocks, f.number(cellsIn(pieces))}, func(skip *ir.Instr, indices []*ir.Value) {
		piece, b := f.digits(indices[1], pieces), f.enterBlock(skip, indices[0])
		index, base := f.enterTile(skip, b, piece[0])
		lo := f.times(piece[len(piece)-1], largestPiece)
		hi := f.with(ir.SMin, f.with(ir.Add, lo, largestPiece), length)
		if f.isChunk() {
			hi = f.Op(ir.SMin, hi, b.listed)
		}
		var looped []*ir.Value
		for _, n := range f.extents[shared:t.firstSpanned] {
			looped = append(looped, f.number(n))
		}
		if t.lookUp(index, base); shared == 0 && runs == 1 {
			t.prefetch()
		}
		t.specialise(index, func(index []*ir.Value) {
			f.loops(looped, nil, func(counters []*ir.Value) {
				outer, row := append(piece[1:1+shared:1+shared], counters...), f.I64(0)
				for axis, i := range outer {
					row = f.sum(f.times(row, f.extents[axis]), i)
				}
				f.Span(lo, hi, someLanes, 0, func(self *ir.Instr, cell *ir.Value) {
					local := append(outer[:len(outer):len(outer)], f.digits(cell, f.extents[t.firstSpanned:])...)
					f.body(self, index, base, local, f.sum(f.times(row, length), cell), t)
				})
			})
		})
	})
}

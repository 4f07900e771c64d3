package frontend

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// gotos are the places of the first and last goto that name a label.
type gotos struct{ first, last token.Pos }

// landing is a construct that a goto leaves to reach a label: a block before it, or the body of a loop that starts there.
type landing struct {
	label     *types.Label
	backwards bool
	leave     *ir.Instr
}

// labelsOf returns the labels of a statement that some goto names.
func (l *lowerer) labelsOf(s ast.Stmt) (labels []*types.Label) {
	for labelled, ok := s.(*ast.LabeledStmt); ok; labelled, ok = labelled.Stmt.(*ast.LabeledStmt) {
		if label, ok := l.in.Info.Defs[labelled.Label].(*types.Label); ok && l.frame.gotos[label] != (gotos{}) {
			labels = append(labels, label)
		}
	}
	return labels
}

func (l *lowerer) landingFor(label *types.Label, backwards bool) *ir.Instr {
	for _, open := range l.frame.landings {
		if open.label == label && open.backwards == backwards {
			return open.leave
		}
	}
	return nil
}

// withLandings lowers a list as a block, which the gotos to the labels leave.
func (l *lowerer) withLandings(labels []*types.Label, backwards bool, lower func()) {
	f := l.frame
	open := f.landings
	l.b.Block(l.arm(func(self *ir.Instr) {
		for _, label := range labels {
			f.landings = append(f.landings, landing{label, backwards, self})
		}
		lower()
	}))
	f.landings = open
}

// statementsWithGotos lowers a list whose statements gotos may lead to. Go lets none
// of them jump over a declaration, so the blocks before the labels hide no variable.
func (l *lowerer) statementsWithGotos(list []ast.Stmt) {
	for len(list) > 0 && !l.b.Dead() {
		again := slices.DeleteFunc(l.labelsOf(list[0]), func(label *types.Label) bool {
			return l.frame.gotos[label].last < label.Pos() || l.landingFor(label, true) != nil
		})
		if len(again) > 0 {
			l.repeat(again, list)
			return
		}
		skipped := l.skippable(list)
		if skipped == 0 {
			l.statement(list[0], "")
			list = list[1:]
			continue
		}
		l.withLandings(l.labelsOf(list[skipped]), false, func() { l.statementsWithGotos(list[:skipped]) })
		list = list[skipped:]
	}
}

// skippable returns how far gotos lead from the first statement, and from those that they jump over.
func (l *lowerer) skippable(list []ast.Stmt) (end int) {
	reach := list[0].End()
	for i := 1; i < len(list); i++ {
		l.step()
		for _, label := range l.labelsOf(list[i]) {
			if l.frame.gotos[label].first < reach && l.landingFor(label, false) == nil {
				end, reach = i, list[i].Pos()
			}
		}
	}
	return end
}

// repeat lowers a list as a loop, whose next round the gotos to the labels start.
func (l *lowerer) repeat(labels []*types.Label, list []ast.Stmt) {
	l.b.Loop(nil, func(loop *ir.Instr, _ []*ir.Value) []*ir.Value {
		l.iteration(false, func() {
			l.withLandings(labels, true, func() {
				l.statementsWithGotos(list)
				l.b.Break(loop)
			})
		})
		return nil
	})
}

func (l *lowerer) gotoStmt(s *ast.BranchStmt) {
	label := l.in.Info.Uses[s.Label].(*types.Label)
	switch leave, body := l.landingFor(label, label.Pos() < s.Pos()), l.frame.body; {
	case leave != nil:
		l.b.Break(leave)
	case label.Pos() < body.Pos() || label.Pos() >= body.End():
		l.stopRange(s)
	default:
		l.refuse("write the loop as a for statement", "this goto leads back to %s, past a label that another goto jumps to from before that", label.Name())
	}
}

package main

import (
	"math"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/vec"
)

//go:generate go tool kiln gen

const (
	beads      = 12
	linkLength = 0.05
	stiffness  = 8000
	damping    = 10
	gravity    = 9.8

	timeStep = 0.004
	steps    = 400
	moves    = 20 // how often the hand may change its speed
)

type vec2 = vec.Vec2[float64]

type bead struct{ position, velocity vec2 }

type (
	rope    = kiln.Field1[bead]
	numbers = kiln.Field1[float64]
)

// pull returns the force of the spring from one bead to another.
func pull(from, to bead) vec2 {
	along := to.position.Sub(from.position)
	direction := along.Normalize()
	return direction.Scale(stiffness*(along.Len()-linkLength) + damping*direction.Dot(to.velocity.Sub(from.velocity)))
}

// advance takes one time step. The first bead is in the hand, which moves sideways.
//
//kiln:kernel
func advance(next, now *rope, speeds *numbers, move int) {
	now.For(func(i int) {
		b := now.At(i)
		if i == 0 {
			b.velocity = vec.V2(speeds.At(move), 0)
		} else {
			force := vec.V2(0, -gravity).Add(pull(b, now.At(i-1)))
			if i+1 < now.Shape() {
				force = force.Add(pull(b, now.At(i+1)))
			}
			b.velocity = b.velocity.Add(force.Scale(timeStep))
		}
		b.position = b.position.Add(b.velocity.Scale(timeStep))
		next.Set(i, b)
	})
}

// score is low when the rope's tip is on the target, and the hand is back where it started.
//
//kiln:kernel
func score(loss *numbers, r *rope, target vec2) {
	miss, hand := r.At(r.Shape()-1).position.Sub(target), r.At(0).position.X
	loss.Set(0, miss.Dot(miss)+hand*hand/10)
}

// simulate swings a hanging rope, and shows each state to watch, if that is set.
func simulate(t kiln.Target, loss, speeds *numbers, target vec2, watch func(step int, r *rope)) error {
	now, next := kiln.NewField1[bead](beads), kiln.NewField1[bead](beads)
	for i := range beads {
		now.Set(i, bead{position: vec.V2(0, -linkLength*float64(i))})
	}
	for step := range steps {
		if err := advanceOn(t, next, now, speeds, step*moves/steps); err != nil {
			return err
		}
		if now, next = next, now; watch != nil {
			watch(step, now)
		}
	}
	return scoreOn(t, loss, now, target)
}

// steer improves the speeds by gradient descent, and reports the loss before each round.
func steer(p *kiln.Program, speeds *numbers, target vec2, rounds int, report func(round int, loss float64)) error {
	tape, loss := kiln.NewTape(p, kiln.Checkpointing()), kiln.NewField1[float64](1)
	var mean, square [moves]float64
	for round := range rounds {
		if err := simulate(tape, loss, speeds, target, nil); err != nil {
			return err
		}
		loss.Grad().Set(0, 1)
		if err := tape.Backward(); err != nil {
			return err
		}
		report(round, loss.At(0))

		// Each speed takes steps of its own size, as in the method called Adam.
		for i := range moves {
			g := speeds.Grad().At(i)
			mean[i], square[i] = 0.8*mean[i]+0.2*g, 0.95*square[i]+0.05*g*g
			speeds.Set(i, speeds.At(i)-0.03*mean[i]/(math.Sqrt(square[i])+1e-12))
		}
	}
	return nil
}

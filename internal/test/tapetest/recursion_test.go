package tapetest

import (
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/test/randkernel"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/source"
)

func branching(x *line, at int, v float64, levels int) float64 {
	if levels == 0 {
		return v * x.At(at%x.Shape())
	}
	left := branching(x, 2*at+1, num.Sin(v), levels-1)
	return left*rebound(x, 2*at+2, v*left, levels-1) + v
}

func rebound(x *line, at int, v float64, levels int) (sum float64) {
	if at%3 == 0 {
		return branching(x, at, v+1, levels)
	}
	for k := range at % 3 {
		sum += v * branching(x, at+k, sum, levels)
	}
	return sum
}

//kiln:kernel
func branchingProducts(y, x *line) {
	y.For(func(i int) { y.Set(i, branching(x, i, y.At(i), i%4)) })
}

func pairwise(s []float64) float64 {
	if len(s) == 1 {
		return s[0]
	}
	var pair [2]float64
	for k := range pair {
		pair[k] = pairwise(s[k*(len(s)/2):][:len(s)/2])
	}
	s[0] *= pair[1]
	return pair[len(s)/2%2]*s[0] + pair[0]
}

//kiln:kernel
func recursionOverLocals(y, x *line) {
	y.For(func(i int) {
		var terms [8]float64
		var sum float64
		var fill func(k int)
		fill = func(k int) {
			if k > 0 {
				fill(k - 1)
			}
			terms[k] = x.At((i+k)%x.Shape()) + sum
			sum = sum*terms[k]/2 + y.At(i)
		}
		fill(7)
		y.Set(i, pairwise(terms[:])+sum)
	})
}

// handDown gives each level a pointer to a variable of the one above, and the first one to its caller's.
func handDown(x *line, to *float64, n int) {
	own := x.At(n)
	if n > 0 {
		handDown(x, &own, n-1)
	}
	*to = *to*own + num.Cos(own)
}

//kiln:kernel
func handedDown(y, x *line) {
	first := y.At(0)
	handDown(x, &first, 5)
	y.For(func(i int) {
		v := y.At(i)
		handDown(x, &v, i%5)
		y.Set(i, v*first)
	})
}

func cycle(fine, coarse *line, n int) {
	if n == 0 {
		return
	}
	var mean float64
	kiln.For(n/2, func(i int) {
		coarse.Set(i, fine.At(2*i)*fine.At(2*i+1))
		kiln.AtomicAdd(&mean, fine.At(2*i)/float64(n))
	})
	cycle(coarse, fine, n/2)
	kiln.For(n, func(i int) { fine.Set(i, fine.At(i)+mean*num.Sin(coarse.At(i/2))) })
}

//kiln:kernel
func vCycle(y, x *line) { cycle(y, x, y.Shape()) }

func bendOnce(v, w float64) float64 { return (v*w + 0.5) / (1 + v*v) }

func bendFiveTimes(v, w float64) float64 {
	return bendOnce(bendOnce(bendOnce(bendOnce(bendOnce(v, w), v), w), v), w)
}

// bend is large, and bent calls it so often that it is compiled once.
func bend(v, w float64) float64 {
	v = bendFiveTimes(bendFiveTimes(bendFiveTimes(bendFiveTimes(bendFiveTimes(bendFiveTimes(v, w), w), w), w), w), w) + v/2
	return bendFiveTimes(bendFiveTimes(bendFiveTimes(bendFiveTimes(bendFiveTimes(bendFiveTimes(v, w), w), w), w), w), w)/4 + v/4
}

//kiln:kernel
func bent(y, x *line) {
	y.For(func(i int) {
		v, w := y.At(i), x.At(i)
		v += bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, w)))))))))))
		w *= bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, w)))))))))))
		if i%2 == 0 {
			v -= bend(w, bend(v, bend(w, bend(v, bend(w, bend(v, bend(w, bend(v, bend(w, bend(v, bend(v, w)))))))))))
		}
		y.Set(i, v*bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, bend(v, w))))))))))))
	})
}

func TestDerivativesThroughCalls(t *testing.T) {
	for _, c := range []struct {
		name    string
		launch  func(t kiln.Target, y, x *line) error
		targets []target
		options []kiln.TapeOption
	}{
		{"mutual recursion", branchingProductsOn, everywhere, nil},
		{"checkpoints", branchingProductsOn, usual, []kiln.TapeOption{kiln.Checkpointing()}},
		{"local arrays and a closure", recursionOverLocalsOn, usual, nil},
		{"pointers to each level's variables", handedDownOn, everywhere, nil},
		{"Fors at each level", vCycleOn, everywhere, nil},
		{"a shared helper", bentOn, usual, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			x, y := zeros(21), zeros(21)
			trial{numbers: numbers1(x, y), run: func(t kiln.Target) error { return c.launch(t, y, x) }}.check(t, c.targets, c.options...)
		})
	}
}

func raised(v float64, n int) float64 {
	if n == 0 {
		return 1
	}
	return v * raised(v*1, n-1)
}

//kiln:kernel
func raise(y, x *line, n int) {
	y.For(func(i int) { y.Set(i, raised(x.At(i), n)) })
}

func TestGradientsOfDeepRecursion(t *testing.T) {
	for _, on := range everywhere {
		n := 255
		if on.Target.Arch == kiln.CPU {
			n = 9999
		}
		x, y, tape := lineOf(1, -1), zeros(2), kiln.NewTape(on.Program)
		succeed(t, raiseOn(tape, y, x, n))
		backward(t, tape, y)
		wantCells(t, on.Name+": the gradient", x.Grad(), float64(n), float64(n))

		wantError(t, raiseOn(kiln.ForwardMode(on.Program), y, x, n+1), "stack overflow")
		err := raiseOn(tape, y, x, n+1) // which a CPU's own calls may manage
		if y.Grad().Fill(1); err == nil {
			err = tape.Backward()
		}
		wantError(t, err, "stack overflow", "recursion_test.go")
	}
}

func TestRandomRecursion(t *testing.T) {
	checkRandom(t, (*kernels+3)/4, randkernel.SmoothRecursive, func(p *kiln.Program, text string, seed int) error {
		launch, err := source.Compile[func(t kiln.Target, out, in *line) error](p, text)
		if err != nil {
			return err
		}
		out, in := zeros(randkernel.SmoothCells), zeros(randkernel.SmoothCells)
		return trial{numbers: numbers1(out, in), plain: p, run: func(t kiln.Target) error { return launch(t, out, in) }}.disagreement(p, optionsFor(seed)...)
	})
}

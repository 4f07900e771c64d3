package tapetest

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/test/randkernel"
	"github.com/kiln/kiln/source"
)

var (
	kernels   = flag.Int("kernels", 8, "how many random kernels to run")
	firstSeed = flag.Int("first", 1, "the seed of the first")
)

func TestRandomKernels(t *testing.T) { checkRandom(t, *kernels, randkernel.Smooth, randomDisagreement) }

func TestRandomKernelsOnTrees(t *testing.T) {
	checkRandom(t, *kernels, randkernel.SmoothTrees, disagreementOnTrees)
}

func TestRandomStencilsAndContractions(t *testing.T) {
	generate := func(seed int) (string, error) { return randkernel.SmoothGrids(seed), nil }
	checkRandom(t, (*kernels+1)/2, generate, func(p *kiln.Program, text string, seed int) error {
		launch, err := source.Compile[func(t kiln.Target, a, b, c *grid, h, w, d int) error](p, text)
		if err != nil {
			return err
		}
		for _, size := range [][3]int{{1, 1, 1}, {2, 1, 2}, {1, 2, 0}, {2, 2, 3}, {3, 0, 1}, {3, 5, 4}, {6, 4, 2}, {19, 21, 17}} {
			side := slices.Max(size[:])
			a, b, c := squareOf(side), squareOf(side), squareOf(side)
			numbers := numbers2(a, c, b)
			if seed%5 == 0 {
				b, numbers = a, numbers[:2*side*side]
			}
			run := func(t kiln.Target) error { return launch(t, a, b, c, size[0], size[1], size[2]) }
			if err := (trial{numbers: numbers, plain: p, run: run}).disagreement(p, optionsFor(seed)...); err != nil {
				return fmt.Errorf("sizes %v: %w", size, err)
			}
		}
		return nil
	})
}

func checkRandom(t *testing.T, count int, generate func(seed int) (string, error), disagreement func(p *kiln.Program, text string, seed int) error) {
	for _, on := range usual {
		if on.Target.Arch != kiln.CPU {
			continue // package source has no other
		}
		for seed := *firstSeed; seed < *firstSeed+count; seed++ {
			text, err := generate(seed)
			succeed(t, err)
			if err := disagreement(on.Program, text, seed); err != nil && strings.Contains(err.Error(), "too large once its loops") {
				t.Logf("%s, seed %d: %v", on.Name, seed, err) // a limit of package source, which depends on the target
			} else if err != nil {
				t.Errorf("%s, seed %d (rerun it with -first %[2]d -kernels 1): %v\n%s", on.Name, seed, err, text)
			}
		}
	}
}

func randomDisagreement(p *kiln.Program, text string, seed int) error {
	launch, err := source.Compile[func(t kiln.Target, a, b, c, d, e *line, n int) error](p, text)
	if err != nil {
		return err
	}
	fields := make([]*line, 5)
	for i := range fields {
		fields[i] = zeros(randkernel.SmoothCells)
	}
	numbers := numbers1(fields...)
	if seed%4 == 0 {
		fields[4], numbers = fields[0], numbers1(fields[:4]...)
	}
	once := func(t kiln.Target) error { return launch(t, fields[0], fields[1], fields[2], fields[3], fields[4], 3) }
	return trial{numbers: numbers, plain: p, run: func(t kiln.Target) error { return cmp.Or(once(t), once(t)) }}.disagreement(p, optionsFor(seed)...)
}

func optionsFor(seed int) []kiln.TapeOption {
	if seed%3 == 0 {
		return nil
	}
	return []kiln.TapeOption{kiln.Checkpointing()}
}

func disagreementOnTrees(p *kiln.Program, text string, seed int) error {
	launch, err := source.Compile[func(t kiln.Target, a, b, c, d, e *line, blocks, cells, list *kiln.Node, n int) error](p, text)
	if err != nil {
		return err
	}
	const n = randkernel.SmoothCells + 1
	root := kiln.NewTree().Root()
	blocks := []func(...int) *kiln.Node{root.Pointer, root.Hash, root.Bitmasked}[seed/2%3](n / 4)
	cells, list := blocks.Bitmasked(4), kiln.NewTree().Root().Dynamic(n)
	a, b, c, d, e := zeros(n), kiln.Place1[float64](cells), kiln.Place1[float64](cells), kiln.Place1[float64](list), zeros(n)
	if seed%2 == 0 {
		b.SetAmbient(0.7)
		c.SetAmbient(-0.6)
	}
	numbers := numbers1(b, c, d, a, e)
	if seed%4 == 0 {
		e, numbers = a, numbers[:4*n]
	}
	once := func(t kiln.Target) error { return launch(t, a, b, c, d, e, blocks, cells, list, 3) }
	return trial{
		numbers: numbers, plain: p,
		run: func(t kiln.Target) error { return cmp.Or(once(t), once(t)) },
		prepare: func() {
			blocks.Deactivate(seed % n)
			for i := seed % 3; i < n; i += 3 {
				cells.Deactivate(i)
			}
			list.Deactivate(n / 2)
		},
		held: func(i int) bool { return i < 2*n && !cells.IsActive(i%n) || i/n == 2 && i%n >= list.Len() },
	}.disagreement(p, optionsFor(seed)...)
}

func TestATextCannotExhaustMemory(t *testing.T) {
	if usual[0].Target.Arch != kiln.CPU {
		return // package source has no other
	}
	// One long iteration makes the log as deep for all the others.
	launch, err := source.Compile[func(kiln.Target, *line) error](program, `func square(x *kiln.Field1[float64]) {
		x.For(func(i int) {
			v := x.At(i)
			for range 100000 * (1 - min(i, 1)) {
				v *= v
			}
			x.Set(i, v)
		})
	}`)
	x, tape := zeros(100_000), kiln.NewTape(program)
	succeed(t, err, launch(tape, x))
	x.Grad().Fill(1)
	wantError(t, tape.Backward(), "tape is full", "268435456")
}

// Nests times kiln on loop nests from applications, each written the plain way, against tuned C,
// OpenBLAS and Halide. README.md gives the method.
//
//	go run ./bench/nests
//	go run ./bench/nests -only sph,sgemm-511 -isa avx2 -threads 1 -cputime   # on a busy machine
package main

//go:generate go tool kiln gen

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"

	"github.com/kiln/kiln/bench/internal/race"
)

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	var c contest
	only := flag.String("only", "", "the kernels to run, with commas (default all)")
	isa := flag.String("isa", "", "avx2 or avx512 (default each that this machine has)")
	rivals := flag.String("peers", "", "some of c,openblas,halide (default all)")
	flag.IntVar(&c.rounds, "rounds", 2, "the turns that each contestant gets")
	flag.IntVar(&c.threads, "threads", runtime.GOMAXPROCS(0), "the threads that each contestant gets")
	flag.BoolVar(&c.cpuTime, "cputime", false, "measure the processor's time, which other programs disturb less; needs -threads 1")
	compile := flag.Bool("compile", false, "time each kernel's first compile instead, for the best level that GODEBUG leaves on")
	as := flag.String("as", "", "for the runner: time one kernel in this process, as kiln or a peer's library, and print JSON")
	flag.StringVar(&c.dir, "dir", "", "for the runner: the folder with Go's output")
	flag.Parse()

	var errs [3]error
	var chosenLevels []level
	c.workloads, errs[0] = race.Choose(*only, workloads, func(w workload) string { return w.name })
	c.peers, errs[1] = race.Choose(*rivals, peers, func(p peer) string { return p.name })
	chosenLevels, errs[2] = race.Choose(*isa, levelsHere(), func(l level) string { return l.name })
	switch err := cmp.Or(errs[:]...); {
	case err != nil:
		return err
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; name kernels with -only", flag.Arg(0))
	case c.rounds < 1 || c.threads < 1:
		return errors.New("-rounds and -threads must be at least 1")
	case *compile:
		return timeCompiles(os.Stdout, c.workloads, c.rounds, c.clock())
	case c.cpuTime && c.threads > 1:
		return errors.New("-cputime needs -threads 1, since it would count threads that spin")
	case len(chosenLevels) == 0:
		return errors.New("the peers need x86-64 with AVX2")
	case *as != "":
		s, err := c.sampleHere(*as, c.workloads[0])
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(s)
	}

	if c.dir, err = os.MkdirTemp("", "kiln-nests-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(c.dir)) }()
	for _, l := range chosenLevels {
		err = errors.Join(err, c.run(os.Stdout, l))
	}
	return err
}

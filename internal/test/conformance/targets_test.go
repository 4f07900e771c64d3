package conformance

import (
	"flag"
	"log"
	"os"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/test/conformance/oracle"
)

// target has the Program that most tests share.
type target struct {
	oracle.Target
	program *kiln.Program
}

var targets []*target

func TestMain(m *testing.M) {
	if name := os.Getenv(printChild); name != "" {
		if err := runPrintChild(name); err != nil {
			log.Fatal(err)
		}
		return
	}
	only := flag.String("targets", "", oracle.ChoiceUsage)
	flag.Parse()
	// x86-64-v2-simd has that level's instructions, and x86-64 makes the choices of a level with such short vectors.
	usual := func(t oracle.Target) bool { return t.Standard || !t.Spare && t.Name != "x86-64-v2" }
	for _, t := range oracle.Choose(*only, usual) {
		p, err := t.Open(kiln.Config{Threads: 3, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
		if err != nil {
			log.Fatalf("%s: %v", t.Name, err)
		}
		targets = append(targets, &target{t, p})
	}
	m.Run()
}

func onEachTarget(t *testing.T, test func(*testing.T, *target)) {
	for _, tg := range targets {
		t.Run(tg.Name, func(t *testing.T) { test(t, tg) })
	}
}

// openFor opens another Program on the target, for the length of a test.
func (tg *target) openFor(t *testing.T, cfg kiln.Config) *kiln.Program {
	p, err := tg.Open(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := p.Close(); err != nil {
			t.Error(err)
		}
	})
	return p
}

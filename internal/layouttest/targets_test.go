package layouttest

import (
	"flag"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/conformance/oracle"
)

type target struct {
	oracle.Target
	program *kiln.Program
}

var targets []target

// Without -targets, the tests run on each Arch as users get it, and with SIMD forced on the lowest ISA level that has masked loads.
func TestMain(m *testing.M) {
	only := flag.String("targets", "", "run on these targets, separated by commas, or on all")
	flag.Parse()
	for _, t := range oracle.Targets() {
		usual := t.Standard || t.Name == "x86-64-v3-simd" || t.Name == "arm64-simd"
		if *only == "" && !usual || *only != "" && *only != "all" && !slices.Contains(strings.Split(*only, ","), t.Name) {
			continue
		}
		p, err := t.Open(kiln.Config{Threads: 3, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
		if err != nil {
			log.Fatalf("%s: %v", t.Name, err)
		}
		targets = append(targets, target{t, p})
	}
	if len(targets) == 0 {
		log.Fatalf("this machine has no target among %q", *only)
	}
	m.Run()
}

func onEachTarget(t *testing.T, test func(*testing.T, target)) {
	for _, tg := range targets {
		t.Run(tg.Name, func(t *testing.T) { test(t, tg) })
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

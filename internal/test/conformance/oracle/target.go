package oracle

import (
	"log"
	"os"
	"slices"
	"strings"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/run/device/cuda"
	"github.com/kiln/kiln/internal/run/engine"
	"github.com/kiln/kiln/internal/target"
)

// Target is one way to run kernels.
type Target struct {
	Name string
	Arch kiln.Arch
	// Standard marks the one target of its Arch that is most like what a user gets.
	Standard bool
	// Spare marks a level whose extension this machine has too. A suite that is short of time runs it only when asked.
	Spare bool
	// FlushesSubnormals tells that the device may take a subnormal float for zero.
	FlushesSubnormals bool

	prepare func() error
	adjust  func(*kiln.Program)
}

// Targets returns all that this machine has, starting with Arch Go. A new back end adds itself here.
func Targets() []Target {
	targets := []Target{{Name: "go", Arch: kiln.Go, Standard: true}}
	for _, level := range target.Supported() {
		for _, forced := range []bool{false, true} {
			name := string(level)
			if forced {
				name += forcedSuffix
			}
			targets = append(targets, Target{
				Name: name, Arch: kiln.CPU, Standard: level == target.Best() && !forced,
				Spare: level != target.Best() && level == target.Best().Base(),
				adjust: func(p *kiln.Program) {
					engine.FinderOf(p).Target = compilerTarget(name)
				},
			})
		}
	}
	if _, err := cuda.List(); err == nil || os.Getenv(ArchVariable) == kiln.CUDA.String() {
		targets = append(targets, Target{Name: "cuda", Arch: kiln.CUDA, Standard: true})
	}
	return onlyNamedArch(append(targets, vulkanTargets()...))
}

// ChoiceUsage describes a flag whose value is for Choose.
const ChoiceUsage = "run on these targets, separated by commas, such as go,x86-64-v3-simd; or on all. cpu is the one that users get"

// Choose returns the targets that a list names or, if it is empty, the usual ones. It ends the process if there are none.
func Choose(list string, usual func(Target) bool) []Target {
	chosen := slices.DeleteFunc(Targets(), func(t Target) bool {
		if list == "" {
			return !usual(t)
		}
		return !slices.ContainsFunc(strings.Split(list, ","), func(name string) bool {
			return name == "all" || name == t.Name || t.Standard && name == t.Arch.String()
		})
	})
	if len(chosen) == 0 {
		log.Fatalf("this machine has no target among %q", list)
	}
	return chosen
}

// Open opens a Program on the target, whatever the Arch of cfg.
func (t Target) Open(cfg kiln.Config) (*kiln.Program, error) {
	cfg.Arch = t.Arch
	if t.prepare != nil {
		if err := t.prepare(); err != nil {
			return nil, err
		}
	}
	p, err := open(cfg, t.Standard && t.Arch == kiln.CPU)
	if err == nil && t.adjust != nil {
		t.adjust(p)
	}
	return p, err
}

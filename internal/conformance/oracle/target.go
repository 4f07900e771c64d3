package oracle

import (
	"os"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/device/cuda"
	"github.com/kiln/kiln/internal/engine"
	"github.com/kiln/kiln/internal/isa"
)

// Target is one way to run kernels.
type Target struct {
	Name string
	Arch kiln.Arch
	// Standard marks the one target of its Arch that is most like what a user gets.
	Standard bool
	// FlushesSubnormals tells that the device may take a subnormal float for zero.
	FlushesSubnormals bool

	prepare func() error
	adjust  func(*kiln.Program)
}

// Targets returns all that this machine has, starting with Arch Go. A new back end adds itself here.
func Targets() []Target {
	targets := []Target{{Name: "go", Arch: kiln.Go, Standard: true}}
	for _, level := range isa.Supported() {
		for _, forced := range []bool{false, true} {
			name := string(level)
			if forced {
				name += forcedSuffix
			}
			targets = append(targets, Target{
				Name: name, Arch: kiln.CPU, Standard: level == isa.Best() && !forced,
				adjust: func(p *kiln.Program) {
					engine.Retarget(p, compilerTarget(name))
				},
			})
		}
	}
	if _, err := cuda.List(); err == nil || os.Getenv(ArchVariable) == kiln.CUDA.String() {
		targets = append(targets, Target{Name: "cuda", Arch: kiln.CUDA, Standard: true})
	}
	return onlyNamedArch(append(targets, vulkanTargets()...))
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

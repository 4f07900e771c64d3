package oracle

import (
	"os"
	"sync"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/cache/wire"
	"github.com/kiln/kiln/internal/compiler"
	"github.com/kiln/kiln/internal/device"
	"github.com/kiln/kiln/internal/device/vulkan"
	"github.com/kiln/kiln/internal/engine"
	"github.com/kiln/kiln/internal/isa"
	"github.com/kiln/kiln/internal/testtools"
)

// vulkanTargets returns none in a build without Vulkan, or in a run that is about carried code.
func vulkanTargets() []Target {
	target := Target{Name: "vulkan", Arch: kiln.Vulkan, Standard: true, FlushesSubnormals: true}
	switch named := os.Getenv(ArchVariable) == target.Name; {
	case named && IsCarried():
		return []Target{target} // on that machine's own driver, where there are no tools
	case !named && os.Getenv(codeVariable) != "" || !vulkan.Built:
		return nil
	}
	// The device is lavapipe, unless VK_DRIVER_FILES names another, and spirv-val sees every module.
	target.prepare = useLavapipe
	target.adjust = func(p *kiln.Program) {
		engine.Retarget(p, compiler.Target{ISA: ownLevel(), Verify: true})
		engine.Inspect(p, checkSPIRV)
	}
	return []Target{target}
}

// MakePortable makes a Program on Vulkan run the code that bundles hold. It comes before the first launch.
func MakePortable(p *kiln.Program) {
	engine.Retarget(p, compiler.Target{ISA: isa.PortableVulkan.Level(), Verify: true})
}

var useLavapipe = sync.OnceValue(testtools.UseLavapipe)

// ownLevel is for after a Program has opened, when there is a device.
func ownLevel() isa.Level {
	devices, _ := vulkan.List()
	return devices[0].Target.Level()
}

func checkSPIRV(code *device.Code) error {
	_, module, err := wire.DecodeGPU(code.Object)
	if err != nil {
		return err
	}
	return testtools.ValidateSPIRV(module)
}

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

// vulkanTargets returns the device's own target, and then that of bundles. The device is lavapipe, unless
// VK_DRIVER_FILES names another. There are none in a build without Vulkan, or where the suite's code is carried.
func vulkanTargets() []Target {
	if !vulkan.Built || os.Getenv(CodeVariable) != "" && os.Getenv(ForVariable) == "" {
		return nil
	}
	compileFor := func(level func() isa.Level) func(*kiln.Program) {
		return func(p *kiln.Program) {
			engine.Retarget(p, compiler.Target{ISA: level(), Verify: true})
			engine.Inspect(p, checkSPIRV)
		}
	}
	return []Target{
		{Name: "vulkan", Arch: kiln.Vulkan, Standard: true, adjust: compileFor(ownLevel)},
		{Name: "vulkan-portable", Arch: kiln.Vulkan, adjust: compileFor(isa.PortableVulkan.Level)},
	}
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

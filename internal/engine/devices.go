package engine

import (
	"sync"

	"github.com/kiln/kiln/internal/device"
	"github.com/kiln/kiln/internal/device/cpu"
	"github.com/kiln/kiln/internal/device/cpu/loader"
	"github.com/kiln/kiln/internal/symbol"
)

func openDevice(config Config) device.Device {
	d := &cpu.Device{Pool: cpu.NewPool(config.Threads)}
	if config.PerfMap {
		var warning sync.Once
		d.Mapped = func(code *loader.Code) {
			for _, f := range code.Functions() {
				if err := symbol.AddToPerfMap(f.Name, f.Address, f.Size); err != nil {
					warning.Do(func() { config.Logger.Warn("kiln: cannot write the perf map", "error", err) })
					return
				}
			}
		}
	}
	return d
}

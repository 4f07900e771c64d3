package bundler

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"sync"

	"github.com/kiln/kiln/internal"
	"github.com/kiln/kiln/internal/backend"
	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/cache"
	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/libllvm"
	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/format/footprint"
	"github.com/kiln/kiln/internal/target"
)

// job makes one code. Each has its place beforehand, so the order in which jobs end does not show.
type job struct {
	variant *variant
	code    *bundle.Code
	err     error
}

// compileAll gives the variants of the plans their metadata and codes. It stops at the first that fails.
func compileAll(plans []*plan, options Options) error {
	targets := slices.Compact(slices.Sorted(slices.Values(options.Targets)))
	if len(targets) == 0 {
		targets = slices.Sorted(slices.Values(target.CPULevels()))
	}
	var jobs []*job
	for _, p := range plans {
		for _, v := range p.variants {
			for _, label := range slices.Sorted(maps.Keys(v.layouts)) {
				for _, level := range targets {
					v.Codes = append(v.Codes, bundle.Code{Target: level, Label: label})
				}
			}
			for i := range v.Codes {
				jobs = append(jobs, &job{variant: v, code: &v.Codes[i]})
			}
		}
	}

	var (
		lock          sync.Mutex // also held by the front end, since jobs share type-checked source
		started, done int
		failed        bool
		workers       sync.WaitGroup
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			lock.Lock()
			defer lock.Unlock()
			for started < len(jobs) && !failed {
				j := jobs[started]
				started++
				if j.err = j.run(&lock, options.LLVM); j.err != nil {
					failed = true
					return
				}
				done++
				options.Progress(done, len(jobs), j.variant.Label+" for "+string(j.code.Target))
			}
		})
	}
	workers.Wait()
	for _, j := range jobs {
		if errors.Is(j.err, libllvm.ErrUnavailable) {
			return j.err
		} else if j.err != nil {
			return blame(j.variant.layouts[j.code.Label].origin, j.variant.Label, j.err)
		}
	}
	for _, p := range plans {
		p.addSketches()
		for _, v := range p.variants {
			shareEqual(v.Codes)
		}
	}
	return nil
}

// shareEqual gives a level the entry of its base, where the extensions changed nothing. The file then holds that once.
func shareEqual(codes []bundle.Code) {
	for i := 1; i < len(codes); i++ {
		base, extended := codes[i-1].Entry, codes[i].Entry
		if base.Key == extended.Key && bytes.Equal(base.Object, extended.Object) && reflect.DeepEqual(base.Plan, extended.Plan) {
			codes[i].Entry = base
		}
	}
}

// run gives up the lock while the back end works.
func (j *job) run(lock *sync.Mutex, llvm string) error {
	v := j.variant
	lowered, err := compile.Lower(v.instance, frontend.Options{Debug: v.Debug, Const: v.consts}, v.mode)
	if err != nil {
		return err
	}
	for i := range lowered.Sites {
		lowered.Sites[i].File = filepath.Base(lowered.Sites[i].File) // the folder depends on where kiln build runs
	}
	v.Metadata, v.needsSketch = new(lowered.Metadata()).Encode(), needsSketch(v.mode, &lowered.Footprint)
	lock.Unlock()
	defer lock.Lock()
	if err := j.build(lowered, llvm); err != nil {
		return fmt.Errorf("compiling %s for %s: %w", v.Label, j.code.Target, err)
	}
	return nil
}

func (j *job) build(lowered *compile.Lowered, llvm string) error {
	v, code, level := j.variant, j.code, j.code.Target
	t, _ := backend.TargetOf(level)
	request := lowered.Request(t)
	var err error
	if request.Layouts, err = byClass(&lowered.Footprint, v.layouts[code.Label].byPlace); err != nil {
		return err
	}
	layouts := bundle.LayoutTexts(request.Layouts)
	// The key is in the names of symbols. With its base's, a level that makes no difference gives the same object.
	key := cache.KeyOf(append([]string{"bundled", v.Label, string(level.Base()), string(v.Assumes.Digest[:])}, layouts...)...)
	code.Layouts, code.Formats = layouts, bundle.Formats(v.Mode, layouts, level)
	code.Entry = &cache.Entry{Description: cache.Description{
		Key: key, Kernel: v.Kernel, Arguments: lowered.Signature, Target: string(level), Compiler: internal.CompilerDigest(),
	}}
	return backend.Compiler{LLVM: llvm}.Build(request, code.Entry)
}

// byClass orders layouts as a launch does. It returns nil if all are dense.
func byClass(m *footprint.Map, byPlace map[string]*fieldspec.Description) ([]*fieldspec.Description, error) {
	if len(byPlace) == 0 {
		return nil, nil
	}
	layouts, known := make([]*fieldspec.Description, m.Classes), make([]bool, m.Classes)
	for _, place := range m.Places {
		if d, ok := byPlace[place.Name]; ok && place.Kind == footprint.Field {
			if known[place.Class] && layouts[place.Class] != d {
				return nil, fmt.Errorf("%s can meet a field of another layout", place.Name)
			}
			layouts[place.Class], known[place.Class] = d, true
		}
	}
	for _, place := range m.Places {
		if place.Kind == footprint.Field && !known[place.Class] {
			return nil, fmt.Errorf("the layout of %s is not recorded", place.Name)
		}
	}
	if !slices.ContainsFunc(layouts, func(d *fieldspec.Description) bool { return d != nil }) {
		return nil, nil
	}
	return layouts, nil
}

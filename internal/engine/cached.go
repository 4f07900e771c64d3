package engine

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/kiln/kiln/internal/backend/libllvm"
	"github.com/kiln/kiln/internal/cache"
	"github.com/kiln/kiln/internal/compilerdigest"
)

// openCache returns nil where there is to be none. A dump needs a compile, so it bypasses the cache.
func openCache(config *Config) *cache.Cache {
	if config.Cache == nil || config.Dump != nil || config.AsGo {
		return nil
	}
	settings := *config.Cache
	settings.Compiler, settings.Logger = compilerdigest.Value, config.Logger
	return cache.Open(settings)
}

// obtainCode gives the variant its code by the cheapest way that works: the
// quick key, which needs no front end; the exact key, which needs no LLVM; or a compile.
func (b *builder) obtainCode() error {
	disk := b.toolchain.cache
	quick, err := b.quickKey()
	if err != nil {
		return err
	}
	if record, ok := disk.Quick(quick); ok {
		if err := b.decodeRecord(record.Payload); err != nil {
			disk.Warn(fmt.Errorf("the record of %s: %w", b.name, err))
		} else if b.loadCached(record.Exact, "quick") {
			return nil
		}
	}

	start := time.Now()
	if !disk.Knows(b.name) { // then the exact key will miss too
		b.preloadLLVM()
	}
	if err := b.lower(); err != nil {
		return err
	}
	exact := b.exactKey()
	if !b.loadCached(exact, "exact") {
		if err := b.compileOnce(exact, time.Since(start)); err != nil {
			return err
		}
	}
	disk.PutQuick(quick, cache.Record{Exact: exact, Payload: b.encodeRecord()})
	return nil
}

// loadCached reports whether it gave the variant the code of an entry. The entry was found by the named key.
func (b *builder) loadCached(exact cache.Key, foundBy string) bool {
	entry, ok := b.toolchain.cache.Get(exact)
	if !ok || b.canAddIR(entry) {
		return false
	}
	if err := b.load(entry); err != nil {
		b.toolchain.cache.Warn(fmt.Errorf("entry %s of %s: %w", exact, b.name, err))
		return false
	}
	b.count(Stats{Loaded: 1})
	b.config.Logger.Debug("kiln: cache hit", "kernel", b.name, "key", exact.String(), "by", foundBy)
	return true
}

// canAddIR reports whether KeepIR asks for more than the entry has, and a compile could store it.
func (b *builder) canAddIR(entry *cache.Entry) bool {
	if !b.config.KeepIR || entry.IR != "" || b.config.Cache.ReadOnly {
		return false
	}
	_, err := libllvm.Open(b.config.LLVM)
	return err == nil
}

// compileOnce compiles and stores an entry, unless another process gets there first.
func (b *builder) compileOnce(exact cache.Key, frontEndTime time.Duration) error {
	disk := b.toolchain.cache
	// No launch's context applies, since other launches may be waiting for this variant.
	defer disk.Lock(context.Background(), exact)()
	if b.loadCached(exact, "exact") {
		return nil
	}

	entry := &cache.Entry{Description: b.describe(exact)}
	entry.Why = b.explainMiss(&entry.Description)
	b.config.Logger.Debug("kiln: cache miss", "kernel", b.name, "key", exact.String(), "why", strings.Join(entry.Why, "; "))

	start := time.Now()
	if err := b.compile(entry); err != nil {
		return err
	}
	if err := b.load(entry); err != nil {
		return fmt.Errorf("loading its code: %w", err)
	}
	b.count(Stats{Compiled: 1, CompileTime: frontEndTime + time.Since(start)})
	disk.Put(entry)
	return nil
}

func (b *builder) explainMiss(d *cache.Description) []string {
	if b.config.KeepIR {
		if old, ok := b.toolchain.cache.Get(d.Key); ok && old.IR == "" {
			return []string{"KeepIR is set, and the entry has no IR"}
		}
	}
	return b.toolchain.cache.Explain(d)
}

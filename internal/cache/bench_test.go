package cache

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
)

// BenchmarkScale compares a cache of 100,000 entries with one of 10. Each operation opens the cache
// anew, as a process would. Both are at their limit, so stores pay for cleaning; run at least
// 100,000 of them (-benchtime 100000x) to average over several cleanings of the larger.
func BenchmarkScale(b *testing.B) {
	const objectSize = 3000
	for _, entries := range []int{10, 100_000} {
		b.Run(fmt.Sprint("entries=", entries), func(b *testing.B) {
			filler := open(b, Config{Policy: Never})
			for i := range entries {
				filler.Put(numbered(i, objectSize))
				filler.PutQuick(numberedKey(i), Record{Exact: numberedKey(i)})
			}
			full, err := filler.Trim(nil)
			must(b, err)
			cfg := filler.cfg
			cfg.Policy, cfg.MaxBytes = LRU, full.BytesLeft

			b.Run("open", func(b *testing.B) {
				for b.Loop() {
					if _, ok := Open(cfg).Quick(Key{}); ok {
						b.Fatal("hit")
					}
				}
			})
			hitAmong := func(keys int) func(*testing.B) {
				return func(b *testing.B) {
					for b.Loop() {
						c := Open(cfg)
						r, _ := c.Quick(numberedKey(rand.IntN(keys) * (entries / keys)))
						if _, ok := c.Get(r.Exact); !ok {
							b.Fatal("missed")
						}
					}
				}
			}
			b.Run("hit", hitAmong(10))
			// This one also measures how little of a large cache the processor's caches hold.
			b.Run("hit-any", hitAmong(entries))
			next := entries
			store := func(cfg Config) Key {
				c, e := Open(cfg), numbered(next, objectSize)
				unlock := c.Lock(b.Context(), e.Key)
				c.Put(e)
				unlock()
				c.PutQuick(e.Key, Record{Exact: e.Key})
				next++
				return e.Key
			}
			// A small cache at its limit cleans very often, which would flatter the large one.
			b.Run("store-without-cleaning", func(b *testing.B) {
				for b.Loop() {
					key := store(filler.cfg)
					b.StopTimer()
					must(b, os.Remove(filler.path(KindEntry, key)))
					must(b, os.Remove(filler.path(KindQuick, key)))
					b.StartTimer()
				}
			})
			b.Run("store", func(b *testing.B) {
				for b.Loop() {
					store(cfg)
				}
			})
			filler.wantWarning(b, "")
		})
	}
}

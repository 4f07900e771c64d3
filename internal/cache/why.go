package cache

import (
	"fmt"
	"maps"
	"os"
	"slices"
)

func lastKey(kernel string) Key { return KeyOf(kernel) }

// Explain says why the entry that d describes has to be compiled: each
// way in which it differs from its kernel's last entry. It gives at least one reason.
func (c *Cache) Explain(d *Description) []string {
	if c == nil {
		return []string{"the cache is off"}
	}
	key := lastKey(d.Kernel)
	if data, path, ok := c.read(KindLast, key); ok {
		if last, err := decodeLast(data, key); c.sound(path, err) {
			now := *d
			now.Compiler = c.cfg.Compiler
			return differences(last, &now)
		}
	}
	return []string{"the cache knows of no earlier entry for this kernel"}
}

func differences(last, now *Description) []string {
	if last.Key == now.Key {
		return []string{"nothing changed, but the last entry was removed or could not be used"}
	}
	var why []string
	compare := func(name, before, after string) {
		if before != after {
			why = append(why, fmt.Sprintf("%s changed from %s to %s", name, before, after))
		}
	}
	compare("compiler", last.Compiler, now.Compiler)
	compare("target", last.Target, now.Target)
	compare("arguments", last.Arguments, now.Arguments)
	for _, name := range slices.Sorted(maps.Keys(now.Parts)) {
		if before, ok := last.Parts[name]; ok {
			compare(name, before, now.Parts[name])
		} else {
			why = append(why, name+" is new")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(last.Parts)) {
		if _, ok := now.Parts[name]; !ok {
			why = append(why, name+" is no longer used")
		}
	}
	if why == nil {
		return []string{"the generated code changed, though none of its named parts did"}
	}
	return why
}

// Knows reports whether a kernel seems to have been stored before. It is a cheap hint, which reads nothing.
func (c *Cache) Knows(kernel string) bool {
	if c == nil || c.noDir != nil {
		return false
	}
	_, err := os.Lstat(c.path(KindLast, lastKey(kernel)))
	return err == nil
}

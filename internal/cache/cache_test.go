package cache

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestRoundTrip(t *testing.T) {
	c := open(t, Config{Compiler: "a"})
	want := numbered(1, 100)
	want.IR, want.Bitcode = "define void @f()", []byte("BC")
	if _, ok := c.Get(want.Key); ok {
		t.Fatal("hit in an empty cache")
	}
	if _, err := os.Stat(c.Dir()); err == nil {
		t.Error("reading created the folder")
	}
	c.Put(want)
	c.PutQuick(Key{1}, Record{want.Key, []byte("sites")})
	c.wantWarning(t, "")

	c = c.again(t)
	counts := countOperations(t)
	if r, ok := c.Quick(Key{1}); !ok || r.Exact != want.Key || string(r.Payload) != "sites" {
		t.Errorf("Quick = %v, %v", r, ok)
	}
	if got, ok := c.Get(want.Key); !ok || !reflect.DeepEqual(got, want) {
		t.Errorf("Get = %+v, want %+v", got, want)
	}
	if want := map[string]int{"stat": 2, "read": 2, "touch": 2}; !maps.Equal(counts, want) {
		t.Errorf("a hit took %v, want %v", counts, want)
	}
}

func TestKeysKeepValuesApart(t *testing.T) {
	keys := map[Key]bool{KeyOf(): true, KeyOf(""): true, KeyOf("", ""): true, KeyOf("ab"): true, KeyOf("a", "b"): true, KeyOf("ab", ""): true}
	if len(keys) != 6 {
		t.Errorf("six lists have %d keys", len(keys))
	}
}

func TestNilCacheIsOff(t *testing.T) {
	var c *Cache
	e := numbered(1, 1)
	c.Lock(t.Context(), e.Key)()
	c.Put(e)
	c.PutQuick(e.Key, Record{})
	_, entry := c.Get(e.Key)
	_, quick := c.Quick(e.Key)
	if why := c.Explain(&e.Description); entry || quick || why[0] != "the cache is off" {
		t.Errorf("got %v, %v, %q", entry, quick, why)
	}
}

func TestReadOnlyModeChangesNothing(t *testing.T) {
	c := open(t, Config{})
	c.Put(numbered(0, 10))
	c = open(t, Config{Dir: c.Dir(), ReadOnly: true})
	counts := countOperations(t)
	if _, ok := c.Get(numberedKey(0)); !ok {
		t.Error("missed")
	}
	c.Lock(t.Context(), numberedKey(1))()
	c.Put(numbered(1, 10))
	c.PutQuick(Key{}, Record{})
	if want := map[string]int{"stat": 2, "read": 1}; !maps.Equal(counts, want) {
		t.Errorf("took %v, want %v", counts, want)
	}
	c.wantWarning(t, "")
}

func TestDamageIsAMissAndHeals(t *testing.T) {
	rewrite := func(change func([]byte) []byte) func(string) error {
		return func(path string) error { return os.WriteFile(path, change(contents(t, path)), 0o600) }
	}
	replace := func(create func(string) error) func(string) error {
		return func(path string) error {
			must(t, os.Remove(path))
			return create(path)
		}
	}
	for warning, damage := range map[string]func(string) error{
		"cut off after 0 bytes":  rewrite(func([]byte) []byte { return nil }),
		"has 200 bytes":          rewrite(func(d []byte) []byte { return d[:200] }),
		"and should have":        rewrite(func(d []byte) []byte { return append(d, 0) }),
		"does not start as":      rewrite(func(d []byte) []byte { return make([]byte, len(d)) }),
		"checksum is wrong":      rewrite(func(d []byte) []byte { d[300]++; return d }),
		"belongs under the name": rewrite(func([]byte) []byte { return numbered(2, 500).Encode() }),
		"too large":              func(path string) error { return os.Truncate(path, maxFileSize+1) },
		"not a regular file":     replace(func(path string) error { return os.Mkdir(path, 0o700) }),
	} {
		t.Run(warning, func(t *testing.T) {
			c := open(t, Config{})
			e := numbered(1, 500)
			c.Put(e)
			must(t, damage(c.path(KindEntry, e.Key)))
			for range 2 {
				if _, ok := c.Get(e.Key); ok {
					t.Error("hit")
				}
			}
			c.Put(e)
			if _, ok := c.Get(e.Key); !ok {
				t.Error("not healed")
			}
			c.wantWarning(t, warning)
		})
	}
}

func TestOtherVersionsAreAQuietMiss(t *testing.T) {
	old := open(t, Config{Compiler: "old"})
	old.Put(numbered(0, 10))
	old.PutQuick(Key{1}, Record{Exact: numberedKey(0)})
	future := seal(header{kind: KindEntry, format: Format + 1, key: numberedKey(1), compiler: compilerDigest("new")}, []byte("unknown"))
	must(t, os.WriteFile(old.path(KindEntry, numberedKey(1)), future, 0o600))

	c := open(t, Config{Dir: old.Dir(), Compiler: "new"})
	_, compiler := c.Get(numberedKey(0))
	_, format := c.Get(numberedKey(1))
	_, quick := c.Quick(Key{1})
	if compiler || format || quick {
		t.Errorf("hits: %v, %v, %v", compiler, format, quick)
	}
	c.wantWarning(t, "")
	files, err := c.Files(nil)
	must(t, err)
	for _, f := range files {
		if got, err := c.Inspect(f); err != nil || got.Current {
			t.Errorf("%s: %+v, %v", f.Path, got, err)
		}
	}
	if done, err := c.Clean(nil); err != nil || done.Files != 4 || len(files) != 4 {
		t.Errorf("listed %d files and cleaned %+v, %v; want 4", len(files), done, err)
	}
}

// testdata/format1 is frozen: every later kiln must be able to list, check and clean it.
func TestFormat1Sample(t *testing.T) {
	c := open(t, Config{Compiler: "sample"})
	must(t, os.CopyFS(c.Dir(), os.DirFS("testdata/format1")))
	files, err := c.Files(nil)
	must(t, err)
	for _, f := range files {
		got, err := c.Inspect(f)
		if err != nil || got.Format != 1 || got.Created.IsZero() {
			t.Fatalf("%s: %+v, %v", f.Path, got, err)
		}
		if Format == 1 && f.Kind == KindEntry {
			want := numbered(1, 4)
			want.Compiler, want.Created, want.Why = "sample", got.Created, []string{"the cache knows of no earlier entry for this kernel"}
			if !reflect.DeepEqual(got.Entry, want) || !slices.Equal(want.Encode(), contents(t, f.Path)) {
				t.Errorf("the encoding changed, but Format did not: read %+v", got.Entry)
			}
		}
	}
	if done, err := c.Clean(nil); err != nil || done.Files != 3 {
		t.Errorf("cleaned %+v, %v; want 3 files", done, err)
	}
}

func TestNoHome(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, "")
	}
	c := open(t, Config{})
	c.Cache = Open(Config{Logger: c.cfg.Logger})
	t.Chdir(t.TempDir())
	c.Put(numbered(0, 1))
	if _, ok := c.Get(numberedKey(0)); ok {
		t.Error("hit")
	}
	if _, err := c.Clean(nil); err == nil {
		t.Error("cleaned a cache with no folder")
	}
	if left, _ := filepath.Glob("*"); left != nil {
		t.Errorf("wrote %v", left)
	}
	c.wantWarning(t, "set KILN_CACHE_DIR")
}

func TestFolderRemovedWhileOpen(t *testing.T) {
	c := open(t, Config{})
	c.Put(numbered(0, 1))
	must(t, os.RemoveAll(c.Dir()))
	c.Lock(t.Context(), numberedKey(1))()
	must(t, os.RemoveAll(c.Dir()))
	c.Put(numbered(1, 1))
	c.wantHeld(t, 1)
	c.wantWarning(t, "")
}

func TestExplain(t *testing.T) {
	c := open(t, Config{Compiler: "a"})
	c.Put(numbered(0, 1))
	if !c.Knows("main.f") || c.Knows("main.g") {
		t.Error("it should know main.f and no other")
	}
	for want, change := range map[string]func(*Description){
		"the cache knows of no earlier entry for this kernel":                  func(d *Description) { d.Kernel = "main.g" },
		"nothing changed, but the last entry was removed or could not be used": func(d *Description) { d.Key = numberedKey(0) },
		"the generated code changed, though none of its named parts did":       func(*Description) {},
		"target changed from x86-64-v3 to x86-64":                              func(d *Description) { d.Target = "x86-64" },
		"arguments changed from func(x []float32) to func()":                   func(d *Description) { d.Arguments = "func()" },
		"func main.f changed from 0 to 9; func main.g is new; option fastmath is no longer used": func(d *Description) {
			d.Parts = map[string]string{"func main.g": "1", "func main.f": "9"}
		},
	} {
		d := numbered(0, 1).Description
		d.Key = Key{1}
		change(&d)
		if got := strings.Join(c.Explain(&d), "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	e := numbered(0, 1)
	e.Key = Key{1}
	open(t, Config{Dir: c.Dir(), Compiler: "b"}).Put(e)
	if !slices.Equal(e.Why, []string{"compiler changed from a to b"}) {
		t.Errorf("got %q", e.Why)
	}
}

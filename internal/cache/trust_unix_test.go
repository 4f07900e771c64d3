//go:build unix

package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestFilesArePrivate(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	c := open(t, Config{})
	defer c.Lock(t.Context(), Key{})()
	c.Put(numbered(0, 1))
	must(t, filepath.WalkDir(c.Dir(), func(path string, d fs.DirEntry, _ error) error {
		info, err := d.Info()
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestWhatOthersCanWriteIsNotLoaded(t *testing.T) {
	entry := "cpu/" + numberedKey(0).String()
	for _, name := range []string{".", "cpu", entry} {
		for _, mode := range []fs.FileMode{0o720, 0o702, 0o777 | fs.ModeSticky} {
			c := open(t, Config{})
			c.Put(numbered(0, 1))
			must(t, os.Chmod(filepath.Dir(c.Dir()), 0o755))
			must(t, os.Chmod(filepath.Join(c.Dir(), name), mode))
			c = c.again(t)
			if _, ok := c.Get(numberedKey(0)); ok {
				t.Errorf("hit with %s in mode %v", name, mode)
			}
			c.Put(numbered(0, 1))
			c.Put(numbered(1, 1))
			if _, healed := c.Get(numberedKey(0)); healed != (name == entry) || len(c.holds(2)) == 2 != healed {
				t.Errorf("with %s in mode %v: hit %v, holds %v", name, mode, healed, c.holds(2))
			}
			c.wantWarning(t, "other users can write it")
		}
	}
}

// A folder from t.TempDir under umask 002 is like this.
func TestOpenFolderInAPrivateOne(t *testing.T) {
	parent, private := t.TempDir(), t.TempDir()
	dir, link := filepath.Join(parent, "cache"), filepath.Join(private, "link")
	must(t, os.Mkdir(dir, 0o700))
	must(t, os.Chmod(dir, 0o775))
	must(t, os.Chmod(private, 0o700))
	must(t, os.Symlink(dir, link))
	for mode, warning := range map[fs.FileMode]string{0o700: "", 0o710: "chmod go-w", 0o701: "chmod go-w"} {
		must(t, os.Chmod(parent, mode))
		for _, path := range []string{dir, link} {
			c := open(t, Config{Dir: path})
			c.Put(numbered(0, 1))
			if _, hit := c.Get(numberedKey(0)); hit != (warning == "") {
				t.Errorf("%s, in a folder of mode %v: hit %v", path, mode, hit)
			}
			c.wantWarning(t, warning)
		}
	}
}

func TestNobodyIsToldToChmodASharedFolder(t *testing.T) {
	c := open(t, Config{})
	must(t, os.Mkdir(c.Dir(), 0o700))
	must(t, os.Chmod(filepath.Dir(c.Dir()), 0o755))
	must(t, os.Chmod(c.Dir(), 0o777|fs.ModeSticky))
	c.Put(numbered(0, 1))
	c.wantWarning(t, "name a new folder inside it")
}

func TestOwners(t *testing.T) {
	self := uint32(os.Geteuid())
	for _, uid := range []uint32{0, self, self + 1} {
		if err := checkStat("f", &syscall.Stat_t{Uid: uid, Mode: 0o600}); (err == nil) != (uid != self+1) {
			t.Errorf("owner %d: %v", uid, err)
		}
	}
}

func TestPipesAndLinksAreMisses(t *testing.T) {
	elsewhere := filepath.Join(t.TempDir(), "entry")
	must(t, os.WriteFile(elsewhere, numbered(1, 1).Encode(), 0o600))
	for _, create := range []func(string) error{
		func(path string) error { return unix.Mkfifo(path, 0o600) },
		func(path string) error { return os.Symlink(elsewhere, path) },
	} {
		c := open(t, Config{})
		c.Put(numbered(0, 1))
		must(t, create(c.path(KindEntry, numberedKey(1))))
		must(t, os.Remove(c.usagePath()))
		must(t, create(c.usagePath()))
		if _, ok := c.Get(numberedKey(1)); ok {
			t.Error("hit")
		}
		c.Put(numbered(1, 9))
		if _, ok := c.Get(numberedKey(1)); !ok {
			t.Error("not healed")
		}
		c.wantWarning(t, numberedKey(1).String())
	}
	if e, err := DecodeEntry(contents(t, elsewhere), numberedKey(1)); err != nil || len(e.Object) != 1 {
		t.Errorf("wrote through a link: %v", err)
	}
}

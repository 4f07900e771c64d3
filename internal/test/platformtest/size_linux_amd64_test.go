package platformtest

import (
	"testing"

	"github.com/kiln/kiln/internal/target"
)

// mostGrowth leaves room for some 50 kB of new code. The linker's -dumpdep tells what has pulled more in.
const mostGrowth = 3_900_000

func TestWhatALibraryWithSlicesAddsToItsImporter(t *testing.T) {
	m := newModule(t)
	m.run("", "go", "tool", "kiln", "build", "-target", string(target.Best()), "./size/squares")
	size := func(program string) int {
		m.run("CGO_ENABLED=0", "go", "build", "-o", "a", "./size/"+program)
		if out := m.run(alone, "./a"); out != "[0 1 4]\n" {
			t.Errorf("%s prints %q", program, out)
		}
		return len(m.read(m.dir + "/a"))
	}
	growth := size("with") - size("without") - len(m.read(m.dir+"/size/squares/kiln.bundle"))
	if t.Log("it adds", growth, "bytes"); growth > mostGrowth {
		t.Errorf("the library adds %d bytes beside its bundle, and may add %d", growth, mostGrowth)
	}
}

package libllvm

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/sys"
	"github.com/kiln/kiln/internal/sys/clib"
	"github.com/kiln/kiln/internal/target"
	"github.com/kiln/kiln/internal/test/testtools"
)

// TestEveryVersion repeats the TestLibrary tests with each version that kiln is tested on.
func TestEveryVersion(t *testing.T) {
	tools, err := testtools.Folder()
	if err != nil {
		t.Fatal(err)
	}
	found := inDirectories("linux", append(directories("linux"), filepath.Join(tools, "lib")))
	for _, major := range []int{oldest, 19, newest} {
		t.Run(fmt.Sprint(major), func(t *testing.T) {
			i := slices.IndexFunc(found, func(c candidate) bool { return c.major == major })
			if i < 0 {
				t.Fatalf("libLLVM %d is not installed", major)
			}
			cmd := exec.Command(os.Args[0], "-test.run=^TestLibrary", "-test.v")
			cmd.Env = append(os.Environ(), sys.LLVMVariable+"="+found[i].path)
			out, err := cmd.CombinedOutput()
			if err != nil || !bytes.Contains(out, fmt.Appendf(nil, "version %d", major)) {
				t.Fatalf("%v\n%s", err, out)
			}
		})
	}
}

func TestLibraryFreesItsMemory(t *testing.T) {
	// The table makes a forgotten buffer or module cost at least 64 KiB.
	text := squares + fmt.Sprintf("\n@large = constant [65536 x i8] c%q", strings.Repeat("x", 1<<16))
	libc, err := clib.OpenLazily("libc.so.6")
	if err != nil {
		t.Fatal(err)
	}
	type mallinfo struct{ Arena, Ordblks, Smblks, Hblks, Hblkhd, Usmblks, Fsmblks, Uordblks, Fordblks, Keepcost uint64 }
	var mallinfo2 func() mallinfo
	address, err := libc.Symbol("mallinfo2")
	if err != nil {
		t.Fatal(err)
	}
	clib.Bind(&mallinfo2, address)
	allocatedAfter := func(compiles int) int64 {
		for range compiles {
			compile(t, text, target.V3, true)
		}
		info := mallinfo2()
		return int64(info.Uordblks + info.Hblkhd)
	}
	const compiles = 50
	before := allocatedAfter(10)
	if grown := allocatedAfter(compiles) - before; grown > compiles*16<<10 {
		t.Errorf("the C heap grew by %d bytes in %d compiles", grown, compiles)
	}
}

package randkernel_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/test/randkernel"
	"github.com/kiln/kiln/internal/test/randkernel/driver"
	"github.com/kiln/kiln/internal/test/testtools"
)

const module = "github.com/kiln/kiln"

// batch is a module that holds the kernels of some seeds, in order.
type batch struct {
	source family
	dir    string
	seeds  []int
}

func (b batch) write(t *testing.T) {
	root, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	// The checkout's own requirements are all that is needed, so nothing is downloaded.
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			t.Fatal(err)
		}
		b.writeFile(t, name, text)
	}
	// This path lets the module import kiln's internal packages.
	b.mustRun(t, "go", "mod", "edit", "-module", module+"/internal/test/randkernel/batch",
		"-require", module+"@v0.0.0", "-replace", module+"="+root)
	b.writeFile(t, "main.go", []byte(randkernel.Prelude))
	for _, seed := range b.seeds {
		b.writeFile(t, driver.FileName(seed), b.source.generate(t, seed))
	}
}

// family makes the kernel of a seed.
type family func(seed int) ([]byte, error)

func (f family) generate(t *testing.T, seed int) []byte {
	source, err := f(seed)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func (b batch) writeFile(t *testing.T, name string, text []byte) {
	if err := os.WriteFile(filepath.Join(b.dir, name), text, 0o666); err != nil {
		t.Fatal(err)
	}
}

func (b batch) command(t *testing.T, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = b.dir
	tools, err := testtools.Folder()
	if err != nil {
		t.Fatal(err)
	}
	// Go fuses nothing at v1, which is the rounding that kiln promises.
	cmd.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off", "GOAMD64=v1", "KILN_TOOLS="+tools)
	return cmd
}

func (b batch) mustRun(t *testing.T, name string, args ...string) {
	if output, err := b.command(t, name, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %s: %v\n%s\nThe number in a file's name is its seed; see it with -seed.", name, strings.Join(args, " "), err, output)
	}
}

// run builds the batch and reports on each of its kernels. After a crash it goes on with the next.
func (b batch) run(t *testing.T, flags ...string) (reports []driver.Report) {
	b.write(t)
	b.mustRun(t, "go", "generate")
	b.mustRun(t, "go", "build", "-gcflags=-dwarf=false -d=fmahash=qn", "-ldflags=-s", "-o", "batch.exe")
	for len(reports) < len(b.seeds) {
		var stderr bytes.Buffer
		cmd := b.command(t, filepath.Join(b.dir, "batch.exe"), append(flags, fmt.Sprint("-from=", b.seeds[len(reports)]))...)
		cmd.Stderr = &stderr
		output, err := cmd.Output()
		for line := range bytes.Lines(output) {
			var report driver.Report
			if err := json.Unmarshal(line, &report); err != nil || report.Seed != b.seeds[len(reports)] {
				t.Fatalf("got %q, want a report on seed %d", line, b.seeds[len(reports)])
			}
			reports = append(reports, report)
		}
		if err != nil || len(reports) < len(b.seeds) {
			reports = append(reports, driver.Report{Seed: b.seeds[min(len(reports), len(b.seeds)-1)], Failure: fmt.Sprintf("the process ended with %v:\n%.3000s", err, &stderr)})
		}
	}
	return reports
}

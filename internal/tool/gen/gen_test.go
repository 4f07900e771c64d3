package gen

import (
	"flag"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the samples' generated files")

func TestSamplesAreCurrent(t *testing.T) {
	if err := Run([]string{"./samples/..."}, Options{Check: !*update}); err != nil {
		t.Errorf("%v\nIf the change is meant, run go test -update.", err)
	}
}

func TestGenerateDirectives(t *testing.T) {
	for line, want := range map[string]string{
		"go tool kiln gen":                        "own",
		"go tool kiln gen -all":                   "all",
		"kiln gen --all .":                        "all",
		"kiln gen -all=true":                      "all",
		"kiln gen -all=false":                     "own",
		"kiln gen -all ./other":                   "none",
		"go run ./cmd/tool gen":                   "none",
		"stringer -type=gen":                      "none",
		"go run a/cmd/kiln@v1.2.0 gen -all ./...": "all",
	} {
		var d directory
		d.readDirective(strings.Fields("//go:generate " + line))
		got := map[[2]bool]string{{false, false}: "none", {true, false}: "own", {true, true}: "all"}[[2]bool{d.hasDirective, d.directiveAll}]
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

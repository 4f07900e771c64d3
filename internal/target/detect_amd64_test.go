package target

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestSupportedIsAPrefixOfTheLevels(t *testing.T) {
	got := Supported()
	t.Logf("best=%s;", Best())
	if len(got) == 0 || !slices.Equal(got, []Level{V1, V2, V3, V4, V4ICL}[:len(got)]) || Best() != got[len(got)-1] {
		t.Errorf("Supported() = %v, Best() = %v", got, Best())
	}
}

func TestAMissingFeatureLowersTheLevel(t *testing.T) {
	for feature, highest := range map[string]Level{"avx512vnni": V4, "avx512bitalg": V4, "avx512f": V3, "avx512vl": V3, "fma": V2, "movbe": V2, "popcnt": V1} {
		cmd := exec.Command(os.Args[0], "-test.run=^TestSupportedIs", "-test.v")
		cmd.Env = append(os.Environ(), "GODEBUG="+os.Getenv("GODEBUG")+",cpu."+feature+"=off")
		out, err := cmd.CombinedOutput()
		// The levels' names sort in their order.
		if want := fmt.Sprintf("best=%s;", min(highest, Best())); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("without %s, want %s: %v\n%s", feature, want, err, out)
		}
	}
}

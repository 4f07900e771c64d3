package goroottest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"go/build"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	pattern  = flag.String("programs", "", "run all programs whose paths match this regular expression, and not a sample")
	showText = flag.Bool("text", false, "show the kernel that is made of each program which fails")
)

const (
	sampleSize = 100
	// childLog names the variable that makes the test binary run the programs in its arguments. It is the file of its standard error.
	childLog = "KILN_GOROOT_LOG"
	// A program may be built to strain a compiler, so the child has limits.
	mostBytes, mostTime = 4 << 30, 2 * time.Minute
)

func TestMain(m *testing.M) {
	flag.Parse()
	if os.Getenv(childLog) == "" {
		m.Run()
	} else if err := runChild(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func runChild(paths []string) error {
	printed, err := os.Open(os.Getenv(childLog))
	if err = cmp.Or(err, syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: mostBytes, Max: mostBytes})); err != nil {
		return err
	}
	for _, path := range paths {
		watchdog := time.AfterFunc(mostTime, func() { log.Fatal("out of time") })
		if err := json.NewEncoder(os.Stdout).Encode(run(path, printed)); err != nil {
			return err
		}
		watchdog.Stop()
	}
	return nil
}

// runAll uses one child process for all programs, and another after each that ends it.
func runAll(t *testing.T, paths []string) (outcomes []outcome) {
	for len(outcomes) < len(paths) {
		stderr, err := os.CreateTemp(t.TempDir(), "stderr")
		if err != nil {
			t.Fatal(err)
		}
		child := exec.CommandContext(t.Context(), os.Args[0], append([]string{fmt.Sprint("-text=", *showText)}, paths[len(outcomes):]...)...)
		child.Env, child.Stderr = append(os.Environ(), childLog+"="+stderr.Name()), stderr
		reports, ended := child.Output()
		for line := range bytes.Lines(reports) {
			var o outcome
			if err := json.Unmarshal(line, &o); err != nil {
				t.Fatal(err)
			}
			outcomes = append(outcomes, o)
		}
		printed, err := os.ReadFile(stderr.Name())
		if err = cmp.Or(err, stderr.Close()); err != nil {
			t.Fatal(err)
		}
		if *showText {
			t.Logf("%s", printed)
		}
		if ended != nil {
			outcomes = append(outcomes, outcome{crashes, fmt.Sprintf("%v: %s", ended, printed[max(0, len(printed)-2000):])})
		}
	}
	return outcomes
}

// programs lists those that are to be run as they are, on this platform.
func programs(t *testing.T) (root string, paths []string) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	root = filepath.Join(strings.TrimSpace(string(goroot)), "test")
	isRun := regexp.MustCompile(`\A(//go:build .*\n|\n)*// run\n`)
	for _, dir := range []string{".", "ken", "fixedbugs", "typeparam", "abi"} {
		files, err := filepath.Glob(filepath.Join(root, dir, "*.go"))
		if len(files) == 0 {
			t.Fatalf("%s has no programs (%v); install Go from its own archive, as a toolchain that the go command downloads lacks them", root, err)
		}
		for _, path := range files {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if suits, _ := build.Default.MatchFile(filepath.Split(path)); suits && isRun.Match(text) {
				paths = append(paths, path)
			}
		}
	}
	return root, paths
}

func TestGoroot(t *testing.T) {
	root, paths := programs(t)
	if *pattern == "" {
		rand.New(rand.NewPCG(1, 1)).Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
		paths = paths[:sampleSize]
	}
	chosen := regexp.MustCompile(*pattern)
	paths = slices.DeleteFunc(paths, func(path string) bool { return !chosen.MatchString(path[len(root)+1:]) })
	verdicts, reasons := map[string]int{}, map[string]int{}
	for i, o := range runAll(t, paths) {
		verdicts[o.Verdict]++
		report := t.Logf
		switch o.Verdict {
		case differs, crashes:
			report = t.Errorf
		case refused:
			reasons[fmt.Sprintf("%.70s", o.Why)]++
		}
		report("%s %s %s", paths[i][len(root)+1:], o.Verdict, o.Why)
	}
	commonest := slices.SortedFunc(maps.Keys(reasons), func(a, b string) int { return cmp.Or(reasons[b]-reasons[a], cmp.Compare(a, b)) })
	for _, reason := range commonest[:min(len(commonest), 20)] {
		t.Logf("%4d refused: %s", reasons[reason], reason)
	}
	t.Logf("of %d programs: %v", len(paths), verdicts)
	if *pattern == "" && verdicts[agrees] < sampleSize/5 {
		t.Errorf("only %d of the sample agree, so something refuses what it should not", verdicts[agrees])
	}
}

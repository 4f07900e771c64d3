package libllvm

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/sys"
	"github.com/kiln/kiln/internal/sys/clib"
)

type candidate struct {
	major int // zero if its name does not tell
	path  string
}

// search loads the first libLLVM that works.
func search() (*Library, error) {
	if !clib.Available {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, clib.ErrUnsupported)
	}
	var failures strings.Builder
	for _, c := range inDirectories(runtime.GOOS, directories(runtime.GOOS)) {
		l, err := open(c.path)
		if err == nil {
			return l, nil
		}
		fmt.Fprintf(&failures, " (%v)", err)
	}
	// Each miss costs the dynamic linker a search of its own, so these come last.
	for major := newest; major >= oldest && runtime.GOOS == "linux"; major-- {
		for _, format := range []string{"libLLVM.so.%d.1", "libLLVM-%d.so.1", "libLLVM-%d.so", "libLLVM.so.%d"} {
			if l, err := open(fmt.Sprintf(format, major)); err == nil {
				return l, nil
			}
		}
	}
	return nil, fmt.Errorf("%w%s: %s, or set %s to the library of a version from %d to %d", ErrUnavailable, &failures, advice(), sys.LLVMVariable, oldest, newest)
}

// multiarch holds Debian's folder of libraries for each architecture.
var multiarch = map[string]string{"amd64": "/usr/lib/x86_64-linux-gnu", "arm64": "/usr/lib/aarch64-linux-gnu"}

// directories returns where a system's package managers put libLLVM. It leaves out
// relative paths, so that the working directory never supplies code.
func directories(goos string) []string {
	var dirs []string
	list := func(variable string) { dirs = append(dirs, filepath.SplitList(os.Getenv(variable))...) }
	under := func(variable, path string) {
		if root := os.Getenv(variable); root != "" {
			dirs = append(dirs, filepath.Join(root, path))
		}
	}
	matching := func(patterns ...string) {
		for _, pattern := range patterns {
			matches, _ := filepath.Glob(pattern) // it fails only for a malformed pattern
			dirs = append(dirs, matches...)
		}
	}
	switch goos {
	case "windows":
		// MSYS2 is found on the PATH alone: any user could make C:\msys64.
		under("CONDA_PREFIX", "Library/bin")
		under("ProgramFiles", "LLVM/bin") // the installer, and so winget and Chocolatey
		under("USERPROFILE", "scoop/apps/llvm/current/bin")
		list("PATH")
	case "darwin":
		list("DYLD_LIBRARY_PATH")
		under("CONDA_PREFIX", "lib")
		under("HOMEBREW_PREFIX", "opt/llvm/lib")
		// Homebrew, on arm64 and on Intel, and MacPorts link no LLVM into their lib.
		matching("/opt/homebrew/opt/llvm*/lib", "/usr/local/opt/llvm*/lib", "/opt/local/libexec/llvm-*/lib", "/usr/local/lib")
	default:
		list("LD_LIBRARY_PATH")
		under("CONDA_PREFIX", "lib")
		dirs = append(dirs, "/usr/local/lib", multiarch[runtime.GOARCH], "/usr/lib64", "/usr/lib")
		matching("/usr/lib/llvm*/lib", "/usr/lib64/llvm*/lib*", "/usr/lib/llvm/*/lib64")
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) })
}

// fileNames match libLLVM on each system. One of their two groups may hold its major version.
var fileNames = map[string]string{
	"linux":   `^libLLVM(?:-(\d+)[\d.]*\.so|\.so\.(\d+))[\d.]*$`,
	"darwin":  `^libLLVM(?:-(\d+)|\.(\d+)[\d.]*)?\.dylib$`,
	"windows": `(?i)^(?:LLVM-C(?:-(\d+))?|libLLVM(?:-(\d+))?)\.dll$`,
}

// inDirectories lists the libraries that may be new enough, newest first and then in the order of dirs.
// Those of an unknown version follow, and untested versions come last.
func inDirectories(goos string, dirs []string) []candidate {
	name := regexp.MustCompile(fileNames[goos])
	var found []candidate
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // most of the directories are missing on any one system
		for _, entry := range entries {
			if m := name.FindStringSubmatch(entry.Name()); m != nil {
				if major, err := strconv.Atoi(m[1] + m[2]); err != nil || major >= oldest {
					found = append(found, candidate{major, filepath.Join(dir, entry.Name())})
				}
			}
		}
	}
	rank := func(c candidate) int {
		if c.major > newest {
			return c.major
		}
		return -c.major
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(rank(a), rank(b)) })
	return found
}

package sys

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// CanReserve tells whether this system has Reserve.
const CanReserve = true

const private, writable = unix.MAP_PRIVATE | unix.MAP_ANON, unix.PROT_READ | unix.PROT_WRITE

// proc is a variable so that a test can show strict overcommit, which only root can turn on.
var proc = os.DirFS("/proc")

// readProc returns nothing where /proc is not mounted.
func readProc(name string) string {
	text, _ := fs.ReadFile(proc, name)
	return string(text)
}

func strictOvercommit() bool { return strings.HasPrefix(readProc("sys/vm/overcommit_memory"), "2") }

// softLimit returns math.MaxInt if there is none.
func softLimit(resource int) int {
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) != nil {
		return math.MaxInt
	}
	return int(min(limit.Cur, math.MaxInt))
}

// Reserve returns so many addresses.
func Reserve(bytes int) (*Reservation, error) {
	r, protection, flags := new(Reservation), writable, private|unix.MAP_NORESERVE
	fewAddresses := softLimit(unix.RLIMIT_AS) < math.MaxInt
	if r.Rationed = fewAddresses || softLimit(unix.RLIMIT_DATA) < math.MaxInt || strictOvercommit(); r.Rationed {
		protection, flags = unix.PROT_NONE, private
	}
	if fewAddresses && r.claim(bytes) {
		return r, nil
	}
	var err error
	r.Memory, err = unix.Mmap(-1, 0, bytes, protection, flags)
	return r, err
}

// claims are the reservations that the system does not know of, since RLIMIT_AS would count all their addresses.
// Each lies in the middle of the widest gap, terabytes from what else may grow, and is mapped as it is committed.
var claims = struct {
	sync.Mutex
	spans map[*Reservation][2]int
}{spans: map[*Reservation][2]int{}}

func (r *Reservation) claim(bytes int) bool {
	claims.Lock()
	defer claims.Unlock()
	var starts, ends []int
	for _, span := range claims.spans {
		starts, ends = append(starts, span[0]), append(ends, span[1])
	}
	for line := range strings.Lines(readProc("self/maps")) {
		from, rest, _ := strings.Cut(line, "-")
		to, _, _ := strings.Cut(rest, " ")
		start, _ := strconv.ParseInt(from, 16, 0)
		if end, err := strconv.ParseInt(to, 16, 0); err == nil { // the kernel's own pages overflow it
			starts, ends = append(starts, int(start)), append(ends, int(end))
		}
	}
	// Sorted apart, they leave the same gaps, and every binary is spared a sort of pairs.
	slices.Sort(starts)
	slices.Sort(ends)
	middle, widest, end := 0, 0, 0
	for i, start := range starts {
		if gap := start - end; gap > widest {
			middle, widest = end+gap/2, gap
		}
		end = ends[i]
	}
	if widest/2 < bytes {
		return false
	}
	start := (middle - bytes/2) &^ (os.Getpagesize() - 1)
	r.Memory, claims.spans[r] = unsafe.Slice((*byte)(unsafe.Add(nil, start)), bytes), [2]int{start, start + bytes}
	return true
}

func (r *Reservation) claimed() bool {
	claims.Lock()
	defer claims.Unlock()
	_, ok := claims.spans[r]
	return ok
}

func (r *Reservation) commit(at unsafe.Pointer, bytes uintptr) error {
	if !r.claimed() {
		return unix.Mprotect(unsafe.Slice((*byte)(at), bytes), writable)
	}
	// Without MAP_FIXED the address is a hint, so this replaces nothing.
	mapped, err := unix.MmapPtr(-1, 0, at, bytes, writable, private)
	if err == nil && mapped != at {
		return errors.Join(errors.New("something else has taken the addresses"), unix.MunmapPtr(mapped, bytes))
	}
	return err
}

// Free gives all back. It cannot fail, since it unmaps what it mapped.
func (r *Reservation) Free() {
	if !r.claimed() {
		_ = unix.Munmap(r.Memory)
		return
	}
	for start, end := range r.ends {
		_ = unix.MunmapPtr(r.address(start), uintptr(end-start))
	}
	claims.Lock()
	defer claims.Unlock()
	delete(claims.spans, r)
}

// SpareMemory returns how many more bytes the process can commit, or math.MaxInt if that is not known.
func SpareMemory() int {
	spare, status := math.MaxInt, readProc("self/status")
	for resource, used := range map[int]string{unix.RLIMIT_AS: "VmSize:", unix.RLIMIT_DATA: "VmData:"} {
		if limit := softLimit(resource); limit < math.MaxInt {
			spare = min(spare, limit-bytesAfter(used, status))
		}
	}
	if strictOvercommit() {
		info := readProc("meminfo")
		spare = min(spare, bytesAfter("CommitLimit:", info)-bytesAfter("Committed_AS:", info))
	}
	return max(spare, 0)
}

// bytesAfter reads a line such as "VmSize: 12 kB", and returns 0 if there is none.
func bytesAfter(label, text string) int {
	_, rest, _ := strings.Cut(text, label)
	number, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	kilobytes, _ := strconv.Atoi(number)
	return kilobytes << 10
}

package frontend

// insteadOf says what to write in place of a call into a package without source.
// Nobody can generate the standard library with -all, so its usual packages have advice of their own.
func insteadOf(path string) string {
	switch path {
	case "fmt", "log", "log/slog":
		return "print numbers with println, or return them and print outside the kernel"
	case "math/rand", "math/rand/v2":
		return "use num.Random(seed, index), from kiln's package num"
	case "math/cmplx":
		return "use real, imag and math, as in math.Hypot(real(z), imag(z))"
	case "sync":
		return "lock around the launch; inside the kernel, use kiln.For and atomics such as kiln.AtomicAdd"
	case "sync/atomic":
		return "use kiln.AtomicAdd and its like on a plain number"
	case "image":
		return "use the members, as in m.Pix, m.Stride and m.Rect.Max.X-m.Rect.Min.X"
	case "cmp", "encoding/binary", "image/color", "slices", "sort":
		return "write it as a helper in your own package"
	}
	return "call it outside the kernel and pass the result or, if the package is yours, generate that with kiln gen -all"
}

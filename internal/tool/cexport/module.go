package cexport

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/compile/emit/llvm"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/target"
)

// module is the LLVM text of the whole object. Only entry points are
// visible outside it, and all other names have a dot, which theirs cannot.
type module struct {
	// levels are the kernels', lowest first. All else has base, which every processor of the architecture runs.
	levels []target.Level
	base   target.Level
	text   strings.Builder
	shared map[string]bool   // the lines that the code of all kernels may have alike
	texts  map[string]string // the constant that holds each C string
}

func newModule(levels []target.Level) *module {
	return &module{levels: ascending(levels), base: Family(levels[0].GOARCH())[0], shared: map[string]bool{}, texts: map[string]string{}}
}

// Family returns the levels of an architecture, lowest first.
func Family(goarch string) []target.Level {
	return slices.DeleteFunc(target.CPULevels(), func(l target.Level) bool { return l.GOARCH() != goarch })
}

// rank is what level.ll returns for a level.
func rank(level target.Level) int { return slices.Index(Family(level.GOARCH()), level) }

func ascending(levels []target.Level) []target.Level {
	return slices.DeleteFunc(target.CPULevels(), func(l target.Level) bool { return !slices.Contains(levels, l) })
}

func codeName(kernel string, task int) string {
	if task < 0 {
		return kernel + ".serial"
	}
	return fmt.Sprint(kernel, ".task", task)
}

// addCode compiles a kernel as for a Go program, and merges its module into this one.
func (m *module) addCode(name string, f *ir.Func, level target.Level) (*abi.Plan, error) {
	output, err := compile.ForCPU(llvm.Emit)(compile.Request{
		Func: f, Options: pass.Options{Target: level.On(target.Linux), NoPolls: true}, Symbol: func(task int) string { return codeName(name, task) },
	})
	if err != nil {
		return nil, err
	}
	// The attributes hold the level, so each level has its own group of them.
	group := strings.NewReplacer(") #0 {", fmt.Sprintf(") #%d {", rank(level)), "attributes #0", fmt.Sprint("attributes #", rank(level)))
	inFunction := false
	for line := range strings.Lines(group.Replace(output.LLVM)) {
		if rest, ok := strings.CutPrefix(line, "define "); ok {
			_, rest, _ = strings.Cut(rest, " ") // its linkage
			line, inFunction = "define internal "+rest, true
		}
		if inFunction || !m.shared[line] {
			m.text.WriteString(line)
		}
		if !inFunction {
			m.shared[line] = true
		}
		inFunction = inFunction && line != "}\n"
	}
	return &output.Plan, nil
}

// cString returns a pointer to any text.
func (m *module) cString(text string) string {
	if m.texts[text] == "" {
		m.texts[text] = fmt.Sprint("@text.", len(m.texts))
		var escaped strings.Builder
		for _, c := range []byte(text + "\x00") {
			fmt.Fprintf(&escaped, `\%02X`, c)
		}
		fmt.Fprintf(&m.text, "%s = private unnamed_addr constant [%d x i8] c\"%s\", align 8\n", m.texts[text], len(text)+1, &escaped)
	}
	return "ptr " + m.texts[text]
}

// table returns a pointer to an array of constants.
func (m *module) table(name, typ string, elements []string) string {
	if elements == nil {
		return "ptr null"
	}
	fmt.Fprintf(&m.text, "@%s = private constant [%d x %s] [%[3]s %s]\n", name, len(elements), typ, strings.Join(elements, ", "+typ+" "))
	return "ptr @" + name
}

// slice is table as a Go slice.
func (m *module) slice(name, typ string, elements []string) string {
	return fmt.Sprintf("%%slice { %s, i64 %d, i64 %[2]d }", m.table(name, typ, elements), len(elements))
}

// describe returns a pointer to the %kernel that driver.ll runs.
func (m *module) describe(f *function, symbol string, plan *abi.Plan) string {
	var tasks, functions, sites []string
	for i, t := range plan.Tasks {
		var reductions []string
		for _, r := range t.Reductions {
			reductions = append(reductions, fmt.Sprintf("[i64 %d, i64 %d, i64 %d]", r.Op, r.Bytes, r.Offset))
		}
		name := codeName(symbol, i)
		functions = append(functions, "@"+name)
		tasks = append(tasks, fmt.Sprintf("{ i64 %d, i64 %d, i64 %d, i64 %d, i1 %t, %s, [2 x %%slice] zeroinitializer }",
			t.Rank, t.Lanes, t.Rows, t.Cost, t.Uneven, m.slice(name+".reductions", "[3 x i64]", reductions)))
	}
	for _, site := range f.lowered.Sites {
		usual, negative := formats(&site)
		sites = append(sites, fmt.Sprintf("{ %s, i64 %d, %s, %s }", m.cString(filepath.Base(site.File)), site.Line, m.cString(usual), m.cString(negative)))
	}
	return m.table(symbol+".kernel", "%kernel", []string{fmt.Sprintf("{ %s, ptr @%s, %s, %s, i64 %d, i64 %d, %s }",
		m.cString(f.goName()), codeName(symbol, -1), m.table(symbol+".functions", "ptr", functions), m.table(symbol+".sites", "%site", sites),
		aligned(plan.WorkerSize), plan.FrameSize/8, m.slice(symbol+".tasks", "%task", tasks))})
}

func aligned(size int64) int64 { return (size + abi.Align - 1) / abi.Align * abi.Align }

// formats returns printf's formats for a fault, as its first operand is at least zero or below it.
func formats(site *abi.Site) (usual, negative string) {
	if site.Operands == 0 {
		usual = strings.ReplaceAll(site.Format, "%", "%%")
		return usual, usual
	}
	convert := func(format string) string {
		for _, unsigned := range site.Unsigned {
			verb := "%lld"
			if unsigned {
				verb = "%llu"
			}
			format = strings.Replace(format, "%s", verb, 1)
		}
		return format
	}
	if site.Negative == "" || site.Unsigned[0] {
		return convert(site.Format), convert(site.Format)
	}
	return convert(site.Format), convert(site.Negative)
}

// body is the instructions of a function.
type body struct {
	text   strings.Builder
	values int
}

func (b *body) line(format string, args ...any) { fmt.Fprintf(&b.text, "  "+format+"\n", args...) }

func (b *body) fresh() string {
	b.values++
	return fmt.Sprint("v", b.values)
}

// value writes an instruction, and returns the name of its result.
func (b *body) value(format string, args ...any) string {
	name := "%" + b.fresh()
	b.line("%s = %s", name, fmt.Sprintf(format, args...))
	return name
}

func (b *body) address(base string, offset int64) string {
	return b.value("getelementptr i8, ptr %s, i64 %d", base, offset)
}

// store takes a value with its type.
func (b *body) store(value, base string, offset int64) {
	b.line("store %s, ptr %s", value, b.address(base, offset))
}

// when writes instructions that run only if a condition holds.
func (b *body) when(condition string, then func()) {
	yes, after := b.fresh(), b.fresh()
	b.line("br i1 %s, label %%%s, label %%%s\n%[2]s:", condition, yes, after)
	then()
	b.line("br label %%%s\n%[1]s:", after)
}

// returnIf ends the function with a status, if a condition holds.
func (b *body) returnIf(condition string, status int) {
	yes, after := b.fresh(), b.fresh()
	b.line("br i1 %s, label %%%s, label %%%s\n%[2]s:\n  ret i32 %[4]d\n%[3]s:", condition, yes, after, status)
}

package libllvm

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// minPart is the fewest lines that are worth a module of their own, which takes LLVM about as long to set up as 100 do to compile.
const minPart = 300

// Parts is a module whose functions have been dealt out to several, which LLVM can compile at the same time.
type Parts []string

// Split makes at most so many parts of about equal length. Each has all of the text but the bodies of the others'
// functions, so variables must be private constants. A function's first line and its last stand alone, as LLVM prints them.
func Split(text string, most int) Parts {
	type function struct {
		text        string
		lines, part int
	}
	var functions []*function
	var common strings.Builder
	for rest := text; rest != ""; {
		before, after, found := strings.Cut(rest, "\ndefine ")
		common.WriteString(before + "\n")
		var body string
		if body, rest, _ = strings.Cut(after, "\n}"); found {
			functions = append(functions, &function{text: body, lines: strings.Count(body, "\n")})
		}
	}
	longestFirst := slices.SortedStableFunc(slices.Values(functions), func(f, g *function) int { return cmp.Compare(g.lines, f.lines) })
	deal := func(count int) (shortest int) {
		lines := make([]int, count)
		for _, f := range longestFirst {
			f.part = slices.Index(lines, slices.Min(lines))
			lines[f.part] += f.lines
		}
		return slices.Min(lines)
	}
	count := min(most, len(functions))
	for count > 1 && deal(count) < minPart {
		count--
	}
	if count <= 1 {
		return Parts{text}
	}

	parts := make(Parts, count)
	for i := range parts {
		module := []string{common.String()}
		for _, f := range functions {
			body, linkage := f.text, ""
			if rest, ok := strings.CutPrefix(body, "internal "); ok {
				body, linkage = rest, "hidden "
			}
			if f.part == i {
				module = append(module, "define ", linkage, body, "\n}\n")
			} else {
				head, _, _ := strings.Cut(body, " {\n")
				module = append(module, "declare ", linkage, head, "\n")
			}
		}
		parts[i] = strings.Join(module, "")
	}
	return parts
}

// CompileParts is Compile with a thread for each part. The machine must be one that has objects.
func (l *Library) CompileParts(parts Parts, t Machine, pipeline string) (*Object, error) {
	objects, errs := make([][]byte, len(parts)), make([]error, len(parts))
	var group sync.WaitGroup
	for i, text := range parts {
		group.Go(func() {
			var object *Object
			if object, errs[i] = l.Compile(text, t, pipeline, false); errs[i] == nil {
				objects[i] = object.Code
			}
		})
	}
	group.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return &Object{Code: join(objects)}, nil
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kiln/kiln/internal/backend"
	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/format/metadata"
	"github.com/kiln/kiln/internal/format/symbol"
	"github.com/kiln/kiln/internal/target"
	"github.com/kiln/kiln/internal/tool/bundler"
	"github.com/kiln/kiln/internal/tool/gen"
)

func newDumpCommand() *cobra.Command {
	level := levelFlag(target.Best())
	var pass, recording string
	var remarks bool
	var consts []string
	cmd := &cobra.Command{
		Use:   "dump [flags] [package] KERNEL",
		Short: "Print a kernel's IR after each pass, and its LLVM text",
		Long: `Print a kernel's IR after each pass, and its LLVM text. It needs neither LLVM
nor generated code.

KERNEL is f or T.m, with type arguments if you like: 'f[float64]'. A parameter in
a const= list is compiled as an ordinary one, unless -const gives its value.
Fields are taken to be dense.

With -variants it compiles instead each variant of the kernel that a file has,
with the layouts, type arguments, const= values and mode of its launch. That is
a package's kiln.variants, or what a run with KILN_RECORD=file has written.

With -remarks it tells, by source line, which nests were blocked or why not, what
was vectorised, and where gathers, scatters, atomics and checks (of bounds, nil
or division) remain in the code that runs most. For a GPU it tells of blocking.`,
		Example: `  go tool kiln dump brighten
  go tool kiln dump -remarks -const radius=2 -const 'weights=1 2 1' blur
  go tool kiln dump -remarks -variants kiln.variants collide
  go tool kiln dump -isa x86-64-v4 -pass llvm ./filters Blur.rows`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			args = append([]string{"."}, args...)
			pattern, kernel, out := args[len(args)-2], args[len(args)-1], cmd.OutOrStdout()
			plainName, _, _ := strings.Cut(kernel, "[")
			chosen, known := backend.TargetOf(target.Level(level))
			var variants []bundler.Variant
			var err error
			switch {
			case !known:
				err = usageError{errors.New("kiln has no code for this machine's processor; name one with -isa")}
			case recording == "":
				variants, err = denseVariant(pattern, kernel, consts, cmd.ErrOrStderr())
			case kernel != plainName:
				err = usageError{errors.New("the type arguments come from -variants; leave them out")}
			default:
				variants, err = bundler.Recorded(pattern, kernel, recording)
			}
			if err != nil {
				return err
			}
			for _, v := range variants {
				r := v.Request(chosen)
				if r.Layouts = v.Layouts; remarks {
					err = cmp.Or(writeHeading(out, v), writeRemarks(out, v.Instance.Fset, r))
				} else {
					err = cmp.Or(writeHeading(cmd.ErrOrStderr(), v), dump(out, v.Instance.Func.Pkg().Path()+"."+plainName, r, pass))
				}
				if err != nil {
					return err
				}
			}
			return nil
		},
	}
	cmd.Flags().Var(&level, "isa", "the instruction set: "+strings.Join(levelNames(), ", "))
	cmd.Flags().StringVar(&pass, "pass", "", "print only what follows the pass of this `name`; the last is llvm")
	cmd.Flags().BoolVar(&remarks, "remarks", false, "tell what was blocked and vectorised, and what is left that is slow")
	cmd.Flags().StringVar(&recording, "variants", "", "compile the variants that this `file` records, with their layouts")
	cmd.Flags().StringArrayVar(&consts, "const", nil, "compile a const= parameter in, as `name=value`; the numbers of an array or struct have spaces between them")
	cmd.MarkFlagsMutuallyExclusive("pass", "remarks")
	cmd.MarkFlagsMutuallyExclusive("const", "variants")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("isa", cobra.FixedCompletions(levelNames(), cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

// denseVariant returns a kernel's one variant that needs no recording.
func denseVariant(pattern, kernel string, consts []string, notes io.Writer) ([]bundler.Variant, error) {
	in, err := gen.Find(pattern, kernel, gen.Options{})
	if err != nil {
		return nil, err
	}
	values, err := fixConsts(in, consts, notes)
	if err != nil {
		return nil, usageError{err}
	}
	lowered, err := compile.Lower(in, frontend.Options{Const: values}, metadata.Plain)
	return []bundler.Variant{{Instance: in, Lowered: lowered}}, err
}

// fixConsts returns the memory of the const= parameters that are given as name=value.
// It makes ordinary ones of the others, and says so, since no launch gets that code.
func fixConsts(in *load.Instance, given []string, notes io.Writer) (map[string][]byte, error) {
	values := map[string]string{}
	for _, setting := range given {
		name, value, ok := strings.Cut(setting, "=")
		if !ok || !slices.Contains(in.Options.Const, name) {
			return nil, fmt.Errorf("-const %s is not name=value for one of the kernel's const= parameters, which are %v", setting, in.Options.Const)
		}
		values[name] = value
	}
	var names, texts []string
	for param := range in.Func.Signature().Params().Variables() {
		name := param.Name()
		if value, ok := values[name]; ok {
			names, texts = append(names, name), append(texts, value)
		} else if slices.Contains(in.Options.Const, name) {
			_, _ = fmt.Fprintf(notes, "a launch compiles %[1]s in, and so gets other code than this; give its value with -const %[1]s=...\n", name)
		}
	}
	in.Options.Const = names
	_, memory, err := in.ConstKey(texts)
	return memory, err
}

func dump(out io.Writer, kernel string, r compile.Request, pass string) error {
	r.Symbol = func(task int) string { return symbol.Name(kernel, task, [32]byte{}) }
	if pass == "" {
		r.Dump = out
		_, err := backend.For(r.Target).Emit(r)
		return err
	}
	var all strings.Builder
	r.Dump = &all
	if _, err := backend.For(r.Target).Emit(r); err != nil {
		return err
	}
	text, passes := sections(all.String(), pass)
	if !slices.Contains(passes, pass) {
		return usageError{fmt.Errorf("there is no pass %q; the passes are %s", pass, strings.Join(passes, ", "))}
	}
	_, err := io.WriteString(out, text)
	return err
}

// sections returns the parts of a dump that follow one pass, and the names of all the passes.
func sections(dump, pass string) (text string, passes []string) {
	var kept strings.Builder
	current := ""
	for line := range strings.Lines(dump) {
		if name, ok := strings.CutPrefix(line, "; after "); ok {
			if current = strings.TrimSpace(name); !slices.Contains(passes, current) {
				passes = append(passes, current)
			}
		}
		if current == pass {
			kept.WriteString(line)
		}
	}
	return kept.String(), passes
}

func levelNames() (names []string) {
	for _, level := range backend.Levels() {
		names = append(names, string(level))
	}
	return names
}

// levelFlag is a flag that takes any ISA level, whether or not this machine has it.
type levelFlag target.Level

func (l *levelFlag) String() string { return string(*l) }

func (*levelFlag) Type() string { return "level" }

func (l *levelFlag) Set(name string) error {
	if _, ok := backend.TargetOf(target.Level(name)); !ok {
		return fmt.Errorf("the levels are %s", strings.Join(levelNames(), ", "))
	}
	*l = levelFlag(name)
	return nil
}

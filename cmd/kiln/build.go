package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kiln/kiln/internal/backend"
	"github.com/kiln/kiln/internal/sys"
	"github.com/kiln/kiln/internal/target"
	"github.com/kiln/kiln/internal/tool/bundler"
)

func newBuildCommand() *cobra.Command {
	options := bundler.Options{LLVM: os.Getenv(sys.LLVMVariable)}
	var list bool
	var export exportFlags
	cmd := &cobra.Command{
		Use:   "build [flags] [packages]",
		Short: "Compile kernels ahead of time, so that programs need no LLVM",
		Long: `Compile a package's kernels into kiln.bundle, and make kiln_gen.go embed it.
Check both in. Programs then run at full speed with no LLVM and no cache.

Type arguments, const= values, layouts and derivatives are known only at run
time. To bundle them, run the program or its tests with KILN_RECORD set to a
file, and pass that file to -record. They are kept in kiln.variants, for all
later builds.

A target is one of ` + strings.Join(targetNames(), ", ") + `,
or a Vulkan device's own level, as kiln doctor prints it. The default is all
but the GPUs.

With -c it writes an object file and a header instead, for C programs.`,
		Example: `  go tool kiln build ./...
  KILN_RECORD=/tmp/run.txt go test -count=1 ./...
  go tool kiln build -record /tmp/run.txt -target amd64,cuda ./...
  go tool kiln build -check ./...
  go tool kiln build -c -o out/filters ./filters`,
		RunE: func(cmd *cobra.Command, patterns []string) error {
			if len(patterns) == 0 {
				patterns = []string{"."}
			}
			if export.given() {
				return export.run(cmd, patterns, options.Targets, options.LLVM)
			}
			if list {
				return bundler.List(cmd.OutOrStdout(), patterns, "")
			}
			progress := newProgress(cmd.ErrOrStderr())
			defer progress.erase()
			options.Progress, options.Note = progress.step, progress.note
			return bundler.Run(patterns, options)
		},
	}
	cmd.Flags().Var((*targetsFlag)(&options.Targets), "target", "what to compile for, with commas between them")
	cmd.Flags().StringArrayVar(&options.Records, "record", nil, "add the variants that a run wrote to this `file`; can be repeated")
	cmd.Flags().BoolVar(&options.Check, "check", false, "write nothing, and fail if a bundle is out of date; needs no LLVM")
	cmd.Flags().BoolVar(&list, "list", false, "write nothing, and list what the bundles hold")
	for _, flag := range []string{"target", "record", "check"} {
		cmd.MarkFlagsMutuallyExclusive("list", flag)
	}
	export.addTo(cmd)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("target", cobra.FixedCompletions(targetNames(), cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func targetNames() []string { return append([]string{"amd64"}, levelNames()...) }

// targetsFlag is a list of levels, in which an architecture stands for all of its own.
type targetsFlag []target.Level

func (*targetsFlag) String() string { return "" }

func (*targetsFlag) Type() string { return "targets" }

func (t *targetsFlag) Set(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		level := target.Level(strings.TrimSpace(name))
		levels := slices.DeleteFunc(target.CPULevels(), func(l target.Level) bool { return l != level && l.GOARCH() != string(level) })
		if chosen, _ := backend.TargetOf(level); chosen.IsGPU() {
			levels = append(levels, level)
		}
		if len(levels) == 0 {
			return fmt.Errorf("there is no target %q; the targets are %s", level, strings.Join(targetNames(), ", "))
		}
		*t = append(*t, levels...)
	}
	return nil
}

package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"sync"
)

// RecordVariable names the environment variable that holds the file where a run notes its variants.
const RecordVariable = "KILN_RECORD"

// Record is a variant that a run has launched. It is one line of JSON, which outlives edits to the kernel.
type Record struct {
	Package string `json:"package"`
	Kernel  string `json:"kernel"`
	// Types is Name.Types. Arguments and Declared make up a load.TypeArguments.
	Types     string            `json:"types,omitempty"`
	Arguments []string          `json:"arguments,omitempty"`
	Declared  map[string]string `json:"declared,omitempty"`
	// Const is as embedded.Kernel.ConstTexts gives it.
	Const []string `json:"const,omitempty"`
	Mode  string   `json:"mode,omitempty"`
	Debug bool     `json:"debug,omitempty"`
	// Layouts has the description of each field by the name of its place, or nothing if all are dense.
	Layouts map[string]string `json:"layouts,omitempty"`
	// Program is the import path of the command that ran, or of the package under test.
	Program string `json:"program,omitempty"`

	// Origin is the file and line that it was read from.
	Origin string `json:"-"`
}

// Program returns Record.Program for this process.
var Program = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Path != "" {
		return strings.TrimSuffix(info.Path, ".test")
	}
	return UnknownProgram
})

// UnknownProgram is what the go command calls a program that it was given as files.
const UnknownProgram = "command-line-arguments"

// Line returns the record's text, with its line end.
func (r *Record) Line() string {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(r) // it holds nothing but strings
	return line.String()
}

// AppendTo adds the record to a file in one write, so that processes can share the file.
func (r *Record) AppendTo(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(r.Line())
	return errors.Join(err, file.Close())
}

// ReadRecords returns those in a file.
func ReadRecords(path string) ([]Record, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return ParseRecords(path, text)
}

// ParseRecords reads a file's records. It skips empty lines, and those that start with #.
func ParseRecords(name string, text []byte) ([]Record, error) {
	var records []Record
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(text), "\ufeff"))
	for i, line := range strings.Split(lines, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		r := Record{Origin: fmt.Sprintf("%s:%d", name, i+1)}
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&r)
		switch {
		case err != nil:
		case decoder.InputOffset() != int64(len(line)):
			err = errors.New("more follows it on its line")
		case r.Package == "" || r.Kernel == "":
			err = errors.New("it names no package, or no kernel")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: this is not a recorded variant: %w", r.Origin, err)
		}
		records = append(records, r)
	}
	return records, nil
}

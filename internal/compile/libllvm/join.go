package libllvm

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
)

// join makes one relocatable object of several that LLVM has just written, as "ld -r" would, except that
// their sections stay apart. Such an object has one table of symbols, and one of all names.
func join(objects [][]byte) []byte {
	const namesIndex, symbolsIndex = 1, 2
	j := joiner{
		file: make([]byte, binary.Size(elf.Header64{})), sections: make([]elf.Section64, symbolsIndex+1),
		names: []byte("\x00.strtab\x00.symtab\x00"), symbols: make([]elf.Sym64, 1), globals: map[string]int{},
	}
	inputs := make([]*input, len(objects))
	for i, data := range objects {
		inputs[i] = j.open(data)
		j.addSymbols(inputs[i], true)
	}
	locals := len(j.symbols) // which must come first
	for _, in := range inputs {
		j.addSymbols(in, false)
	}
	for _, in := range inputs {
		for i, s := range in.sections {
			if in.sectionIndex[i] == 0 {
				continue
			}
			data := in.contents(s)
			if elf.SectionType(s.Type) == elf.SHT_RELA {
				relocations := decode[elf.Rela64](data)
				for k, r := range relocations {
					relocations[k].Info = elf.R_INFO(uint32(in.symbolIndex[elf.R_SYM64(r.Info)]), elf.R_TYPE64(r.Info))
				}
				data, s.Link, s.Info = encode(relocations), symbolsIndex, uint32(in.sectionIndex[s.Info])
			}
			s.Name += in.firstName
			j.sections[in.sectionIndex[i]] = j.place(s, data)
		}
	}
	j.sections[namesIndex] = j.place(elf.Section64{Name: 1, Type: uint32(elf.SHT_STRTAB), Addralign: 1}, j.names)
	j.sections[symbolsIndex] = j.place(elf.Section64{
		Name: 9, Type: uint32(elf.SHT_SYMTAB), Link: namesIndex, Info: uint32(locals), Addralign: 8, Entsize: elf.Sym64Size,
	}, encode(j.symbols))

	header := inputs[0].header
	header.Shoff = j.place(elf.Section64{Addralign: 8}, encode(j.sections)).Off
	header.Shnum, header.Shstrndx = uint16(len(j.sections)), namesIndex
	copy(j.file, encode([]elf.Header64{header}))
	return j.file
}

type joiner struct {
	file, names []byte
	sections    []elf.Section64
	symbols     []elf.Sym64
	globals     map[string]int // indices of symbols
}

type input struct {
	data     []byte
	header   elf.Header64
	sections []elf.Section64
	symbols  []elf.Sym64
	// These are places in the joined object. The tables of symbols and names get no index.
	firstName                 uint32
	sectionIndex, symbolIndex []int
}

func (in *input) contents(s elf.Section64) []byte { return in.data[s.Off:][:s.Size] }

// open reads an object, and makes room for its sections.
func (j *joiner) open(data []byte) *input {
	in := &input{data: data, header: decode[elf.Header64](data[:binary.Size(elf.Header64{})])[0], firstName: uint32(len(j.names))}
	in.sections = decode[elf.Section64](data[in.header.Shoff:][:int(in.header.Shnum)*int(in.header.Shentsize)])
	in.sectionIndex = make([]int, len(in.sections))
	for i, s := range in.sections {
		switch elf.SectionType(s.Type) {
		case elf.SHT_NULL:
		case elf.SHT_STRTAB:
			j.names = append(j.names, in.contents(s)...)
		case elf.SHT_SYMTAB:
			in.symbols = decode[elf.Sym64](in.contents(s))
		default:
			in.sectionIndex[i], j.sections = len(j.sections), append(j.sections, elf.Section64{})
		}
	}
	in.symbolIndex = make([]int, len(in.symbols))
	return in
}

// addSymbols takes an input's local symbols, or its others, each of which is one with its namesakes.
func (j *joiner) addSymbols(in *input, local bool) {
	for i, s := range in.symbols {
		if i == 0 || (elf.ST_BIND(s.Info) == elf.STB_LOCAL) != local {
			continue
		}
		if s.Name += in.firstName; int(s.Shndx) < len(in.sections) {
			s.Shndx = uint16(in.sectionIndex[s.Shndx])
		}
		name, _, _ := bytes.Cut(j.names[s.Name:], []byte{0})
		index, seen := j.globals[string(name)]
		if !seen {
			if index, j.symbols = len(j.symbols), append(j.symbols, s); !local {
				j.globals[string(name)] = index
			}
		} else if elf.SectionIndex(s.Shndx) != elf.SHN_UNDEF {
			j.symbols[index] = s
		}
		in.symbolIndex[i] = index
	}
}

// place writes a section's contents, and returns its header.
func (j *joiner) place(s elf.Section64, data []byte) elf.Section64 {
	padding := -len(j.file) & (int(max(s.Addralign, 1)) - 1)
	s.Off, s.Size = uint64(len(j.file)+padding), uint64(len(data))
	j.file = append(append(j.file, make([]byte, padding)...), data...)
	return s
}

type record interface {
	elf.Header64 | elf.Section64 | elf.Sym64 | elf.Rela64
}

func decode[T record](data []byte) []T {
	records := make([]T, len(data)/binary.Size(new(T)))
	_, _ = binary.Decode(data, binary.LittleEndian, records) // they fit
	return records
}

func encode[T record](records []T) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, records) // their size is fixed
	return data
}

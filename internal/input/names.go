package input

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// nameColumns makes the columns of a header, which is the current row.
func nameColumns(header *rowScanner, options Options, warn func(format string, arguments ...any)) []column {
	names := make([]string, len(header.cells))
	spelled := make(map[string]bool, len(names))
	for i, cell := range header.cells {
		text := header.text(i)
		if cell.doubled {
			text = bytes.ReplaceAll(text, []byte(`""`), []byte(`"`))
		}
		names[i] = string(text)
		spelled[names[i]] = true
	}
	fields := NewFieldSet(options.Fields)
	var aliases FieldSet
	if options.Aliases != nil {
		aliases = options.Aliases(names)
	}
	for wanted := range strings.SplitSeq(options.DateColumns, ",") {
		if wanted != "" && !slices.ContainsFunc(names, sameName(wanted)) {
			warn("--date-columns names %s, which the header lacks", excerpt(wanted))
		}
	}
	taken, repeats := map[string]bool{}, map[string]int{}
	var columns []column
	for index, name := range names {
		// A field belongs to the column that spells it exactly, or else to the first that fits.
		keys := slices.DeleteFunc(fields.spellings(name), func(key string) bool { return taken[key] || key != name && spelled[key] })
		used := len(keys) > 0 || len(options.Fields) == 0
		if len(keys) == 0 {
			key := name
			if name == "" {
				key = "column_" + strconv.Itoa(index+1)
			}
			for stem := key; taken[key] || key != name && spelled[key]; {
				repeats[stem]++
				key = stem + "_" + strconv.Itoa(repeats[stem]+1)
			}
			if name != "" && key != name {
				warn("the header has %s twice; column %d is named %s", excerpt(name), index+1, excerpt(key))
			}
			keys, used = []string{key}, used || slices.Contains(options.Fields, key)
		}
		keys = append(keys, aliases.aliasesOf(name, func(key string) bool { return taken[key] || spelled[key] || slices.Contains(keys, key) })...)
		for _, key := range keys {
			taken[key] = true
			columns = append(columns, newColumn(index, key, used, options))
		}
	}
	return columns
}

func sameName(name string) func(other string) bool {
	folded := foldName(name)
	return func(other string) bool { return foldName(other) == folded }
}

// Aliases returns as much of the set as a table with this header needs.
func (f FieldSet) Aliases(header []string) (names []string) {
	taken := make(map[string]bool, len(header))
	for _, name := range header {
		taken[name] = true
	}
	for _, name := range header {
		for _, alias := range f.aliasesOf(name, func(key string) bool { return taken[key] }) {
			names, taken[alias] = append(names, alias), true
		}
	}
	return names
}

// maxAliases bounds how much larger a row can be made by spelling a field in many ways.
const maxAliases = 4

// aliasesOf returns a column's other spellings. Where they are too many, the usual ones come first, so that odd ones cannot crowd them out.
func (f FieldSet) aliasesOf(name string, isTaken func(string) bool) []string {
	if len(f) == 0 {
		return nil
	}
	oddness := func(key string) int {
		_, first := utf8.DecodeRuneInString(key)
		switch {
		case key != strings.Trim(key, padding):
			return 2
		case key == strings.ToLower(key) || key == strings.ToUpper(key) || key[first:] == strings.ToLower(key[first:]):
			return 0
		}
		return 1
	}
	keys := slices.DeleteFunc(f.spellings(name), isTaken)
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(oddness(a)-oddness(b), strings.Compare(b, a)) })
	return keys[:min(len(keys), maxAliases)]
}

func newColumn(index int, name string, used bool, options Options) column {
	c := column{index: index, name: name, used: used, decimal: options.Decimal, order: options.DateOrder}
	c.key = append(appendText([]byte{','}, []byte(name), false), ':')
	copy(c.keyBlock[:], c.key)
	c.isDateColumn = options.DateColumns != "" && slices.ContainsFunc(strings.Split(options.DateColumns, ","), sameName(name))
	c.wantsDates = c.isDateColumn || slices.Contains(options.DateFields, name)
	c.wantsText = slices.Contains(options.TextFields, name)
	if !slices.Contains(options.TimeFields, name) || options.TimeFormat == "" {
		return c
	}
	// A wrong layout is for the Clock to report.
	if layout, err := newTimeLayout(options.TimeFormat); err == nil {
		order, converts := layout.dateOrder()
		if c.keepsDates, c.wantsDates = !converts || name != options.TimeFields[0], false; order != DateOrderAuto {
			c.order = order
		}
	}
	return c
}

// A FieldSet holds the fields in use under their folded names.
type FieldSet map[string][]string

// NewFieldSet returns the set of some names, which may repeat.
func NewFieldSet(fields []string) FieldSet {
	set := FieldSet{}
	seen := make(map[string]bool)
	for _, field := range fields {
		if key := foldName(field); !seen[field] {
			seen[field], set[key] = true, append(set[key], field)
		}
	}
	return set
}

func foldName(name string) string {
	return strings.ToLower(strings.ToUpper(norm.NFC.String(strings.Trim(name, padding))))
}

// spellings returns the keys under which the fields in use would find a column.
func (f FieldSet) spellings(name string) []string {
	if keys := f[foldName(name)]; len(keys) > 0 {
		return slices.Clone(keys)
	}
	// The path PM2.5 has the top-level name PM2, and also reaches the key "PM2.5".
	var keys []string
	if top, rest, dotted := strings.Cut(name, "."); dotted {
		for _, field := range f[foldName(top)] {
			keys = append(keys, field+"."+rest)
		}
	}
	return keys
}

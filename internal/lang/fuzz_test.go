package lang_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/testkit/randomcase"
)

func checkDiagnostic(t *testing.T, source string, err error) {
	t.Helper()
	d, ok := errors.AsType[*lang.Diagnostic](err)
	if !ok {
		t.Fatalf("%q: %v is no Diagnostic", source, err)
	}
	lines := strings.Split(source, "\n")
	if d.Line < 1 || d.Line > len(lines) || d.Column < 1 || d.Column > utf8.RuneCountInString(lines[d.Line-1])+1 {
		t.Fatalf("%q has no place %v", source, d)
	}
	excerpt, caret, _ := strings.Cut(d.Excerpt, "\n")
	if shown := d.Message + excerpt; d.Message == "" || !utf8.ValidString(shown) || strings.ContainsFunc(shown, unicode.IsControl) ||
		strings.ContainsRune(shown, '\u202e') || strings.Contains(d.Message, "%!") && !strings.Contains(source, "!") {
		t.Fatalf("%q: unfit to print: %q", source, d.Error())
	}
	if strings.TrimLeft(caret, " ") != "^" {
		t.Fatalf("%q: no caret in %q", source, d.Excerpt)
	}
	// Where each character is one column wide, the caret must stand under the one at Column.
	line := lines[d.Line-1]
	if strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' }) {
		return
	}
	under := []rune(excerpt + " ")[uniseg.StringWidth(caret)-1]
	if want := rune((line + " ")[d.Column-1]); under != want {
		t.Fatalf("%q: the caret is under %q, not %q:\n%v", source, under, want, d)
	}
}

func checkQuery(t *testing.T, source string) {
	t.Helper()
	query, err := lang.ParseQuery(source, nil)
	if lent := lang.LendQuery(source, nil, func(*lang.Query) error { return nil }); fmt.Sprint(lent) != fmt.Sprint(err) {
		t.Fatalf("%q: LendQuery gives %v, and ParseQuery %v", source, lent, err)
	}
	if err != nil {
		checkDiagnostic(t, source, err)
		return
	}
	for _, warning := range query.Warnings {
		checkDiagnostic(t, source, warning)
	}
	query.Uses(func(use lang.Use) {
		if again, err := lang.ParsePath(use.Path.String()); err != nil || !slices.Equal(again, use.Path) {
			t.Fatalf("%q: the path %s reads back as %v, %v", source, use.Path, again, err)
		}
	})
	if query.Terms == nil {
		checkRuns(t, source)
	}
}

// checkRuns holds the parser to its promise that a tree always compiles.
func checkRuns(t *testing.T, source string) {
	t.Helper()
	data := []byte(`{"a":1,"b":[{"a":"x"},2],"c":"2024-05-01","p":[1,2],"x":"5"}`)
	if _, err := hark.New().Explain(t.Context(), source, hark.Event{Data: data}); err != nil {
		t.Fatalf("%q parses, but does not run: %v", source, err)
	}
}

func checkFile(t *testing.T, source string) {
	t.Helper()
	count := 0
	for statement, err := range lang.ParseFile(source, nil) {
		if count++; count > len(source) {
			t.Fatalf("%q has more statements than bytes", source)
		}
		switch {
		case err != nil:
			checkDiagnostic(t, source, err)
		case statement.Query != nil:
			if _, err := lang.ParseQuery(statement.Text, nil); err != nil || lang.CheckID(statement.ID) != nil {
				t.Fatalf("%q: the statement %q does not stand alone: %v", source, statement.Text, err)
			}
		default:
			if _, _, err := lang.ParseTerm(statement.ID, statement.Text); err != nil {
				t.Fatalf("%q: the term %q does not stand alone: %v", source, statement.Text, err)
			}
		}
	}
}

func checkAll(t *testing.T, source string) {
	t.Helper()
	checkQuery(t, source)
	checkFile(t, source)
	checkFile(t, "SUBSCRIBE a "+source+";\nTERM b = "+source)
	if _, _, err := lang.ParseTerm("near", source); err != nil {
		checkDiagnostic(t, source, err)
	}
}

func FuzzParse(f *testing.F) {
	for line := range strings.Lines(read(f, "queries.txt") + read(f, "ranking.txt")) {
		f.Add(line)
	}
	f.Add(read(f, "statements.txt"))
	f.Add("curve(0: 1, 10km: 0.5)")
	f.Add("a = '\x1b[2J\u202e' AND\r\n\tb \xff")
	f.Add("within(p, '{\"e\u0301\u0301東東\": 1, x}')")
	f.Fuzz(checkAll)
}

func TestDamagedQueries(t *testing.T) {
	random := randomcase.New(1)
	pieces := append(strings.Fields("( ) [ ] ' \" ` , ; . - -- +- % ~= = NOT IS IN ANY EXISTS FROM MIN TERM 5km 東 \xff \x1b"), "\n", " ", "")
	for range 4000 {
		source := random.RoughQuery()
		for range random.IntN(3) {
			at := random.IntN(len(source) + 1)
			source = source[:at] + pieces[random.IntN(len(pieces))] + source[min(len(source), at+random.IntN(4)):]
		}
		checkAll(t, source)
	}
}

func TestParsePath(t *testing.T) {
	got, err := lang.ParsePath("PM2.5[10].`a.``b`.e\u0301")
	want := event.Path{{Key: "PM2"}, {Key: "5"}, {Index: 10, IsIndex: true}, {Key: "a.`b"}, {Key: "é"}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

package lang_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hark/hark/internal/lang"
)

var update = flag.Bool("update", false, "rewrite the golden files in testdata")

func read(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func compareWithGolden(t *testing.T, name, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(filepath.Join("testdata", name), []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(read(t, name), got); diff != "" {
		t.Errorf("%s differs; if that is right, run go test -update (-want +got):\n%s", name, diff)
	}
}

func messagesFor(queries string, declared lang.Declared) string {
	var out strings.Builder
	for line := range strings.Lines(queries) {
		line = strings.TrimSuffix(line, "\n")
		if strings.HasPrefix(line, "###") {
			fmt.Fprintf(&out, "\n%s\n", line)
			continue
		}
		switch query, err := lang.ParseQuery(line, declared); {
		case err != nil:
			fmt.Fprintln(&out, "error", err)
		case query.Warnings == nil:
			fmt.Fprintln(&out, "fine:", line)
		default:
			for _, warning := range query.Warnings {
				fmt.Fprintln(&out, "warning", warning)
			}
		}
	}
	return out.String()
}

func TestMessagesForQueries(t *testing.T) {
	compareWithGolden(t, "queries.golden", messagesFor(read(t, "queries.txt"), nil))
}

func TestMessagesForStatements(t *testing.T) {
	for _, lineEnd := range []string{"\n", "\r\n"} {
		var out strings.Builder
		for statement, err := range lang.ParseFile(strings.ReplaceAll(read(t, "statements.txt"), "\n", lineEnd), nil) {
			if err != nil {
				fmt.Fprintln(&out, "error", err)
				continue
			}
			fmt.Fprintf(&out, "line %d: %s is %s\n", statement.Line, statement.ID, statement.Text)
			if statement.Query != nil {
				for _, warning := range statement.Query.Warnings {
					fmt.Fprintln(&out, "warning", warning)
				}
			}
		}
		compareWithGolden(t, "statements.golden", out.String())
	}
}

func TestUnknownTerm(t *testing.T) {
	const source = "a IS clsoe AND b ~= huge"
	query, err := lang.ParseQuery(source, nil)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, use := range query.Terms {
		d := use.Unknown(source, []string{"cheap", "close"})
		got = append(got, fmt.Sprint(d.Column, " ", d.Message))
	}
	want := []string{
		"6 there is no term clsoe; did you mean close?",
		"21 there is no term huge; define it, as in TERM huge = falling(1, 5), or compare with =",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

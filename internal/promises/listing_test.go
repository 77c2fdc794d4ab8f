package promises

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hark/hark/internal/testkit"
)

var (
	update    = flag.Bool("update", false, "add what is new to the listings")
	writeData = flag.Bool("write-data", false, "write the sample data of the current format")
	afresh    = flag.Bool("afresh", false, "let -update and -write-data replace what no release has had")
)

// A judge returns the ways in which a listing breaks the promises of an earlier one.
type judge func(promised, current string) (breaks []string, err error)

// holdTo fails the test unless a file in testdata lists the present.
func holdTo(t *testing.T, name, current string, breaks judge) {
	t.Helper()
	if err := reconcile(filepath.Join("testdata", name), current, breaks, *update, *afresh); err != nil {
		t.Error(err)
	}
}

func reconcile(path, current string, breaks judge, update, afresh bool) error {
	if update && afresh {
		return os.WriteFile(path, []byte(current), 0o644)
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; a first listing needs -update -afresh", err)
	}
	promised := strings.ReplaceAll(string(data), "\r\n", "\n")
	if err != nil || promised == current {
		return err
	}
	switch broken, err := breaks(promised, current); {
	case err != nil:
		return err
	case broken != nil:
		return fmt.Errorf("this breaks what %s promises:\n%s", path, strings.Join(broken, "\n"))
	case update:
		return os.WriteFile(path, []byte(current), 0o644)
	}
	return fmt.Errorf("%s is out of date. If this is to be promised for good, run go test ./internal/promises -update\n%s",
		path, strings.Join(linesOnlyIn(current, promised), "\n"))
}

// listOf makes a listing in which each line is a promise.
func listOf(lines []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), "\n") + "\n"
}

// lostLines is the judge of such a listing.
func lostLines(promised, current string) ([]string, error) {
	return linesOnlyIn(promised, current), nil
}

func linesOnlyIn(text, other string) []string {
	others := strings.Split(other, "\n")
	slices.Sort(others)
	var only []string
	for line := range strings.SplitSeq(text, "\n") {
		if _, found := slices.BinarySearch(others, line); !found {
			only = append(only, line)
		}
	}
	return only
}

// A change is made up, to try a judge on. Broken is a part of the complaint, or "" if it is no break.
type change struct{ from, to, broken string }

func tryChanges(t *testing.T, original string, list func(string) string, breaks judge, changes []change) {
	t.Helper()
	promised := list(original)
	for _, c := range changes {
		if !strings.Contains(original, c.from) {
			t.Fatalf("the original has no %s", c.from)
		}
		broken, err := breaks(promised, list(strings.Replace(original, c.from, c.to, 1)))
		if said := strings.Join(broken, "\n"); err != nil || (said == "") != (c.broken == "") || !strings.Contains(said, c.broken) {
			t.Errorf("from %s to %s: got %q, %v; want %q", c.from, c.to, said, err, c.broken)
		}
	}
}

func TestAListingTakesAdditionsOnRequestAndBreaksOnlyAfresh(t *testing.T) {
	const promised, added, broken = "a\nb\n", "a\nb\nc\n", "a\nc\n"
	for _, c := range []struct {
		current        string
		update, afresh bool
		passes         bool
	}{
		{promised, false, false, true},
		{added, false, false, false},
		{added, true, false, true},
		{broken, false, false, false},
		{broken, true, false, false},
		{broken, false, true, false},
		{broken, true, true, true},
	} {
		path := filepath.Join(t.TempDir(), "listing")
		testkit.Check(t, os.WriteFile(path, []byte(promised), 0o600))
		err, want := reconcile(path, c.current, lostLines, c.update, c.afresh), promised
		if c.passes {
			want = c.current
		}
		if after := string(testkit.Must(os.ReadFile(path))(t)); (err == nil) != c.passes || after != want {
			t.Errorf("%+v: got %v, and the file has %q", c, err, after)
		}
	}
	if reconcile(filepath.Join(t.TempDir(), "missing"), promised, lostLines, true, false) == nil {
		t.Error("deleting a listing is a way round it")
	}
}

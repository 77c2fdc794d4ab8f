package input

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestSorterAgreesWithAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	// All in memory, a few runs, more runs than one merge takes, and nothing.
	for _, c := range []struct{ items, memory int }{{2000, 0}, {2000, 30_000}, {2000, 500}, {0, 0}} {
		folder := t.TempDir()
		sorter := NewSorter(folder, c.memory)
		var want, got []Item
		for seq := range c.items {
			at := time.Unix((random.Int64N(9)-4)*1e10, random.Int64N(3)).UTC()
			item := Item{at, uint64(c.items - seq), fmt.Sprint("t", random.IntN(3)), fmt.Append(nil, random.Int64())}
			if err := sorter.Add(item); err != nil {
				t.Fatal(err)
			}
			want = append(want, item)
		}
		if spills := sorter.spilled != nil; spills != (c.memory > 0) || len(sorter.spilled.runs()) > maxRuns {
			t.Errorf("%v: spilled %d runs", c, len(sorter.spilled.runs()))
		}
		for {
			item, err := sorter.Next()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
			item.Data = slices.Clone(item.Data)
			got = append(got, item)
		}
		slices.SortStableFunc(want, func(a, b Item) int { return a.Time.Compare(b.Time) })
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%v:\n%.1000s", c, diff)
		}
		if err := sorter.Close(); err != nil {
			t.Error(err)
		}
		if left, _ := os.ReadDir(folder); len(left) > 0 {
			t.Errorf("%v: left %v behind", c, left)
		}
	}
}

func TestSorterWithoutAFolder(t *testing.T) {
	sorter := NewSorter(filepath.Join(t.TempDir(), "absent"), 1)
	if err := sorter.Add(Item{}); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("got %v", err)
	}
}

package table

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestForksAgreeWithMaps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	tables, models := []*Table{{}}, []map[string]string{{}}
	scratch := &Scratch{Path: filepath.Join(t.TempDir(), "scratch")}
	for round := range 12 {
		table, model := new(tables[round].Fork()), maps.Clone(models[round])
		for i := range 8000 {
			key := fmt.Sprint(random.IntN(9000))
			if round%3 == 1 && i%3000 == 0 {
				runtime.GC()
				if err := table.Spill(scratch, 0); err != nil {
					t.Fatal(err)
				}
			}
			if round%4 == 3 {
				key = fmt.Sprint(i) // Empties whole branches.
			}
			if round%4 == 3 || random.IntN(4) == 0 {
				table.Delete(key)
				delete(model, key)
			} else {
				model[key] = fmt.Sprint(random.Int())
				table.Set(key, []byte(model[key]))
			}
		}
		tables, models = append(tables, table), append(models, model)
	}
	for i, table := range tables {
		for n := range 9000 {
			want, wanted := models[i][fmt.Sprint(n)]
			if got, found := table.Get(fmt.Sprint(n)); got != want || found != wanted {
				t.Fatalf("fork %d, key %d: got %q, want %q", i, n, got, want)
			}
		}
		for _, span := range [][2]string{{"", ""}, {"8", ""}, {"12", "5"}, {"x", ""}} {
			var got, want []string
			for key, value := range table.Scan(span[0], span[1]) {
				got = append(got, key+"="+value)
			}
			for _, key := range slices.Sorted(maps.Keys(models[i])) {
				if rest, fits := strings.CutPrefix(key, span[0]); fits && rest > span[1] {
					want = append(want, rest+"="+models[i][key])
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("fork %d, scan %q: got %d entries, want %d", i, span, len(got), len(want))
			}
		}
	}
}

func TestTheScratchFileLevelsOff(t *testing.T) {
	scratch, table := &Scratch{Path: filepath.Join(t.TempDir(), "scratch")}, Table{}
	var first int64
	for round := range 40 {
		table = table.Fork()
		for i := range 1000 {
			table.Set(fmt.Sprint(i), fmt.Appendf(nil, "%3d", round))
		}
		if err := table.Spill(scratch, 0); err != nil {
			t.Fatal(err)
		}
		if round == 0 {
			first = scratch.end
		}
		runtime.GC()
		time.Sleep(time.Millisecond) // Cleanups run on a goroutine of their own.
	}
	if got, _ := table.Get("7"); first == 0 || scratch.end > 20*first || got != " 39" {
		t.Errorf("the file grew from %d to %d bytes, and has %q", first, scratch.end, got)
	}
}

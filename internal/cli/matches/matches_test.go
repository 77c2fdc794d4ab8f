package matches

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hark/hark/internal/engine"
)

// randomIDs are distinct, and share prefixes of every length around that of a key.
func randomIDs(random *rand.Rand, n int) []string {
	alphabet := []string{"ab", "0123456789", "-.09:@AZ_az"}[random.IntN(3)]
	ids := make(map[string]bool)
	var inOrder []string
	for range n {
		id := []byte(strings.Repeat("p", []int{0, 0, 3, 7, 8, 16, 100}[random.IntN(7)]))
		for range 1 + random.IntN(20) {
			id = append(id, alphabet[random.IntN(len(alphabet))])
		}
		if !ids[string(id)] {
			ids[string(id)], inOrder = true, append(inOrder, string(id))
		}
	}
	return inOrder
}

func compareNotes(a, b engine.Notification) int {
	return cmp.Or(cmp.Compare(b.Degree, a.Degree), strings.Compare(a.Subscription, b.Subscription))
}

func TestOrderAgreesWithPlainSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var sorter Sorter
	for round := range 400 {
		var notes []engine.Notification
		degrees := []int{1, 4, 1_000_000}[round%3]
		for _, id := range randomIDs(random, random.IntN(1<<random.IntN(12))) {
			notes = append(notes, engine.Notification{Subscription: id, Degree: float64(1+random.IntN(degrees)) / float64(degrees)})
		}
		var got []engine.Notification
		for _, key := range sorter.Order(notes) {
			got = append(got, notes[key.At])
		}
		slices.SortFunc(notes, compareNotes)
		if !slices.EqualFunc(got, notes, func(a, b engine.Notification) bool { return compareNotes(a, b) == 0 }) {
			t.Fatalf("round %d:\ngot  %v\nwant %v", round, got, notes)
		}
	}
}

func TestTotalsAgreeWithMap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 60 {
		// The last two have the same address.
		twins := strings.Clone("twins")
		ids := append(randomIDs(random, random.IntN(500)), twins[:4], twins)
		want := make(map[string]uint64)
		for _, id := range ids {
			want[id] = 0
		}
		tallies := []*Tally{{}, {}, {}}
		for range random.IntN(3000) {
			id := ids[random.IntN(len(ids))]
			if want[id]++; random.IntN(10) == 0 {
				id = strings.Clone(id)
			}
			tallies[random.IntN(2)].Add([]engine.Notification{{Subscription: id}})
		}
		var order []string
		for id, count := range Totals(ids, tallies) {
			if order = append(order, id); count != want[id] {
				t.Fatalf("round %d: %s has %d, want %d", round, id, count, want[id])
			}
		}
		if !slices.Equal(order, slices.Sorted(maps.Keys(want))) {
			t.Fatalf("round %d: the ids are %v", round, order)
		}
	}
}

// BenchmarkEvent takes 500 of a million subscriptions at a time.
func BenchmarkEvent(b *testing.B) {
	const size = 500
	notes := make([]engine.Notification, 1_000_000)
	for i := range notes {
		notes[i] = engine.Notification{Subscription: "s" + strconv.Itoa(i), Degree: 1}
	}
	rand.New(rand.NewPCG(5, 6)).Shuffle(len(notes), func(i, j int) { notes[i], notes[j] = notes[j], notes[i] })
	var sorter Sorter
	var tally Tally
	scratch := make([]engine.Notification, size)
	for _, job := range []struct {
		name string
		run  func([]engine.Notification)
	}{
		{"order", func(some []engine.Notification) { sorter.Order(some) }},
		{"plain sort", func(some []engine.Notification) { slices.SortFunc(append(scratch[:0], some...), compareNotes) }},
		{"count", tally.Add},
	} {
		b.Run(job.name, func(b *testing.B) {
			for at := 0; b.Loop(); at = (at + size) % len(notes) {
				job.run(notes[at : at+size])
			}
		})
	}
}

package intern

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
)

type entry struct {
	space uint32
	text  string
}

func checkGeneration(t *testing.T, g *Generation[entry], ids map[entry]ID) {
	for e, id := range ids {
		hash := g.Begin(e.space, Bytes(e.text))
		g.Continue(hash)
		space, text := g.Entry(id)
		if g.Lookup(e.space, Bytes(e.text)) != id || g.Finish(hash, e.space, Bytes(e.text)) != id || g.Value(id) != e || (entry{space, string(text)}) != e {
			t.Errorf("%v is no longer entry %d", e, id)
			return
		}
		// The writer may be adding this one, but it can never be taken for another.
		if other := g.Lookup(e.space+1, Bytes(e.text)); other != 0 && g.Value(other) != (entry{e.space + 1, e.text}) {
			t.Errorf("%v is found in the next space as %v", e, g.Value(other))
			return
		}
	}
}

func TestAgainstAMapWhileReadersHoldOldGenerations(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	table := NewTable[entry]()
	ids, uses := make(map[entry]ID), make(map[entry]int)
	var held []entry
	var readers sync.WaitGroup
	defer readers.Wait()
	const mostHeld = 600
	for step := range 100_000 {
		// The table swells and drains in turn.
		if wanted := mostHeld * (step / 5000 % 2); len(held) > random.IntN(wanted+5) {
			at := random.IntN(len(held))
			e := held[at]
			held[at], held = held[len(held)-1], held[:len(held)-1]
			table.Release(ids[e])
			if uses[e]--; uses[e] == 0 {
				delete(ids, e)
			}
			continue
		}
		e := entry{random.Uint32N(3), strings.Repeat(fmt.Sprint(random.IntN(1<<random.IntN(16))), random.IntN(1<<random.IntN(8)+1))}
		id, known := ids[e]
		if known && step%2 == 0 {
			table.Retain(id)
		} else if ids[e] = table.Acquire(e.space, Bytes(e.text), func() entry { return e }); known && ids[e] != id {
			t.Fatalf("%v moved from %d to %d", e, id, ids[e])
		}
		held, uses[e] = append(held, e), uses[e]+1
		if capacity := table.Current().Capacity(); table.Uses(ids[e]) != uses[e] || ids[e] == 0 || int(ids[e]) >= capacity || capacity > 4*mostHeld {
			t.Fatalf("%v is entry %d of %d with %d uses, want %d uses", e, ids[e], capacity, table.Uses(ids[e]), uses[e])
		}
		if step%50 == 0 {
			generation, snapshot := table.Current(), maps.Clone(ids)
			readers.Go(func() { checkGeneration(t, generation, snapshot) })
			defer checkGeneration(t, generation, snapshot)
		}
	}
	if id := table.Current().Lookup(0, Bytes("never added")); id != 0 {
		t.Errorf("found entry %d", id)
	}
}

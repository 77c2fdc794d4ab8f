package cluster

import (
	"slices"
	"testing"
	"time"
)

func TestANodeKeepsItsPartitionsForAsLongAsItCountsOnThem(t *testing.T) {
	r := &Roster{Holders: []string{"brief", "long"}}
	watcher := &Member{options: Options{Lease: time.Second}, born: time.Now(), sightings: make(map[string]sighting)}
	watcher.leaseEnd.Store(int64(time.Hour))
	for id, lease := range map[string]time.Duration{"brief": time.Second, "long": time.Hour} {
		if err := (&Member{options: Options{Node: Node{ID: id}, Lease: lease}}).enter(r); err != nil {
			t.Fatal(err)
		}
		watcher.sightings[id] = sighting{r.Nodes[r.indexOf(id)], time.Now().Add(-time.Minute)}
	}
	if watcher.evict(r); !slices.Equal(r.Holders, []string{"", "long"}) {
		t.Errorf("after a silent minute the holders are %q", r.Holders)
	}
}

package cluster

import (
	"cmp"
	"slices"
	"time"
)

// A Node is one process of the broker.
type Node struct {
	// ID belongs to its data folder, so that a restart need not wait for the lease of the last run.
	ID      string `json:"id"`
	Name    string `json:"name"`
	URL     string `json:"url"`
	Version string `json:"version"`
	// Settings are those in which nodes should agree, as words of the form name=value.
	Settings string `json:"settings"`
}

// A Roster is the one value on which the nodes agree. Each renews its lease by replacing it.
type Roster struct {
	Nodes []Entry `json:"nodes"`
	// Holders has a node's ID, or "", for each partition.
	Holders []string `json:"holders"`
}

// An Entry is a node that is taken to be alive.
type Entry struct {
	Node
	// Run is the same for the life of a process, and Beat changes at each renewal.
	Run  string `json:"run"`
	Beat uint64 `json:"beat"`
	// Lease is how long the node counts on a renewal.
	Lease time.Duration `json:"lease"`
}

// Holder returns the node that holds a partition.
func (r *Roster) Holder(partition int) (Entry, bool) {
	if at := r.indexOf(r.Holders[partition]); at >= 0 {
		return r.Nodes[at], true
	}
	return Entry{}, false
}

func (r *Roster) indexOf(id string) int {
	return slices.IndexFunc(r.Nodes, func(e Entry) bool { return e.ID == id })
}

func (r *Roster) remove(id string) {
	r.Nodes = slices.DeleteFunc(r.Nodes, func(e Entry) bool { return e.ID == id })
	for i, holder := range r.Holders {
		if holder == id {
			r.Holders[i] = ""
		}
	}
}

// rebalance moves a node towards its share of some partitions of one kind, whose holders are given. It
// takes those that are free, and returns those that the node should give up. Nobody takes from a live node,
// so two never run one partition while both have leases.
func (r *Roster) rebalance(id string, holders []string) (surplus []int) {
	counts := make(map[string]int)
	for _, holder := range holders {
		counts[holder]++
	}
	// The remainder goes to those that have most already, so that little moves.
	ranked := slices.SortedFunc(slices.Values(r.Nodes), func(a, b Entry) int {
		return cmp.Or(cmp.Compare(counts[b.ID], counts[a.ID]), cmp.Compare(a.ID, b.ID))
	})
	share := len(holders) / len(ranked)
	if slices.ContainsFunc(ranked[:len(holders)%len(ranked)], func(e Entry) bool { return e.ID == id }) {
		share++
	}
	wanted, kept := share-counts[id], 0
	for i, holder := range holders {
		switch {
		case holder == "" && wanted > 0:
			holders[i] = id
			wanted--
		case holder == id && kept < share:
			kept++
		case holder == id:
			surplus = append(surplus, i)
		}
	}
	return surplus
}

// Package cluster says which node runs which partition, and carries questions between nodes.
package cluster

import "context"

// A Member is this node.
type Member struct{ seats []seat }

// Alone returns a member that holds every partition for good.
func Alone(partitions int) *Member {
	m := &Member{seats: make([]seat, partitions)}
	for i := range m.seats {
		m.seats[i].taken = make(chan struct{})
		m.seats[i].take()
	}
	return m
}

func (m *Member) leaseStands() bool { return true }

// NewQuestion returns a function that has answer run by the holder of a partition.
func NewQuestion[Q, A any](_ *Member, _ string, answer func(context.Context, int, Q) (A, error)) func(context.Context, int, Q) (A, error) {
	return answer
}

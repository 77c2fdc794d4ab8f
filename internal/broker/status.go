package broker

import (
	"slices"

	"github.com/hark/hark/internal/broker/cluster"
)

// A Node is one process of the broker.
type Node = cluster.Node

// Status is the whole broker as one node sees it.
type Status struct {
	// Stats has, for other nodes' partitions, what those last reported.
	Stats
	Clustered bool
	// Healthy says that each partition has a node, and that this one has its lease.
	Healthy bool
	// Node is the id of the one that answers.
	Node   string
	Roster *cluster.Roster
	// Warnings say what weakens the promise, or is wrong now.
	Warnings []string
}

// Status returns the nodes and their partitions, for an admin. It needs no quorum.
func (s *Session) Status() (Status, error) {
	if err := s.may(Admin); err != nil {
		return Status{}, err
	}
	b := s.broker
	status := Status{Stats: b.Stats(), Clustered: b.journal.Shared(), Node: b.peers.id, Roster: b.member.Roster()}
	status.Healthy = b.member.HasLease() && !slices.Contains(status.Roster.Holders, "")
	if !b.member.HasLease() {
		status.Warnings = append(status.Warnings, "this node cannot renew its lease, as NATS does not answer; what it shows is out of date")
	}
	for _, finding := range b.peers.findings {
		if finding.Weakens {
			status.Warnings = append(status.Warnings, finding.Text)
		}
	}
	b.peers.mutex.Lock()
	defer b.peers.mutex.Unlock()
	for number := range status.Partitions {
		if p := &status.Partitions[number]; !p.Held {
			reported := b.peers.reports[number].Stats
			reported.Calls, reported.Seq = p.Calls, p.Seq
			p.Stats = reported
		}
	}
	return status, nil
}

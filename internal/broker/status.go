package broker

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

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
	status.Warnings = append(status.Warnings, b.disagreements(status.Roster)...)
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

// commonSettings are those by which a channel's notifications would depend on the node that has its partition.
func (c *Config) commonSettings() string {
	// A declaration may hold a password.
	functions := sha256.Sum256(fmt.Appendf(nil, "%q", slices.Sorted(slices.Values(c.Functions))))
	limits, exports := c.Engine.Limits, sha256.Sum256(fmt.Appendf(nil, "%q", slices.Sorted(slices.Values(c.Site.Exports))))
	return fmt.Sprintf("retention-age=%d retention-size=%d max-window-events=%d max-window-size=%d max-repeat-keys=%d functions=%x site=%s link-delay=%d link-export=%x",
		c.RetentionAge, c.RetentionBytes, limits.Events, limits.Bytes, limits.Keys, functions[:8], c.Site.Name, c.Site.Delay, exports[:8])
}

// disagreements has a warning for each node whose common settings are not this one's.
func (b *Broker) disagreements(roster *cluster.Roster) (warnings []string) {
	own := strings.Fields(b.config.commonSettings())
	for _, node := range roster.Nodes {
		var names []string
		for setting := range strings.FieldsSeq(node.Settings) {
			if name, _, _ := strings.Cut(setting, "="); !slices.Contains(own, setting) {
				names = append(names, name)
			}
		}
		if names != nil {
			warnings = append(warnings, fmt.Sprintf("the node %s differs from this one in %s: what a channel gets, or keeps, depends on which node has its partition",
				node.Name, strings.Join(names, ", ")))
		}
	}
	return warnings
}

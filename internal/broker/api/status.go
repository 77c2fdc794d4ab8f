package api

import (
	"cmp"
	"slices"
)

// Status is the whole broker, as the node that answers sees it.
type Status struct {
	Node          string            `json:"node" doc:"The name of the node that answers."`
	Clustered     bool              `json:"clustered"`
	Healthy       bool              `json:"healthy" doc:"Each partition has a node, and NATS answers."`
	LastSeq       uint64            `json:"last_seq"`
	Subscriptions uint64            `json:"subscriptions"`
	Nodes         []NodeStatus      `json:"nodes"`
	Partitions    []PartitionStatus `json:"partitions"`
	Warnings      []string          `json:"warnings" doc:"What weakens the promise, or is wrong now."`
}

// A NodeStatus is one process.
type NodeStatus struct {
	Name          string `json:"name"`
	URL           string `json:"url" doc:"Where it listens, as it sees that itself."`
	Version       string `json:"version"`
	Partitions    []int  `json:"partitions"`
	Subscriptions int    `json:"subscriptions"`
}

// A PartitionStatus is one share of the channels.
type PartitionStatus struct {
	Number        int    `json:"number"`
	Calls         bool   `json:"calls" doc:"It is for channels that call functions."`
	Node          string `json:"node" doc:"Empty while it moves."`
	Subscriptions int    `json:"subscriptions"`
	LagEvents     uint64 `json:"lag_events"`
	LagBytes      uint64 `json:"lag_bytes"`
	Notifications uint64 `json:"notifications" doc:"Those that its node has stored since that started."`
	FunctionCalls uint64 `json:"function_calls"`
}

func getStatus(c *call) error {
	s, err := c.session.Status()
	if err != nil {
		return err
	}
	status := Status{Clustered: s.Clustered, Healthy: s.Healthy, LastSeq: s.LastSeq, Subscriptions: s.Subscriptions, Warnings: s.Warnings}
	for number, p := range s.Partitions {
		holder, _ := s.Roster.Holder(number)
		status.Partitions = append(status.Partitions, PartitionStatus{
			number, p.Calls, holder.Name, p.Subscriptions, s.LastSeq - min(p.Seq, s.LastSeq), p.LagBytes, p.Notifications, p.FunctionCalls,
		})
	}
	for _, entry := range s.Roster.Nodes {
		node := NodeStatus{Name: entry.Name, URL: entry.URL, Version: entry.Version, Partitions: s.Roster.HeldBy(entry.ID)}
		for _, number := range node.Partitions {
			node.Subscriptions += s.Partitions[number].Subscriptions
		}
		if status.Nodes = append(status.Nodes, node); entry.ID == s.Node {
			status.Node = entry.Name
		}
	}
	slices.SortFunc(status.Nodes, func(a, b NodeStatus) int { return cmp.Compare(a.Name, b.Name) })
	return c.answer(status)
}

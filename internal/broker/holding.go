package broker

import (
	"context"
	"fmt"
	"sync"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/cluster"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
)

// A Hold is this node's turn at a partition.
type Hold = cluster.Hold

// Leading is the partition whose holder also does the work that only one node should.
const Leading = 0

// Partitions returns the number of all partitions.
func (b *Broker) Partitions() int { return b.layout.Total() }

// PartitionOf returns a channel's partition.
func (b *Broker) PartitionOf(feed catalog.Feed) int { return b.layout.Of(feed) }

// Journal is for the parts of the server that store something of their own.
func (b *Broker) Journal() *journal.Journal { return b.journal }

// Ledger is for the parts of the server that follow the log.
func (b *Broker) Ledger() *ledger.Ledger { return b.ledger }

// WhileHolding runs a job for each partition that this node holds, now or later, until stop is called. The job's
// context ends before the partition goes to another node. A job may return nil at once; any error ends the broker.
func (b *Broker) WhileHolding(name string, job func(context.Context, Hold) error) (stop func()) {
	ctx, cancel := context.WithCancel(b.life)
	var running sync.WaitGroup
	for number := range b.partitions {
		running.Go(func() {
			if err := b.member.During(ctx, number, job); err != nil {
				b.fail(fmt.Sprintf("%s in partition %d", name, number), err)
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// NewQuestion returns a function that has answer run by the node that holds a partition, which may be this one.
// Between nodes, both types go by encoding/gob, and of an error only its text and reason. While no node holds the
// partition, the error is ErrUnavailable. Each name is used once.
func NewQuestion[Q, A any](b *Broker, name string, answer func(ctx context.Context, partition int, question Q) (A, error)) func(context.Context, int, Q) (A, error) {
	return cluster.NewQuestion(b.member, name, answer)
}

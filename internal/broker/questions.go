package broker

import (
	"context"
	"sync"
	"time"

	"github.com/hark/hark/internal/audit"
	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/matcher"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/notice"
)

// settleTime is how long a question about the present waits for a partition that is behind.
const settleTime = time.Second

// questions are all that the broker needs of a partition's engine, which runs on one node.
type questions struct {
	progress   func(ctx context.Context, partition int, step uint64) (matcher.Progress, error)
	members    func(ctx context.Context, partition int, sub Subscription) ([]notice.Notification, error)
	candidates func(ctx context.Context, partition int, probe probe) ([]string, error)
	columns    func(ctx context.Context, partition int, step uint64) (columns, error)
}

// A probe asks which of an owner's subscriptions, as they are at a step or later, an event may pass.
type probe struct {
	Owner string
	Step  uint64
	Event Event
}

// columns are the names that a partition's subscriptions looked for at a step.
type columns struct {
	Names []string
	Step  uint64
}

func (b *Broker) takeQuestions() {
	b.ask = questions{
		progress: NewQuestion(b, "progress", func(ctx context.Context, number int, step uint64) (matcher.Progress, error) {
			err := b.partitions[number].Step.Wait(ctx, step)
			return b.partitions[number].Progress(), err
		}),
		members: NewQuestion(b, "members", func(_ context.Context, number int, sub Subscription) ([]notice.Notification, error) {
			machine, err := b.partitions[number].Machine()
			if err != nil {
				return nil, err
			}
			return machine.Members(&sub), nil
		}),
		candidates: NewQuestion(b, "candidates", b.candidatesHere),
		columns:    NewQuestion(b, "columns", b.columnsHere),
	}
}

// reaches gives a partition of this node some time to get to a step.
func (b *Broker) reaches(ctx context.Context, number int, step uint64) bool {
	ctx, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	return b.partitions[number].Step.Wait(ctx, step) == nil
}

func (b *Broker) candidatesHere(ctx context.Context, number int, p probe) (ids []string, err error) {
	if !b.reaches(ctx, number, p.Step) {
		return nil, refusal.New(ErrUnavailable, "partition %d is behind", number)
	}
	machine, err := b.partitions[number].Machine()
	if err != nil {
		return nil, err
	}
	state := b.catalog()
	err = machine.Candidates(p.Event, func(feed catalog.Feed, id string) {
		// Another owner's may have the same id.
		if sub, exists := state.Subscription(p.Owner, id); exists && sub.Feed == feed {
			ids = append(ids, id)
		}
	})
	return ids, err
}

func (b *Broker) columnsHere(ctx context.Context, number int, step uint64) (c columns, err error) {
	b.reaches(ctx, number, step)
	c.Step = b.partitions[number].Step.Load()
	machine, err := b.partitions[number].Machine()
	if err != nil {
		return c, err
	}
	for _, path := range machine.Paths() {
		c.Names = append(c.Names, audit.ColumnsOf(path)...)
	}
	return c, nil
}

// An answer is one partition's.
type answer[A any] struct {
	value A
	err   error
}

// gather puts a question to all partitions at once.
func gather[Q, A any](ctx context.Context, b *Broker, ask func(context.Context, int, Q) (A, error), question Q) []answer[A] {
	answers := make([]answer[A], len(b.partitions))
	var asking sync.WaitGroup
	for number := range answers {
		asking.Go(func() { answers[number].value, answers[number].err = ask(ctx, number, question) })
	}
	asking.Wait()
	return answers
}

// settle waits until a partition's notifications up to a step can be read.
func (b *Broker) settle(ctx context.Context, number int, step uint64) error {
	p := b.partitions[number]
	if p.Step.Load() < step && !b.member.Holds(number) {
		// Without an answer, the holder's next report will do.
		patience, cancel := context.WithTimeout(ctx, settleTime)
		progress, err := b.ask.progress(patience, number, step)
		if cancel(); err == nil {
			p.Learn(progress)
		}
	}
	if err := p.Step.Wait(ctx, step); err != nil {
		return err
	}
	return b.feeds.Indexed(number).Wait(ctx, p.Stream.Last())
}

// catchUp gives a feed's partition some time to reach a step, and reports whether it has.
func (b *Broker) catchUp(ctx context.Context, feed catalog.Feed, step uint64, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return b.settle(ctx, b.layout.Of(feed), step) == nil
}

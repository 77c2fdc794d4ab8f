package cluster

import (
	"context"
	"sync"
)

// A Hold is this node's turn at a partition.
type Hold struct {
	Partition int
	member    *Member
	turn      *turn
}

// Valid reports whether the lease surely still stands. Ask right before an effect that no fence
// guards, such as sending a webhook. It is false for a while after a freeze, and without a quorum.
func (h Hold) Valid() bool { return h.member.HasLease() && h.turn.life.Err() == nil }

// Await returns once the hold is valid.
func (h Hold) Await(ctx context.Context) error {
	for seen := h.member.renewals.Load(); !h.Valid(); seen = h.member.renewals.Load() {
		if err := h.member.renewals.Wait(ctx, seen+1); err != nil {
			return err
		}
	}
	return nil
}

// A seat is where the jobs of one partition wait for this node's turns.
type seat struct {
	mutex sync.Mutex
	// turn is nil while the partition is not held, and taken is closed when it next is.
	turn  *turn
	taken chan struct{}
}

type turn struct {
	life context.Context
	end  context.CancelFunc
	jobs sync.WaitGroup
}

func (s *seat) take() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.turn == nil {
		s.turn = new(turn)
		s.turn.life, s.turn.end = context.WithCancel(context.Background())
		close(s.taken)
	}
}

// leave ends the turn, and returns what waits for its jobs.
func (s *seat) leave() (wait func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	t := s.turn
	if t == nil {
		return func() {}
	}
	s.turn, s.taken = nil, make(chan struct{})
	t.end()
	return t.jobs.Wait
}

// join counts a job in on the present turn. Without one, it returns what tells of the next.
func (s *seat) join() (*turn, <-chan struct{}) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.turn != nil {
		s.turn.jobs.Add(1)
	}
	return s.turn, s.taken
}

// Holds reports whether it is this node's turn at a partition.
func (m *Member) Holds(partition int) bool {
	_, held := m.Turn(partition)
	return held
}

// Turn returns a context that ends with this node's present turn at a partition.
func (m *Member) Turn(partition int) (_ context.Context, held bool) {
	s := &m.seats[partition]
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.turn == nil {
		return nil, false
	}
	return s.turn.life, true
}

// During runs a job once in each of this node's turns at a partition, until ctx is done or the job fails.
func (m *Member) During(ctx context.Context, partition int, job func(context.Context, Hold) error) error {
	for ctx.Err() == nil {
		t, taken := m.seats[partition].join()
		if t == nil {
			select {
			case <-taken:
			case <-ctx.Done():
			}
			continue
		}
		within, cancel := context.WithCancel(ctx)
		unhook := context.AfterFunc(t.life, cancel)
		err := job(within, Hold{partition, m, t})
		if t.jobs.Done(); err == nil {
			<-within.Done()
		}
		failed := within.Err() == nil
		unhook()
		if cancel(); failed {
			return err
		}
	}
	return nil
}

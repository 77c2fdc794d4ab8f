package broker

import (
	"context"
	"sync"

	"github.com/hark/hark/internal/broker/refusal"
)

const (
	// maxDryRuns bounds the long ones that run at once. Others wait for their turn.
	maxDryRuns = 4
	// watchShares is how many subscribers it takes to open all the watches.
	watchShares = 10
)

// shares keep one subscriber from taking all the places for dry runs and watches.
type shares struct {
	mutex sync.Mutex
	// owners has only those with something under way or waiting.
	owners map[string]*share
}

type share struct {
	// turn is held during a dry run, and while that waits for a place.
	turn             chan struct{}
	dryRuns, watches int
	watchCost        uint64
}

// changeShare calls edit with the session's share. An admin gets one of its own each time, and so is not limited.
func (s *Session) changeShare(edit func(*share)) {
	all, owner := &s.broker.shares, s.grant.Owner
	if s.grant.Role != Subscriber {
		edit(&share{turn: make(chan struct{}, 1)})
		return
	}
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if all.owners == nil {
		all.owners = make(map[string]*share)
	}
	if all.owners[owner] == nil {
		all.owners[owner] = &share{turn: make(chan struct{}, 1)}
	}
	own := all.owners[owner]
	if edit(own); own.dryRuns+own.watches == 0 {
		delete(all.owners, owner)
	}
}

// beginDryRun waits for the owner's turn, and then for a place. The caller calls end.
func (s *Session) beginDryRun(ctx context.Context) (_ context.Context, end func(), err error) {
	ctx, cancel := s.broker.during(ctx)
	var turn chan struct{}
	s.changeShare(func(own *share) { turn, own.dryRuns = own.turn, own.dryRuns+1 })
	var held []chan struct{}
	end = func() {
		for _, places := range held {
			<-places
		}
		s.changeShare(func(own *share) { own.dryRuns-- })
		cancel()
	}
	for _, places := range [...]chan struct{}{turn, s.broker.dryRuns} {
		select {
		case places <- struct{}{}:
			held = append(held, places)
		case <-ctx.Done():
			end()
			return nil, nil, context.Cause(ctx)
		}
	}
	return ctx, end, nil
}

// beginWatch takes a place if there is one. The caller calls endWatch with the same cost.
func (s *Session) beginWatch(cost uint64) (err error) {
	places, quota := s.broker.watches, s.grant.Quota.Cost
	s.changeShare(func(own *share) {
		if own.watches >= max(1, cap(places)/watchShares) {
			err = refusal.New(ErrBusy, "%d watches are open, which is the limit for one owner; save a subscription instead", own.watches)
			return
		}
		if own.watches > 0 && quota > 0 && own.watchCost+cost > quota {
			err = refusal.New(ErrQuota, "this would bring the cost of the open watches to %d, and the token's quota is %d", own.watchCost+cost, quota)
			return
		}
		select {
		case places <- struct{}{}:
			own.watches, own.watchCost = own.watches+1, own.watchCost+cost
		default:
			err = refusal.New(ErrBusy, "%d watches are open, which is the limit; save a subscription instead", cap(places))
		}
	})
	return err
}

func (s *Session) endWatch(cost uint64) {
	<-s.broker.watches
	s.changeShare(func(own *share) { own.watches, own.watchCost = own.watches-1, own.watchCost-cost })
}

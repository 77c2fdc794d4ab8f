package function

import (
	"context"
	"errors"
	"sync"
	"time"
)

var errStuck = errors.New("every call that it may have at once has timed out and not returned")

// slots bounds the attempts under way, overdue ones included. Callers wait in
// order, and for as long as the queue moves: a busy function is not a failed
// one. They give up once every slot has been overdue for the time of patience.
type slots struct {
	taken    chan struct{}
	patience time.Duration

	mutex   sync.Mutex
	overdue int
	alarm   *time.Timer // Set while every slot is overdue. It closes stuck.
	stuck   chan struct{}
}

func newSlots(limit int, patience time.Duration) *slots {
	return &slots{taken: make(chan struct{}, limit), patience: patience, stuck: make(chan struct{})}
}

// take waits for a slot. A caller that brings an overdue attempt parts with
// that attempt's slot, or has it back if the attempt ends first, so that a
// retry need not go through the whole queue.
func (s *slots) take(ctx context.Context, overdue <-chan response) (err error) {
	if overdue == nil {
		select {
		case s.taken <- struct{}{}:
			return nil
		default:
		}
	}
	s.mutex.Lock()
	stuck := s.stuck
	s.mutex.Unlock()
	select {
	case <-overdue:
		s.unmarkOverdue()
		return nil
	case s.taken <- struct{}{}:
	case <-stuck:
		err = errStuck
	case <-ctx.Done():
		err = ctx.Err()
	}
	if overdue != nil {
		s.release(overdue)
	}
	return err
}

// release frees a slot: at once, or when its overdue attempt ends.
func (s *slots) release(overdue <-chan response) {
	if overdue == nil {
		<-s.taken
		return
	}
	go func() {
		<-overdue
		s.unmarkOverdue()
		<-s.taken
	}()
}

func (s *slots) markOverdue() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.overdue++; s.overdue == cap(s.taken) {
		stuck := s.stuck
		s.alarm = time.AfterFunc(s.patience, func() { close(stuck) })
	}
}

func (s *slots) unmarkOverdue() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.overdue--
	if s.alarm != nil && !s.alarm.Stop() {
		s.stuck = make(chan struct{})
	}
	s.alarm = nil
}

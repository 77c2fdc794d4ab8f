package function

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// A rest costs good calls their results, so it takes strong evidence: 5 calls in
// a row that time out, or 20 that crash, cannot connect or get nonsense, which
// waste less time.
const (
	strikesToRest     = 20
	strikesForTimeout = 4

	firstRest   = time.Second
	longestRest = 30 * time.Second
)

// ErrResting is the failure of a call that is not made because the function is down.
var ErrResting = errors.New("not called, as it is resting after many failures")

// health decides when a function rests. A result or a BadReply is an answer, and
// shows that it is up.
//
// "In a row" goes by the order in which calls began, with no answer to a later
// one. The order in which they end would mislead: calls that hang for their
// arguments' sake gather in the slots and end together, and those that crash
// overtake the good ones.
type health struct {
	resting atomic.Bool // From the start of a rest until the next answer. Set under mutex.

	mutex        sync.Mutex
	begun        turn      // The latest.
	lastAnswered turn      // The latest that had an answer.
	missed       [256]miss // Recent turns without an answer, by number modulo the length.
	rest         time.Duration
	restEnds     time.Time
	probe        turn // The one that is trying a resting function, or 0.
}

// A turn numbers a call that was admitted, from 1.
type turn uint64

type miss struct {
	turn    turn
	strikes int
}

// refusal returns ErrResting if admit would.
func (h *health) refusal() error {
	if !h.resting.Load() {
		return nil
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.refuses() {
		return ErrResting
	}
	return nil
}

func (h *health) refuses() bool {
	return h.resting.Load() && (h.probe != 0 || time.Now().Before(h.restEnds))
}

// admit starts a turn, which must end in answered, unanswered or withdraw.
func (h *health) admit() (turn, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.refuses() {
		return 0, ErrResting
	}
	h.begun++
	if h.resting.Load() {
		h.probe = h.begun
	}
	return h.begun, nil
}

func (h *health) answered(t turn) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.lastAnswered = max(h.lastAnswered, t)
	h.probe = 0
	h.resting.Store(false)
}

// withdraw ends a turn that showed nothing, as its caller left.
func (h *health) withdraw(t turn) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if t == h.probe {
		h.probe = 0
	}
	h.miss(t, 0)
}

// miss records a turn without an answer, and returns the strikes of the row
// that it is part of.
func (h *health) miss(t turn, strikes int) (row int) {
	at := func(t turn) *miss { return &h.missed[t%turn(len(h.missed))] }
	*at(t) = miss{t, strikes}
	for at(t+1).turn == t+1 {
		t++
	}
	for ; t > h.lastAnswered && at(t).turn == t; t-- {
		row += at(t).strikes
	}
	return row
}

// unanswered ends a turn that failed for cause. It returns the cause, with word
// of the rest if one begins.
func (h *health) unanswered(t turn, cause error) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	switch {
	case t == h.probe:
		h.probe, h.rest = 0, min(2*h.rest, longestRest)
	case h.resting.Load() || t <= h.lastAnswered:
		return cause
	default:
		strikes := 1
		if _, timedOut := errors.AsType[TimeoutError](cause); timedOut {
			strikes = strikesForTimeout
		}
		if h.miss(t, strikes) < strikesToRest {
			return cause
		}
		h.rest = firstRest
		h.resting.Store(true)
	}
	h.restEnds = time.Now().Add(h.rest)
	return restError{cause, h.rest}
}

// A restError is the failure with which a rest begins.
type restError struct {
	cause error
	rest  time.Duration
}

func (e restError) Error() string {
	return fmt.Sprintf("resting for %v, as it keeps failing: %v", e.rest, e.cause)
}

func (e restError) Unwrap() error { return e.cause }

package simulated

import (
	"math/rand/v2"
	"time"
)

// Stalls describes a process that is short of CPU. It runs and waits in turn, for random times of these means.
// The zero value never waits.
type Stalls struct{ Run, Wait time.Duration }

// A schedule has the stall that is under way, or the next.
type schedule struct {
	random     *rand.Rand
	start, end time.Duration
}

// runsAt returns the first time from now on at which the process runs.
func (s *schedule) runsAt(now time.Duration, stalls Stalls) time.Duration {
	if stalls.Wait == 0 {
		return now
	}
	for s.end <= now {
		s.start = s.end + time.Duration(s.random.ExpFloat64()*float64(stalls.Run)) + 1
		s.end = s.start + time.Duration(s.random.ExpFloat64()*float64(stalls.Wait))
	}
	if now < s.start {
		return now
	}
	return s.end
}

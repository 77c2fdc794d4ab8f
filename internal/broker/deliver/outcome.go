package deliver

import (
	"errors"
	"math/rand/v2"
	"strings"
	"time"
	"unicode"

	"github.com/hark/hark/internal/broker/deliver/progress"
	"github.com/hark/hark/internal/broker/output"
)

const (
	// slowTime is how long an attempt may take before its channel counts as troubled.
	slowTime = 2 * time.Second
	// minFailures must come in a row before time alone makes a dead letter, as the server itself may have been down.
	minFailures = 3
	// maxAskedWait bounds the wait that a receiver can ask for.
	maxAskedWait  = 24 * time.Hour
	maxErrorBytes = 300
)

// conclude puts the result of a send in the book.
func (a *attempt) conclude(began time.Time, err error) rest {
	now, feed := time.Now(), a.task.feed
	record := progress.Attempt{Time: began, Took: now.Sub(began), Batch: a.batch.ID, Notifications: len(a.notes), Outcome: progress.Sent}
	failure := &Failure{}
	if err != nil {
		if errors.As(err, &failure); failure.Fate == Wait {
			return rest{absent: true, until: now.Add(min(failure.After, maxAskedWait))}
		}
		record.Outcome, record.Status, record.Error = progress.Failed, max(0, failure.Status), plainText(err.Error())
	}
	a.locked(func() {
		state, found := a.book.Channel(feed)
		if !found {
			return
		}
		switch state.Slow = record.Took > slowTime; {
		case err == nil:
			a.succeed(&state, now)
		case !a.task.renewed:
			a.fail(&state, &record, failure, now)
		}
		a.book.AddAttempt(feed, &record)
		a.save(feed, &state)
		a.limitAllLetters()
	})
	a.attempts.WithLabelValues(string(a.batch.Channel.Push.Kind), string(record.Outcome)).Inc()
	if record.Outcome != progress.Sent && (record.Outcome != progress.Failed || a.state.Failures == 0) {
		a.complain("a push failed", &a.batch.Channel, "outcome", record.Outcome, "error", record.Error)
	}
	return rest{}
}

func (a *attempt) succeed(state *progress.Channel, now time.Time) {
	if state.Trouble = (progress.Trouble{}); a.notes == nil {
		// If the channel was put meanwhile, another invitation may be due. The next run will see.
		state.Invited, state.Inviting = invitationHash(a.plan.Invitation), a.task.renewed
		return
	}
	if a.remove(state) {
		state.Sent += uint64(len(a.notes))
	}
	if state.LastSent = (time.Time{}); a.plan.Spacing > 0 {
		state.LastSent = now
	}
}

// remove takes the batch from where it waited, and reports whether it was still there.
func (a *attempt) remove(state *progress.Channel) bool {
	if a.letter == 0 {
		if !sameQueue(state, &a.state) || state.BatchEnd != a.state.BatchEnd {
			return false
		}
		state.Cursor, state.BatchEnd, state.BatchGap = state.BatchEnd, output.Place{}, false
		return true
	}
	kept := false
	for letter := range a.book.Letters(a.task.feed, a.letter-1) {
		kept = letter.Number == a.letter && letter.Batch == a.batch.ID && letter.Number <= state.Revive
		break
	}
	if kept {
		a.book.DeleteLetter(a.task.feed, a.letter)
		state.Revived -= uint64(len(a.notes))
	}
	return kept
}

func (a *attempt) fail(state *progress.Channel, record *progress.Attempt, failure *Failure, now time.Time) {
	if state.Failures++; state.Failures == 1 {
		state.Since = record.Time
	}
	// A batch that waited behind others has been failing with them. So a long outage
	// makes dead letters of all in turn, before retention can remove them.
	since := state.Since
	if a.notes != nil {
		since = later(since, a.notes[len(a.notes)-1].Time)
	}
	hopeless := failure.Fate == Bury || state.Failures >= minFailures && now.Sub(since) >= a.options.RetryFor
	asked := now.Add(min(failure.After, maxAskedWait))
	switch state.Error = record.Error; {
	case failure.Fate == Stop || hopeless && a.notes == nil:
		record.Outcome, state.Stopped, state.RetryAt = progress.Stopped, true, time.Time{}
	case hopeless && a.remove(state):
		record.Outcome, state.RetryAt = progress.Buried, asked
		letter := progress.Letter{Batch: a.batch.ID, Time: now, Status: record.Status, Error: record.Error, Gap: a.batch.Gap}
		letter.Enclose(a.notes)
		// The receiver has still not heard of the gap.
		state.Gap = state.Gap || a.batch.Gap && a.letter == 0
		a.bury(a.task.feed, state, &letter)
	default:
		state.RetryAt = later(asked, now.Add(retryWait(a.options.RetryWaits, state.Failures)))
	}
}

// retryWait is within a fifth of the wait that is set, so that channels which failed together drift apart.
func retryWait(waits []time.Duration, failures uint64) time.Duration {
	return time.Duration(float64(waits[min(failures, uint64(len(waits)))-1]) * (0.8 + 0.4*rand.Float64()))
}

// plainText makes one short line of what may be a receiver's own words.
func plainText(text string) string {
	var line strings.Builder
	spaced := true
	for _, r := range text {
		if !unicode.IsPrint(r) {
			r = ' '
		}
		if line.Len() >= maxErrorBytes {
			return line.String() + "…"
		}
		if r != ' ' || !spaced {
			line.WriteRune(r)
		}
		spaced = r == ' '
	}
	return strings.TrimSpace(line.String())
}

package interest

import (
	"slices"
	"time"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/period"
	"github.com/hark/hark/internal/rank/band"
	"github.com/hark/hark/internal/rank/window"
)

// A contest ranks this site's events for one query of the home's. An event among the k best of all
// sites is among the k best of its own, so only the leaders need cross. Positions are Unix nanoseconds.
type contest struct {
	band  *band.Band[*held]
	parts eval.Parts
	// since is when the home's window began. Earlier events are not in it, and must not keep others out.
	since    time.Time
	period   period.Schedule
	halfLife uint64

	isDigest, descending, onlyAboveZero bool
	// isWarming says that its leaders have not been worked out since Warm added to it.
	isWarming bool
}

// A held is an event as all contests share it. It has no Data once it is sent.
type held struct {
	notice.Event
	isSent bool
}

type contestant = band.Entry[*held]

func newContest(r *lang.Ranking, parts eval.Parts, since time.Time) *contest {
	return &contest{
		band: band.New[*held](r.K), parts: parts, since: since, period: r.Period, halfLife: uint64(r.HalfLife),
		isDigest: r.Digest, descending: !r.Ascending, onlyAboveZero: r.HalfLife != 0 || r.ByRelevance(),
	}
}

func positionOf(t time.Time) uint64 { return uint64(max(0, t.UnixNano())) }

// contestant returns nil for an event that the query does not rank.
func (c *contest) contestant(e *notice.Event, evaluator *eval.Evaluator, degree float64) *contestant {
	score, ok := degree, true
	if c.parts.Score != 0 {
		score, ok = evaluator.Score(c.parts.Score)
	}
	if !ok || c.onlyAboveZero && score <= 0 || e.Time.Before(c.since) {
		return nil
	}
	made := &contestant{Expires: positionOf(e.Time) + uint64(c.period.Length), Ordinal: e.Seq, Bytes: len(e.Data)}
	if c.parts.Key != 0 {
		if made.Group = string(evaluator.AppendKey(nil, c.parts.Key)); made.Group == "" {
			return nil
		}
	}
	if c.isDigest {
		made.Expires = positionOf(c.period.End(e.Time))
	}
	switch {
	case c.halfLife != 0:
		made.Merit = window.DecayingMerit(score, positionOf(e.Time), c.halfLife)
	case c.descending:
		made.Merit = window.MeritOf(-score)
	default:
		made.Merit = window.MeritOf(score)
	}
	return made
}

// enter reports whether an event must be sent now: it leads, or it cannot be held back.
func (c *contest) enter(e *contestant, now uint64, mostBytes int) bool {
	// One of the very moment at which the window began may or may not be in it.
	if c.band.Prune(now); e.Expires <= now || e.Value.Time.Equal(c.since) {
		return true
	}
	if c.band.Weight()+e.Bytes > mostBytes {
		c.band.Refuse(e)
		return true
	}
	return c.band.Add(e) && !c.isWarming && slices.Contains(c.band.Lead(now), e)
}

package lang

import (
	"math"
	"strconv"
	"time"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/period"
	"github.com/hark/hark/internal/value"
)

// The limits of a ranking, and of repeats.
const (
	MaxK            = 10_000
	MaxWindowEvents = 1_000_000_000_000
	MaxDuration     = 36_500 * 24 * time.Hour
)

// A Ranking is a TOP clause.
type Ranking struct {
	Span
	K int
	// Key is the path of DISTINCT or, if Latest, of LATEST. It may be nil.
	Key    *Field
	Latest bool
	// By is nil where the degree is the score.
	By        Expression
	Ascending bool
	HalfLife  time.Duration
	// Digest tells EVERY from PER.
	Digest bool
	// The window is so many Events, or else Period.Length long.
	Events uint64
	Period period.Schedule
}

// Repeats is a ONCE PER clause.
type Repeats struct {
	Keys  []*Field
	Until Condition
	// For is 0 if it is not given.
	For time.Duration
}

// IsStateful reports whether earlier events matter to the query.
func (q *Query) IsStateful() bool { return q.Ranking != nil || q.Repeats != nil }

// NeedsClock reports whether the query names a duration, and so needs the events' times.
func (q *Query) NeedsClock() bool {
	return q.Ranking != nil && (q.Ranking.Events == 0 || q.Ranking.HalfLife != 0) || q.Repeats != nil && q.Repeats.For != 0
}

// ByRelevance reports whether the score is a bare relevance, which ranks only above 0.
func (r *Ranking) ByRelevance() bool {
	call, ok := r.By.(*Call)
	return ok && call.Function == builtin.Relevance
}

// Filter returns a condition that every event passes that the query can deliver, or nil.
func (q *Query) Filter() Condition {
	if q.Ranking == nil || !q.Ranking.ByRelevance() {
		return q.Where
	}
	relevant := &Compare{Subject: q.Ranking.By, Limit: Limit{Greater, new(Constant), value.AsNumber}}
	if q.Where == nil {
		return relevant
	}
	return &And{Terms: []Condition{q.Where, relevant}}
}

// ranking reads a clause from TOP on.
func (p *parser) ranking(where Condition) *Ranking {
	start := p.advance().Start
	r := &Ranking{K: int(p.count("how many, as in TOP 10", "k in TOP k", MaxK))}
	wanted := "BY, PER or EVERY, as in TOP 10 BY price ASC PER 24h"
	if p.token.isWord(wordDistinct | wordLatest) {
		r.Latest = p.advance().isWord(wordLatest)
		if r.Key = p.key(wordBy | wordPer | wordEvery); p.token.is(",") || p.token.isWord(wordDistinct|wordLatest) {
			panic(p.errorAt(p.token.Start, "a ranking has one key: DISTINCT site for each site's best event, or LATEST site for its current one"))
		}
	}
	if p.token.isWord(wordAsc | wordDesc | wordHalf) {
		panic(p.errorAt(p.token.Start, "%s follows BY and a score; to rank by the degree, write BY degree()", p.quote(p.token.Span)))
	}
	if p.acceptWord(wordBy) {
		if r.By = p.score(where); p.token.is(",") {
			panic(p.errorAt(p.token.Start, "BY takes one score; combine several in an expression, as in BY price / size"))
		}
		if p.token.isWord(wordAsc | wordDesc) {
			r.Ascending = p.advance().isWord(wordAsc)
		}
		if p.token.isWord(wordHalf) {
			r.HalfLife = p.halfLife(r)
		}
		wanted = "a window: PER 24h or PER 1000 EVENTS to slide, or EVERY 1d for a digest"
	}
	if !p.token.isWord(wordPer | wordEvery) {
		p.checkRankingOrder()
		panic(p.unexpected(wanted))
	}
	r.Digest = p.advance().isWord(wordEvery)
	switch next := p.after(p.token); {
	case p.token.kind == numberToken && next.isWord(wordEvents):
		r.Events = p.count("a whole number of events", "a window's number of events", MaxWindowEvents)
		p.advance()
	case p.token.kind == wordToken && next.isWord(wordPer|wordEvery):
		panic(p.errorAt(p.token.Start, "a window is a duration or a count; for one event of each key, write TOP 10 DISTINCT site BY …"))
	default:
		r.Period.Length = p.duration("a window, such as 24h or 1000 EVENTS")
	}
	if p.token.isWord(wordAt) {
		p.wallClock(r)
	} else if p.token.isWord(wordIn) {
		panic(p.errorAt(p.token.Start, "a zone follows a time of day, as in EVERY 1d AT '00:00' IN 'Europe/Berlin'"))
	}
	p.checkRankingOrder()
	r.Span = p.since(start)
	return r
}

// checkRankingOrder refuses a part of a ranking that comes too late.
func (p *parser) checkRankingOrder() {
	if p.token.isWord(wordDistinct | wordLatest | wordBy | wordAsc | wordDesc | wordHalf | wordPer | wordEvery) {
		panic(p.errorAt(p.token.Start, "a ranking goes in this order, with each part once: TOP, DISTINCT or LATEST, BY, ASC or DESC, HALF LIFE, PER or EVERY"))
	}
}

// startsNextPart tells one of the words that may follow a name from a name that is spelled so.
func (p *parser) startsNextPart(followers keyword) bool {
	next := p.after(p.token)
	return p.token.isWord(followers) && (next.kind == numberToken || next.kind == wordToken && !next.isWord(followers|statementWords))
}

func (p *parser) count(wanted, name string, limit uint64) uint64 {
	if p.token.kind != numberToken {
		panic(p.unexpected(wanted))
	}
	t := p.advance()
	n, err := strconv.ParseFloat(t.text, 64)
	if err != nil || n < 1 || n > float64(limit) || n != math.Trunc(n) {
		panic(p.errorAt(t.Start, "%s is a whole number from 1 to %d", name, limit))
	}
	return uint64(n)
}

func (p *parser) duration(wanted string) time.Duration {
	return p.fineDuration(wanted, time.Millisecond)
}

// fineDuration rounds to a multiple of grain.
func (p *parser) fineDuration(wanted string, grain time.Duration) time.Duration {
	const units = "a duration is a number directly followed by ms, s, m, h, d or w"
	t := p.token
	if t.kind == endToken || t.is(";") {
		panic(p.unexpected(wanted))
	}
	digits := t.text[:skipNumber(t.text, 0)]
	unit := durationOf[t.text[len(digits):]]
	if t.kind != numberToken || unit == 0 {
		panic(p.errorAt(t.Start, "expected %s; %s", wanted, units))
	}
	p.advance()
	n, _ := strconv.ParseFloat(digits, 64) // One too large is infinite.
	grains := math.Round(n * float64(unit/grain))
	if grains < 1 || grains > float64(MaxDuration/grain) {
		panic(p.errorAt(t.Start, "a duration is from %s to %dd", grain, MaxDuration/(24*time.Hour)))
	}
	return time.Duration(grains) * grain
}

func (p *parser) key(followers keyword) *Field {
	const wanted = "a field to tell events apart by"
	if p.startsNextPart(followers) {
		panic(p.unexpected(wanted))
	}
	if p.token.isVariable() || p.token.kind == wordToken && p.after(p.token).is("(") {
		panic(p.errorAt(p.token.Start, "a key is a field of the event, such as id or user.name, and cannot be computed"))
	}
	return p.field(wanted)
}

func (p *parser) score(where Condition) Expression {
	if p.token.isWord(wordPer|wordEvery) && p.after(p.token).kind == numberToken {
		panic(p.unexpected("a score, as in BY price"))
	}
	start := p.token.Start
	p.where, p.variables = where, appendBound(nil, where)
	if where == nil {
		p.where = &Fixed{condition{Span{start, start}}, true}
	}
	node := p.sum()
	p.checkLengths()
	by, isExpression := node.(Expression)
	if comparison, _ := comparisonOf(p.token); !isExpression || comparison != 0 {
		panic(p.errorAt(start, "BY takes a number; to rank by a condition, write degree(condition)"))
	}
	if c, ok := by.(*Constant); ok && c.Reading == value.AsText {
		panic(p.errorAt(start, "quotes make text, so write a field bare or in backticks: `%s`", shortened(c.Text, 40)))
	} else if ok {
		panic(p.errorAt(start, "this score is a constant; it must use a field"))
	}
	if !isField(by) { // A bare path may also hold a time.
		p.readAs(by, value.AsNumber)
	}
	if degree, ok := by.(*DegreeOf); ok && degree.Term == p.where {
		by = nil
	}
	p.where, p.variables = nil, nil
	return by
}

func (p *parser) halfLife(r *Ranking) time.Duration {
	if start := p.advance().Start; r.Ascending {
		panic(p.errorAt(start, "HALF LIFE needs the highest score first, so it does not go with ASC"))
	}
	if !p.acceptWord(wordLife) {
		panic(p.unexpected("LIFE, as in HALF LIFE 6h"))
	}
	return p.duration("a duration, as in HALF LIFE 6h")
}

// wallClock reads AT and IN.
func (p *parser) wallClock(r *Ranking) {
	if start := p.advance().Start; !r.Digest || r.Events != 0 {
		panic(p.errorAt(start, "AT goes with EVERY and a duration, as in EVERY 1d AT '08:00'"))
	}
	if p.token.kind != textToken {
		panic(p.unexpected("a time of day in quotes, as in AT '08:00'"))
	}
	text := p.text()
	at, err := time.Parse("15:04", text.Text)
	if err != nil {
		panic(p.errorAt(text.Start, "expected a time of day from '00:00' to '23:59'"))
	}
	r.Period.At = time.Duration(at.Hour()*60+at.Minute()) * time.Minute
	if !p.acceptWord(wordIn) {
		return
	}
	if p.token.kind != textToken {
		panic(p.unexpected("a zone in quotes, as in IN 'Europe/Berlin'"))
	}
	text = p.text()
	if r.Period.Zone, err = period.Zone(text.Text); err != nil {
		panic(p.errorAt(text.Start, "there is no time zone %s; write its IANA name, such as 'Europe/Berlin' or 'UTC'", p.quote(text.Span)))
	}
}

// repeats reads a clause from ONCE on.
func (p *parser) repeats(isRanked bool) *Repeats {
	if p.advance(); !p.acceptWord(wordPer) {
		panic(p.unexpected("PER, as in ONCE PER id"))
	}
	r := new(Repeats)
	for more := true; more; more = p.accept(",") {
		if t := p.token; t.kind == numberToken {
			panic(p.errorAt(t.Start, "ONCE PER takes a field; for a cooldown, write ONCE PER id FOR 1h"))
		}
		r.Keys = append(r.Keys, p.key(wordUntil|wordFor))
	}
	if p.token.kind == wordToken && keywordOf(p.token.text) == 0 {
		panic(p.unexpected("a comma and another field, UNTIL, FOR or the end of the query"))
	}
	if until := p.token; p.acceptWord(wordUntil) {
		if isRanked {
			panic(p.errorAt(until.Start, "UNTIL does not combine with TOP; use a subscription for each"))
		}
		r.Until = p.condition()
		p.checkLengths()
	}
	if p.acceptWord(wordFor) {
		r.For = p.duration("a duration, as in FOR 1h")
	}
	return r
}

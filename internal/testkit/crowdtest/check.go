package crowdtest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/rank/crowds"
	"github.com/hark/hark/internal/rank/window"
	"github.com/hark/hark/internal/wire"
)

// Check plays the script to a ranker, with limits that are never reached, and returns its first mistake.
func (s *Script) Check(newRanker func(crowds.Spec) crowds.Ranker) error {
	p := player{spec: s.spec, newRanker: newRanker}
	p.spec.Limits = &window.Limits{Events: math.MaxInt32, Bytes: math.MaxInt32}
	p.ranker = newRanker(p.spec)
	for i := range s.turns {
		if err := p.play(&s.turns[i]); err != nil {
			return fmt.Errorf("seed %d, %+v, turn %d at position %d: %w", s.seed, s.spec, i, s.turns[i].now, err)
		}
	}
	return nil
}

type player struct {
	spec          crowds.Spec
	newRanker     func(crowds.Spec) crowds.Ranker
	ranker        crowds.Ranker
	subscriptions []*plain
	source        window.Source
	deliveries    []outcome
}

func (p *player) play(t *turn) error {
	for _, owner := range t.removed {
		p.ranker.Remove(owner)
		p.subscriptions = slices.DeleteFunc(p.subscriptions, func(s *plain) bool { return s.owner == owner })
	}
	for _, s := range t.added {
		p.ranker.Add(s.owner, s.k, s.centre)
		p.subscriptions = append(p.subscriptions, s)
	}
	if t.isRestored {
		if err := p.restore(); err != nil {
			return err
		}
	}
	p.deliveries = p.deliveries[:0]
	if err := p.advance(t); err != nil {
		return err
	}
	if err := difference("deliveries", p.deliveries, t.deliveries); err != nil || t.inspected == nil {
		return err
	}
	members, err := appendOutcomes(nil, p.ranker.Members(t.inspected.owner, t.now, nil), t.now)
	return cmp.Or(err, difference("members", members, t.members))
}

func (p *player) restore() error {
	var e window.Encoder
	p.ranker.Save(&e)
	p.ranker = p.newRanker(p.spec)
	for _, s := range p.subscriptions {
		p.ranker.Add(s.owner, s.k, s.centre)
	}
	d := window.Decoder{Decoder: wire.Decoder{Data: e.Data}}
	p.ranker.Restore(&d)
	if !d.Check(len(d.Data) == 0) {
		return fmt.Errorf("restoring: %w", d.Err)
	}
	return nil
}

// advance makes only the steps that the ranker asks for, and those that the turn has.
func (p *player) advance(t *turn) error {
	sharesStep := p.spec.IsCount && t.point != nil
	for due := p.ranker.Due(); due < t.now || due == t.now && !sharesStep; due = p.ranker.Due() {
		if err := p.step(due, nil); err != nil {
			return err
		}
	}
	if t.point == nil {
		if t.isForced {
			return p.step(t.now, nil)
		}
		return nil
	}
	number := p.source.Ordinal() + 1
	event := notice.Event{Data: dataOf(number), Seq: number}
	arrival := crowds.Arrival{Source: &p.source, Point: slices.Clone(t.point), Degree: degreeOf(number)}
	p.source.Start(&event)
	err := p.step(t.now, &arrival)
	p.source.End()
	// Both were only lent.
	clear(arrival.Point)
	clear(event.Data)
	return err
}

func dataOf(event uint64) []byte { return strconv.AppendUint(nil, event, 10) }

func (p *player) step(now uint64, arrival *crowds.Arrival) (err error) {
	deliveries := p.ranker.Step(now, arrival, nil)
	if due := p.ranker.Due(); due <= now {
		return fmt.Errorf("after a step at %d, one is due at %d", now, due)
	}
	runs := func() int {
		return len(slices.CompactFunc(slices.Clone(deliveries), func(a, b window.Delivery) bool { return a.Owner == b.Owner }))
	}
	asGiven := runs()
	slices.SortStableFunc(deliveries, func(a, b window.Delivery) int { return cmp.Compare(a.Owner, b.Owner) })
	if runs() != asGiven {
		return errors.New("one owner's deliveries are not together")
	}
	p.deliveries, err = appendOutcomes(p.deliveries, deliveries, now)
	return err
}

func appendOutcomes(outcomes []outcome, deliveries []window.Delivery, now uint64) ([]outcome, error) {
	for _, d := range deliveries {
		if !bytes.Equal(d.Event.Data, dataOf(d.Event.Seq)) {
			return nil, fmt.Errorf("event %d has the data %q", d.Event.Seq, d.Event.Data)
		}
		outcomes = append(outcomes, outcome{d.Owner, now, d.Event.Seq, d.Key, d.Rank, d.Degree})
	}
	return outcomes, nil
}

func difference(what string, got, want []outcome) error {
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	if same == len(got) && same == len(want) {
		return nil
	}
	got, want = got[same:], want[same:]
	return fmt.Errorf("after %d right %s came %+v, want %+v", same, what, got[:min(len(got), 3)], want[:min(len(want), 3)])
}

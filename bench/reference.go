package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/hark/hark/internal/testkit/workload"
)

// referenceTests bounds the work of a reference: its events times the subscriptions.
const referenceTests = 20_000_000

// reference knows the right answers for the first few events, by testing every query on each. It
// keeps no queries, so it can check hark at sizes and on workloads where no peer can.
type reference struct{ samples []sample }

type sample struct {
	event   workload.Event
	fields  record
	words   []string        // of the topic
	degrees map[int]float64 // by the id of each subscription that matches
}

func newReference(events []workload.Event, subscriptions int) (*reference, error) {
	r := &reference{}
	for _, event := range events[:min(len(events), max(referenceTests/subscriptions, 1), 500)] {
		fields, err := decode(event)
		if err != nil {
			return nil, err
		}
		r.samples = append(r.samples, sample{event, fields, strings.Split(event.Topic, "."), map[int]float64{}})
	}
	return r, nil
}

func (r *reference) add(id int, query workload.Query) {
	pattern := strings.Split(query.From, ".")
	for _, s := range r.samples {
		if query.Where == nil {
			if fits(pattern, s.words) {
				s.degrees[id] = 1
			}
		} else if reached := degree(query.Where, s.fields); passes(reached) {
			s.degrees[id] = reached
		}
	}
}

func (r *reference) replace(id int, query workload.Query) {
	for _, s := range r.samples {
		delete(s.degrees, id)
	}
	r.add(id, query)
}

func (r *reference) check(subject *publisher) error {
	for _, s := range r.samples {
		matches, err := subject.matches(s.event)
		if err == nil {
			err = s.check(matches)
		}
		if err != nil {
			return fmt.Errorf("plain evaluation: %w, on %s", err, s.event.Data)
		}
	}
	return nil
}

func (s sample) check(matches []match) error {
	if err := sameIDs(matches, slices.Sorted(maps.Keys(s.degrees))); err != nil {
		return err
	}
	for _, m := range matches {
		if want := s.degrees[m.id]; math.Abs(m.degree-want) > 1e-6 {
			return fmt.Errorf("disagreement: hark gives subscription %d the degree %v, not %v", m.id, m.degree, want)
		}
	}
	return nil
}

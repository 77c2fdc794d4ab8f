package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/hark/hark/internal/experiment"
	"github.com/hark/hark/internal/testkit/workload"
)

// peer is another matcher that hark is compared with.
type peer struct {
	name string
	note string // how it is used, for the reader of its figures
	open func(example workload.Event) (matcher, error)
}

func (p peer) String() string { return p.name }

var peers = []peer{gslPeer, quaminaPeer, exprPeer}

type matcher interface {
	// subscribe returns an unable error for a query that the matcher cannot express.
	subscribe(id int, query workload.Query) error
	// match appends the ids that the event reaches, in any order.
	match(event workload.Event, ids []int) ([]int, error)
}

// unable is a reason to leave a peer out, where any other error ends the run.
type unable string

func (u unable) Error() string { return string(u) }

const onlyEqualities unable = "it takes only topics, and ANDs of equalities and sets"

// equalities takes apart a condition that is an AND of In tests.
func equalities(condition workload.Condition) ([]workload.In, error) {
	parts, isAnd := condition.(workload.And)
	if !isAnd {
		return nil, onlyEqualities
	}
	tests := make([]workload.In, len(parts))
	for i, part := range parts {
		var isIn bool
		if tests[i], isIn = part.(workload.In); !isIn {
			return nil, onlyEqualities
		}
	}
	return tests, nil
}

// enterPeer subscribes to a peer, and checks that it agrees with hark.
func (c *benchCase) enterPeer(p peer) (*entrant, error) {
	heapBefore := experiment.LiveHeap()
	rival := &entrant{result: matcherResult{Name: p.name}}
	subject, err := p.open(c.stream[0])
	if err == nil {
		err = c.timeSubscribing(&rival.result, func() (time.Duration, error) { return c.subscribePeer(subject) })
	}
	if err == nil {
		rival.result.HeapBytes = float64(experiment.LiveHeap()-heapBefore) / float64(c.size)
		rival.result.EventsChecked, err = c.compare(subject)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.name, err)
	}
	var ids []int
	rival.runner = &runner{phase: p.name, events: c.stream, match: func(event workload.Event) (err error) {
		ids, err = subject.match(event, ids[:0])
		return err
	}}
	return rival, nil
}

// subscribePeer gives up as soon as the pace shows that the budget will not do.
func (c *benchCase) subscribePeer(subject matcher) (time.Duration, error) {
	source, err := c.newSource()
	if err != nil {
		return 0, err
	}
	var (
		spent time.Duration
		batch [50]workload.Query
	)
	for done := 0; done < c.size; {
		queries := batch[:min(len(batch), c.size-done)]
		for i := range queries {
			queries[i] = source.Query()
		}
		start := time.Now()
		for _, query := range queries {
			if err := subject.subscribe(done, query); err != nil {
				return 0, err
			}
			done++
		}
		spent += time.Since(start)
		if projected := spent.Seconds() * float64(c.size) / float64(done); spent > c.budget/5 && projected > c.budget.Seconds() {
			return 0, unable(fmt.Sprintf("%d subscriptions took %.1f s, a pace past the budget of %s", done, spent.Seconds(), c.budget))
		}
	}
	return spent, nil
}

// compare checks a peer against hark on every event, or on as many as a fifth of its budget allows,
// and returns how many that was.
func (c *benchCase) compare(subject matcher) (checked int, err error) {
	var theirs []int
	for start := time.Now(); checked < len(c.stream) && (checked == 0 || time.Since(start) < c.budget/5); checked++ {
		event := c.stream[checked]
		if theirs, err = subject.match(event, theirs[:0]); err != nil {
			return 0, err
		}
		ours, err := c.hark.matches(event)
		if err != nil {
			return 0, err
		}
		slices.Sort(theirs)
		if err := sameIDs(ours, theirs); err != nil {
			return 0, fmt.Errorf("%w, on %s", err, event.Data)
		}
	}
	return checked, nil
}

// sameIDs names the first id on which hark and another differ. Both lists are sorted.
func sameIDs(ours []match, theirs []int) error {
	for i := range max(len(ours), len(theirs)) {
		switch {
		case i == len(theirs) || i < len(ours) && ours[i].id < theirs[i]:
			return fmt.Errorf("disagreement: hark alone matches subscription %d", ours[i].id)
		case i == len(ours) || theirs[i] < ours[i].id:
			return fmt.Errorf("disagreement: hark does not match subscription %d", theirs[i])
		}
	}
	return nil
}

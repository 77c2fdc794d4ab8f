package rankers

import (
	"container/heap"
	"math"

	"github.com/hark/hark/internal/rank/crowds"
	"github.com/hark/hark/internal/rank/window"
)

type ranker struct {
	algorithm
	spec         crowds.Spec
	gamma, sigma float64
	// subscriptions goes by owner, and has nil where there is none.
	subscriptions []*subscription
	schedule      schedule
	thresholds    thresholds
	// recent is nil for the algorithms that have no filter.
	recent *buffer
	// unfinished lists the subscriptions that have work left at the end of this step.
	unfinished *subscription
}

type subscription struct {
	candidates
	// capacity is the size above which a relaxed skyband is pruned, or a queue is cut.
	capacity int
	// bytes is no less than what the candidates' events hold. It is made exact only at the limit.
	bytes  int
	filter *filter
	// due is no later than the next expiry that matters.
	due            uint64
	nextUnfinished *subscription
	owner          uint32
	scheduledAt    int32
	// isUnsettled says that the first k candidates may not be the members.
	isUnfinished, isUnsettled bool
}

func (r *ranker) Add(owner uint32, k int, centre []float64) {
	s := &subscription{candidates: candidates{k: k}, capacity: k, owner: owner, due: window.Never}
	switch r.candidates {
	case strict:
		s.capacity = math.MaxInt
	case probabilistic:
		s.capacity = QueueCapacity(r.spec.Length, k, r.sigma)
	}
	if r.recent != nil {
		s.filter = r.newFilter(k)
	}
	r.subscriptions = extended(r.subscriptions, int(owner)+1, nil)
	r.subscriptions[owner] = s
	heap.Push(&r.schedule, s)
	r.thresholds.add(owner, centre)
}

// extended returns a list of at least some length.
func extended[T any](list []T, length int, filler T) []T {
	for len(list) < length {
		list = append(list, filler)
	}
	return list
}

func (r *ranker) Remove(owner uint32) {
	heap.Remove(&r.schedule, int(r.subscriptions[owner].scheduledAt))
	r.subscriptions[owner] = nil
	r.thresholds.remove(owner)
}

func (r *ranker) Step(now uint64, arrival *crowds.Arrival, deliveries []window.Delivery) []window.Delivery {
	r.expire(now, 0)
	if r.recent != nil {
		r.stepThroughBuffer(now, arrival)
	} else if arrival != nil {
		r.offerToAll(now, arrival)
	}
	for r.unfinished != nil {
		s := r.unfinished
		r.unfinished, s.nextUnfinished, s.isUnfinished = s.nextUnfinished, nil, false
		deliveries = r.finish(s, deliveries)
	}
	return deliveries
}

// expire visits what is due from a place in the schedule down. Finishing the step moves them on.
func (r *ranker) expire(now uint64, at int) {
	if at >= len(r.schedule) || r.schedule[at].due > now {
		return
	}
	s := r.schedule[at]
	s.expire(now, r.watched(s))
	if r.candidates == probabilistic {
		r.publishThreshold(s)
	}
	s.isUnsettled = true
	r.finishLater(s)
	r.expire(now, 2*at+1)
	r.expire(now, 2*at+2)
}

// watched returns how many candidates must leave on time: the members, or all that take room in a queue.
func (r *ranker) watched(s *subscription) int {
	if r.candidates == probabilistic {
		return s.capacity
	}
	return s.k
}

func (r *ranker) offerToAll(now uint64, arrival *crowds.Arrival) {
	hits := r.thresholds.within(arrival.Point)
	if len(hits) == 0 {
		return
	}
	event := r.candidateOf(now, arrival)
	for _, hit := range hits {
		event.key = hit.key
		r.admit(r.subscriptions[hit.owner], &event, true)
	}
}

func (r *ranker) candidateOf(now uint64, arrival *crowds.Arrival) candidate {
	return candidate{event: arrival.Source.Keep(), expires: now + r.spec.Length, degree: arrival.Degree}
}

// admit makes an event one of a subscription's candidates.
func (r *ranker) admit(s *subscription, event *candidate, isNewest bool) {
	at := s.place(event)
	switch {
	case r.candidates != strict:
		s.insert(at, event)
	case isNewest:
		s.insertStrictly(at, event, true)
	default:
		late := *event
		if late.dominators = s.countDominators(at, event); int(late.dominators) == s.k {
			return
		}
		s.insertStrictly(at, &late, false)
	}
	s.bytes += len(event.event.Data)
	s.isUnsettled = s.isUnsettled || at < s.k
	if s.isUnsettled || len(s.list) > s.capacity || r.candidates == probabilistic || r.mayExceedLimits(s) {
		r.finishLater(s)
	}
}

func (r *ranker) mayExceedLimits(s *subscription) bool {
	return len(s.list)-s.k > r.spec.Limits.Events || s.bytes > r.spec.Limits.Bytes
}

func (r *ranker) finishLater(s *subscription) {
	if !s.isUnfinished {
		r.unfinished, s.nextUnfinished, s.isUnfinished = s, r.unfinished, true
	}
}

// finish delivers a subscription's new members, and then lets go of what it need not or may not keep.
func (r *ranker) finish(s *subscription, deliveries []window.Delivery) []window.Delivery {
	if s.isUnsettled {
		s.isUnsettled = false
		deliveries = s.settle(s.owner, deliveries)
		r.reschedule(s)
	}
	switch {
	case r.candidates == probabilistic:
		s.truncate(s.capacity)
	case r.candidates == relaxed && (len(s.list) > s.capacity || r.mayExceedLimits(s)):
		s.prune()
		s.capacity = int((1 + r.gamma) * float64(max(len(s.list), s.k)))
	}
	if r.mayExceedLimits(s) {
		s.bytes = s.fit(r.spec.Limits)
	}
	if r.candidates == probabilistic {
		r.publishThreshold(s)
	}
	return deliveries
}

func (r *ranker) reschedule(s *subscription) {
	if due := s.firstExpiry(r.watched(s)); due != s.due {
		s.due = due
		heap.Fix(&r.schedule, int(s.scheduledAt))
	}
}

// publishThreshold tells the index the worst key that a subscription needs to hear of.
func (r *ranker) publishThreshold(s *subscription) {
	threshold := math.Inf(1)
	if s.filter != nil {
		threshold = s.filter.threshold()
	} else if r.candidates == probabilistic && len(s.list) >= s.capacity {
		threshold = s.list[s.capacity-1].key
	}
	r.thresholds.set(s.owner, threshold)
}

func (r *ranker) Due() uint64 {
	due := r.nextExit()
	if len(r.schedule) > 0 {
		due = min(due, r.schedule[0].due)
	}
	return due
}

func (r *ranker) Members(owner uint32, _ uint64, members []window.Delivery) []window.Delivery {
	s := r.subscriptions[owner]
	for i := range s.members {
		members = append(members, s.list[i].delivery(owner, i+1))
	}
	return members
}

// A schedule is a heap of all subscriptions, the one that is due first on top.
type schedule []*subscription

func (h schedule) Len() int           { return len(h) }
func (h schedule) Less(i, j int) bool { return h[i].due < h[j].due }

func (h schedule) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].scheduledAt, h[j].scheduledAt = int32(i), int32(j)
}

func (h *schedule) Push(item any) {
	s := item.(*subscription)
	s.scheduledAt = int32(len(*h))
	*h = append(*h, s)
}

func (h *schedule) Pop() any {
	last := len(*h) - 1
	s := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return s
}

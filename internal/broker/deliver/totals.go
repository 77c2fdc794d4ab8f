package deliver

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/deliver/progress"
)

const maxWorst = 100

// Totals are of many channels.
type Totals struct {
	progress.Counts
	Failing int
	// Worst are those that have been failing longest.
	Worst []Failing
}

// Failing is a channel whose last attempt failed.
type Failing struct {
	Owner, Channel string
	Kind           broker.PushKind
	progress.Trouble
	Waiting uint64
}

// A totalsQuestion without feeds is about all.
type totalsQuestion struct{ Feeds []catalog.Feed }

// Totals are of the session's owner, or with everyone of all channels, also those that no longer push. The caller checks who may ask that.
func (s *Service) Totals(ctx context.Context, session *broker.Session, everyone bool) (totals Totals, err error) {
	if everyone {
		for number := 0; number < len(s.seats) && err == nil; number++ {
			err = s.addTotals(ctx, &totals, number, nil)
		}
		return totals, err
	}
	for paging := (broker.Paging{Limit: broker.MaxLimit}); ; {
		page, err := session.Channels(paging)
		if err != nil {
			return totals, err
		}
		byPartition := make(map[int][]catalog.Feed)
		for _, channel := range page.Items {
			if number := s.broker.PartitionOf(channel.Feed); channel.Push.Kind != broker.NoPush {
				byPartition[number] = append(byPartition[number], channel.Feed)
			}
		}
		for number, feeds := range byPartition {
			if err := s.addTotals(ctx, &totals, number, feeds); err != nil {
				return totals, err
			}
		}
		if paging.After = page.Next; page.Next == "" {
			return totals, nil
		}
	}
}

func (s *Service) addTotals(ctx context.Context, to *Totals, number int, feeds []catalog.Feed) error {
	part, err := s.askTotals(ctx, number, totalsQuestion{feeds})
	to.Counts, to.Failing, to.Worst = to.Plus(part.Counts), to.Failing+part.Failing, append(to.Worst, part.Worst...)
	slices.SortStableFunc(to.Worst, func(x, y Failing) int { return x.Since.Compare(y.Since) })
	to.Worst = to.Worst[:min(len(to.Worst), maxWorst)]
	return err
}

func (p *partition) totals(_ context.Context, q totalsQuestion) (totals Totals, _ error) {
	type failing struct {
		feed  catalog.Feed
		since time.Time
	}
	var all []failing
	p.locked(func() {
		if len(q.Feeds) == 0 {
			totals.Counts = p.book.Totals()
			for feed, since := range p.book.Failing() {
				all = append(all, failing{feed, since})
			}
		}
		for _, feed := range q.Feeds {
			state, _ := p.book.Channel(feed)
			if totals.Counts = totals.Plus(state.Counts); state.Failures > 0 {
				all = append(all, failing{feed, state.Since})
			}
		}
	})
	totals.Failing = len(all)
	slices.SortFunc(all, func(x, y failing) int { return cmp.Or(x.since.Compare(y.since), cmp.Compare(x.feed, y.feed)) })
	for _, one := range all[:min(len(all), maxWorst)] {
		var state progress.Channel
		p.locked(func() { state, _ = p.book.Channel(one.feed) })
		if channel, found := p.pushing(one.feed); found && state.Failures > 0 {
			totals.Worst = append(totals.Worst, Failing{channel.Owner, channel.ID, state.Kind, state.Trouble, state.Waiting()})
		}
	}
	return totals, nil
}

func newAttemptCounter() *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{Name: "hark_delivery_attempts_total", Help: "Attempts at batches since this process started."}, []string{"kind", "outcome"})
}

// Describe names no metric, as they depend on the partitions that are held.
func (s *Service) Describe(chan<- *prometheus.Desc) {}

// Collect gives Prometheus the figures of this node's partitions. Each partition's are read at once, so that they add up.
func (s *Service) Collect(to chan<- prometheus.Metric) {
	var labels prometheus.Labels
	report := func(kind prometheus.ValueType, name string, value uint64, help string) {
		to <- prometheus.MustNewConstMetric(prometheus.NewDesc("hark_delivery_"+name, help, nil, labels), kind, float64(value))
	}
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	for number := range s.seats {
		p := s.seats[number].running.Load()
		if p == nil {
			continue
		}
		p.mutex.Lock()
		counts, channels, failing, absent, letterBytes := p.book.Totals(), p.book.Len(), len(p.book.Failing()), p.absent, p.book.LetterBytes()
		p.mutex.Unlock()
		labels = prometheus.Labels{"partition": strconv.Itoa(number)}
		report(counter, "matched_total", counts.Matched, "Notifications queued for pushing: the sum of sent, waiting and dead.")
		report(counter, "sent_total", counts.Sent, "Notifications that their receivers took.")
		report(gauge, "waiting", counts.Waiting(), "Notifications that are yet to be sent.")
		report(gauge, "dead", counts.Dead, "Notifications that were given up, or whose channels ceased to push.")
		report(counter, "lost_total", counts.Lost, "Those of the dead that retention removed before they were sent.")
		report(counter, "dropped_total", counts.Dropped, "Those of the dead whose dead letters were dropped at a limit.")
		report(counter, "gaps_total", counts.Gaps, "Times that retention overtook a push.")
		report(gauge, "channels", uint64(channels), "Channels that push.")
		report(gauge, "channels_failing", uint64(failing), "Channels whose last attempt failed.")
		report(gauge, "channels_absent", uint64(absent), "Channels that wait for their receivers to appear.")
		report(gauge, "dead_letter_bytes", uint64(letterBytes), "The size of the dead letters.")
	}
	for kind, pair := range s.lanes {
		for name, l := range map[string]*lane{"healthy": &pair.healthy, "troubled": &pair.troubled} {
			labels = prometheus.Labels{"kind": string(kind), "lane": name}
			report(gauge, "places_taken", uint64(l.inUse()), "Places that the batches under way hold.")
		}
	}
	s.attempts.Collect(to)
}

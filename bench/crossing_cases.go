package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/hark/hark"
)

const (
	crossingTopic   = "listings"
	crossingWindows = 8
)

// wanted has so many searches, each for a city and a range of prices, which together want about 1% of the events.
func (r *crossingRun) wanted(subscriptions int) (err error) {
	const cities, prices = 1000, 1_000_000
	subscriptions, count := subscriptions/r.scale, 200_000/r.scale
	random, engine, width := rand.New(rand.NewPCG(1, 1)), hark.New(), cities*prices/100/subscriptions
	defer func() { err = errors.Join(err, engine.Close()) }()
	queries := make([]string, subscriptions)
	for i := range queries {
		low := random.IntN(prices - width)
		queries[i] = fmt.Sprintf("FROM %s WHERE city = 'c%d' AND price BETWEEN %d AND %d", crossingTopic, random.IntN(cities), low, low+width-1)
		err = errors.Join(err, engine.Subscribe(strconv.Itoa(i), queries[i]))
	}
	events, wanted, notifications := make([][]byte, count), 0, 0
	for i := 0; i < count && err == nil; i++ {
		events[i] = fmt.Appendf(nil, `{"id":%d,"city":"c%d","price":%d}`, i, random.IntN(cities), random.IntN(prices))
		var notes []hark.Notification
		notes, err = engine.Publish(context.Background(), hark.Event{Topic: crossingTopic, Data: events[i]}, nil)
		wanted, notifications = wanted+min(1, len(notes)), notifications+len(notes)
	}
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%d searches", subscriptions)
	fmt.Fprintf(r.out, "\n%s at one site, and %d events at another\n", name, count)
	return r.withSites(2, func(sites []*served) error {
		home, origin := sites[0], sites[1]
		err := home.subscribeAcross(queries, 1)
		for batch := range slices.Chunk(events, 1000) {
			if err == nil {
				err = origin.publishAll(batch)
			}
		}
		if err != nil {
			return err
		}
		metrics, err := home.awaitNotifications(notifications)
		crossed := 100 * metrics["hark_site_events_received_total"] / float64(count)
		row(r.out, "wanted, %", figure(100*float64(wanted)/float64(count)))
		row(r.out, "crossed, %", figure(crossed))
		row(r.out, "the summary and acknowledgements, kB", figure(metrics["hark_link_sent_bytes_total"]/1e3))
		r.verdicts = append(r.verdicts, atMost(name, "events that cross, %", crossed, 2))
		return err
	})
}

// topTen has one site rank the events of all ten, which come evenly over some windows.
func (r *crossingRun) topTen() error {
	const siteCount, batchesAWindow = 10, 100
	each, query := 2000/batchesAWindow/r.scale, fmt.Sprintf("FROM %s TOP 10 BY score PER %dms", crossingTopic, r.window.Milliseconds())
	fmt.Fprintf(r.out, "\n%s over %d sites, each with %d events a window, for %d windows\n", query, siteCount, each*batchesAWindow, crossingWindows)
	return r.withSites(siteCount, func(sites []*served) error {
		home := sites[0]
		if err := home.subscribeAcross([]string{query}, siteCount-1); err != nil {
			return err
		}
		var taken atomic.Uint64
		began := time.Now()
		err := together(siteCount, func() (err error) {
			at := taken.Add(1) - 1
			random, batch := rand.New(rand.NewPCG(2, at)), make([][]byte, each)
			for turn := 0; turn < crossingWindows*batchesAWindow && err == nil; turn++ {
				for i := range batch {
					batch[i] = fmt.Appendf(nil, `{"score":%v}`, random.Float64())
				}
				time.Sleep(time.Until(began.Add(r.window * time.Duration(turn) / batchesAWindow)))
				err = sites[at].publishAll(batch)
			}
			return err
		})
		if err != nil {
			return err
		}
		took := time.Since(began)
		time.Sleep(r.window + crossingDelay)
		return r.countTopTen(sites, query, took)
	})
}

type loggedEvent struct {
	Time   time.Time
	Event  struct{ Score float64 }
	Origin *struct {
		Time time.Time
		Late bool
	}
}

func (s *served) loggedEvents() (all []loggedEvent, err error) {
	for {
		var page struct{ Events []loggedEvent }
		if err := s.get(fmt.Sprint("/v1/events?limit=10000&after=", len(all)), &page); err != nil || len(page.Events) == 0 {
			return all, err
		}
		all = append(all, page.Events...)
	}
}

func (r *crossingRun) countTopTen(sites []*served, query string, took time.Duration) error {
	var born, crossed []loggedEvent
	elsewhere := 0
	for at, s := range sites {
		events, err := s.loggedEvents()
		if err != nil {
			return err
		}
		for _, e := range events {
			if e.Origin != nil {
				crossed = append(crossed, e)
			} else {
				born, elsewhere = append(born, e), elsewhere+min(at, 1)
			}
		}
	}
	slices.SortStableFunc(born, func(a, b loggedEvent) int { return a.Time.Compare(b.Time) })
	engine := hark.New()
	err := engine.Subscribe("top", query)
	var notes []hark.Notification
	for i := 0; i < len(born) && err == nil; i++ {
		event := hark.Event{Topic: crossingTopic, Time: born[i].Time, Data: fmt.Appendf(nil, `{"score":%v}`, born[i].Event.Score)}
		notes, err = engine.Publish(context.Background(), event, notes)
	}
	notes = engine.Advance(born[len(born)-1].Time.Add(2*r.window), notes)
	if err := errors.Join(err, engine.Close()); err != nil {
		return err
	}
	if _, err := sites[0].awaitNotifications(len(notes)); err != nil {
		return err
	}

	// While a window fills, and while it empties after the last event, more cross than in between.
	from, to := born[0].Time.Add(r.window), born[len(born)-1].Time.Add(-r.window)
	outside := func(t time.Time) bool { return t.Before(from) || t.After(to) }
	whole := 100 * float64(len(crossed)) / float64(elsewhere)
	crossed = slices.DeleteFunc(crossed, func(e loggedEvent) bool { return outside(e.Origin.Time) })
	share := float64(elsewhere) / float64(len(born))
	born = slices.DeleteFunc(born, func(e loggedEvent) bool { return outside(e.Time) })
	steady := 100 * float64(len(crossed)) / (share * float64(len(born)))
	row(r.out, "publishing took, windows", figure(float64(took)/float64(r.window)))
	row(r.out, "crossed, % of the other sites' events", figure(whole))
	row(r.out, "the same without the first and the last window", figure(steady))
	r.verdicts = append(r.verdicts, atMost("top 10", "events that cross once the window is full, %", steady, 1),
		// Publishers that fall behind put fewer events in a window, of which a greater share must cross.
		atMost("top 10", "time to publish, as a share of that planned", float64(took)/float64(crossingWindows*r.window), 1.02))
	return nil
}

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// hookPayload is what the receivers read of a webhook.
type hookPayload struct {
	Data struct {
		Notifications []struct{ Event struct{ Sent int64 } }
	}
}

func (r *deliveryRun) hanging() error {
	channels, length := 10_000/r.scale, 30*time.Second/time.Duration(r.scale)
	r.heading("%d webhook channels, 500 events a second for %v; from publishing to the receiver, ms", channels, length)
	row(r.out, "hanging", "p50", "p99", "most", "requests that hung")
	var p99 [2]float64
	for i, hang := range []bool{false, true} {
		times, hung, err := r.timeWebhooks(channels, length, hang)
		if err != nil {
			return err
		}
		p99[i] = millisecondsAt(times, 0.99)
		row(r.out, strconv.Itoa(i*channels/10), figure(millisecondsAt(times, 0.5)), figure(p99[i]), figure(millisecondsAt(times, 1)), fmt.Sprint(hung))
	}
	r.verdicts = append(r.verdicts, atMost("webhooks", "the others' p99 with a tenth hanging, times that with none", p99[1]/p99[0], 2))
	return nil
}

// timeWebhooks times nine channels of ten. The tenth all get an event just before, and their share later. All have one owner and one host.
func (r *deliveryRun) timeWebhooks(channels int, length time.Duration, hang bool) (times []time.Duration, _ int64, err error) {
	var mutex sync.Mutex
	var hung, tenth atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var payload hookPayload
		body, _ := io.ReadAll(request.Body)
		if request.URL.Path == "/0" {
			if tenth.Add(1); hang {
				hung.Add(1)
				<-request.Context().Done()
			}
			return
		}
		now := time.Now()
		_ = json.Unmarshal(body, &payload) // What is missing is noticed at the end.
		mutex.Lock()
		defer mutex.Unlock()
		for _, n := range payload.Data.Notifications {
			times = append(times, now.Sub(time.Unix(0, n.Event.Sent)))
		}
	}))
	defer receiver.Close()
	err = r.withPusher(func(p *pusher) error {
		err := p.declare(channels, func(number int) string {
			return webhookLines(number, fmt.Sprint(receiver.URL, "/", number%10), fmt.Sprintf("FROM t WHERE to IN (%d, %d)", number, -1-number%10))
		})
		if err := errors.Join(err, p.publish("t", `{"to":-1}`)); err != nil {
			return err
		}
		if err := awaitCount(channels/10, func() int { return int(tenth.Load()) }); err != nil {
			return err
		}
		// Events go at set times, however long the answers take.
		const interval, each = 10 * time.Millisecond, 5
		random, began, expected := rand.New(rand.NewPCG(1, 2)), time.Now(), 0
		failures := make([]error, length/interval)
		var publishing sync.WaitGroup
		for tick := range failures {
			time.Sleep(time.Until(began.Add(time.Duration(tick) * interval)))
			var events strings.Builder
			for range each {
				to := random.IntN(channels)
				expected += min(1, to%10)
				fmt.Fprintf(&events, `{"to":%d,"sent":%d}`+"\n", to, time.Now().UnixNano())
			}
			publishing.Go(func() { failures[tick] = p.publish("t", events.String()) })
		}
		publishing.Wait()
		if err := errors.Join(failures...); err != nil {
			return err
		}
		return awaitCount(expected, func() int {
			mutex.Lock()
			defer mutex.Unlock()
			return len(times)
		})
	})
	return times, hung.Load(), err
}

func awaitCount(want int, count func() int) error {
	for deadline := time.Now().Add(brokerPatience); count() < want; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("%d of %d have arrived", count(), want)
		}
	}
	return nil
}

func (r *deliveryRun) idle() error {
	channels := million / r.scale
	r.heading("%d idle e-mail channels", channels)
	// No mail is due, so the relay need only be a port of our own.
	relay := httptest.NewServer(http.NotFoundHandler())
	defer relay.Close()
	return r.withPusher(func(p *pusher) error {
		row(r.out, "", "RSS, MB", "live heap, MB", "goroutines", "open files")
		var sizes []float64
		look := func(when string) error {
			time.Sleep(10 * time.Second / time.Duration(r.scale))
			text, err := p.call(http.MethodGet, "/metrics", nil)
			value := func(name string) (number float64) {
				_, rest, _ := strings.Cut(string(text), "\n"+name+" ")
				_, _ = fmt.Sscan(rest, &number)
				return number
			}
			sizes = append(sizes, value("process_resident_memory_bytes")/1e6)
			live := value("go_memstats_next_gc_bytes") / (1 + value("go_gc_gogc_percent")/100) / 1e6
			row(r.out, when, figure(sizes[len(sizes)-1]), figure(live), fmt.Sprint(value("go_goroutines")), fmt.Sprint(value("process_open_fds")))
			return err
		}
		err := errors.Join(look("with none"), p.declare(channels, func(number int) string {
			return fmt.Sprintf(`{"declare_channel":{"id":"user%d","email":{"to":"user%[1]d@example.com"}}}`, number)
		}), look("once they are put"))
		if err != nil {
			return err
		}
		if err := errors.Join(p.server.Kill(), p.launch()); err != nil {
			return err
		}
		err = errors.Join(p.awaitMetric("hark_delivery_channels", channels), look("after kill -9 and a start"))
		r.verdicts = append(r.verdicts, atMost("idle e-mail channels", "RSS added, MB", max(sizes[1], sizes[2])-sizes[0], 300))
		return err
	}, "--smtp", "smtp+plain://"+relay.Listener.Addr().String(), "--mail-from", "hark@example.com")
}

// digests uses a short period, which ends just as a day does.
func (r *deliveryRun) digests() error {
	const top = 10
	channels, period := 100_000/r.scale, time.Duration(max(2, 30/r.scale))*time.Second
	r.heading("%d digests of %d that fall due at once, as webhooks; from publishing to reading another feed, ms", channels, top)
	var whole atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var payload hookPayload
		if json.NewDecoder(request.Body).Decode(&payload) == nil && len(payload.Data.Notifications) == top {
			whole.Add(1)
		}
	}))
	defer receiver.Close()
	return r.withPusher(func(p *pusher) error {
		err := p.declare(channels, func(number int) string {
			return webhookLines(number, receiver.URL, fmt.Sprintf("FROM flats WHERE city = %d AND rent <= %d TOP %d BY size EVERY %.0fs", number%100, 1000+number/100, top, period.Seconds()))
		})
		_, failure := p.call(http.MethodPut, "/v1/subscriptions/probe", []byte(`{"query":"FROM probes"}`))
		if err := errors.Join(err, failure); err != nil {
			return err
		}
		var flats strings.Builder
		for number := range 100 * top {
			fmt.Fprintf(&flats, `{"city":%d,"rent":900,"size":%d,"title":"%s"}`+"\n", number%100, number, strings.Repeat("t", 200))
		}
		due := time.Now().Truncate(period).Add(2 * period)
		time.Sleep(time.Until(due.Add(-period + period/20)))
		err = p.publish("flats", flats.String())
		if _, failure := p.settle(); err != nil || failure != nil {
			return errors.Join(err, failure)
		}
		before, during, err := p.probe(due, func() bool { return int(whole.Load()) == channels })
		if err != nil {
			return err
		}
		took := time.Since(due)
		row(r.out, "", "p50", "p99", "most")
		for i, times := range [][]time.Duration{before, during} {
			if len(times) > 0 {
				row(r.out, []string{"before", "while they are sent"}[i], figure(millisecondsAt(times, 0.5)), figure(millisecondsAt(times, 0.99)), figure(millisecondsAt(times, 1)))
			}
		}
		row(r.out, "all sent after, s", figure(took.Seconds()))
		row(r.out, "peak RSS, MB", figure(p.peakMegabytes()))
		r.verdicts = append(r.verdicts, atMost("digests", "the longest wait of another event, ms", millisecondsAt(during, 1), 1000))
		return nil
	})
}

// probe times one event after another until done, and parts them by whether they ended after a moment.
func (p *pusher) probe(moment time.Time, done func() bool) (before, after []time.Duration, err error) {
	var page struct {
		Notifications []struct{}
		Cursor        string
	}
	for len(after) == 0 || !done() {
		began := time.Now()
		if began.After(moment.Add(5 * brokerPatience)) {
			return nil, nil, errors.New("not all digests have arrived whole")
		}
		err = p.publish("probes", `{}`)
		for page.Notifications = nil; err == nil && len(page.Notifications) == 0; {
			var answer []byte
			if answer, err = p.call(http.MethodGet, "/v1/channels/probe/notifications?wait=30&after="+page.Cursor, nil); err == nil {
				err = json.Unmarshal(answer, &page)
			}
		}
		if err != nil {
			return nil, nil, err
		}
		if time.Now().Before(moment) {
			before = append(before, time.Since(began))
		} else {
			after = append(after, time.Since(began))
		}
		time.Sleep(10 * time.Millisecond)
	}
	return before, after, nil
}

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// listeners are open streams of server-sent events.
type listeners struct {
	open     context.Context
	end      context.CancelFunc
	reading  sync.WaitGroup
	expected int64
	received atomic.Int64
}

func newListeners() *listeners {
	l := new(listeners)
	l.open, l.end = context.WithCancel(context.Background())
	return l
}

// add follows a channel from its end. Take gets each notification's JSON, and may be nil.
func (l *listeners) add(s *served, channel string, take func([]byte)) error {
	request, err := http.NewRequestWithContext(l.open, http.MethodGet, s.url+"/v1/channels/"+channel+"/notifications?after=end", nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "text/event-stream")
	response, err := s.http.Do(request) // Its body ends with the context.
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the stream of %s: %s", channel, response.Status)
	}
	l.reading.Go(func() {
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if data, found := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); found {
				if take != nil {
					take(data)
				}
				l.received.Add(1)
			}
		}
	})
	return nil
}

func (l *listeners) await() error {
	for deadline := time.Now().Add(brokerPatience); l.received.Load() < l.expected && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	if received := l.received.Load(); received != l.expected {
		return fmt.Errorf("the streams got %d notifications of %d", received, l.expected)
	}
	return nil
}

func (l *listeners) close() {
	l.end()
	l.reading.Wait()
}

// listenToSome expects what the load's events deliver when each is published once.
func (s *served) listenToSome(load *brokerLoad, count int) (*listeners, error) {
	l := newListeners()
	for i := range count {
		index := i * (len(load.queries) / count)
		if err := l.add(s, strconv.Itoa(index), nil); err != nil {
			l.close()
			return nil, err
		}
		l.expected += load.ofQuery[index]
	}
	return l, nil
}

func (r *brokerRun) latency() error {
	size, count := 100_000/r.scale, 10_000/r.scale
	r.heading("routing, %d subscriptions on own channels, %d events at 1,000 a second", size, count)
	load, err := newBrokerLoad("routing", size, count)
	if err != nil {
		return err
	}
	var calls atomic.Int64
	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		calls.Add(1)
		_, _ = io.Copy(io.Discard, request.Body) // Only then does the server notice a caller that has left.
		<-request.Context().Done()
	}))
	defer hanging.Close()
	return r.withServer(load, 0, func(s *served) error {
		row(r.out, "publish to server-sent event, ms", "median", "p99", "longest")
		var p99s []float64
		for _, phase := range []struct{ name, statements string }{
			{"alone", "SUBSCRIBE probe WHERE amount >= 0;"},
			{"beside a function that hangs", fmt.Sprintf("FUNCTION hang(device) = http('%s'); SUBSCRIBE stuck WHERE hang(device);", hanging.URL)},
		} {
			if _, err := s.call(http.MethodPost, "/v1/subscriptions", []byte(phase.statements)); err != nil {
				return err
			}
			delays, err := s.trickle(load, "probe")
			if err != nil {
				return err
			}
			p99s = append(p99s, delays[count*99/100])
			row(r.out, phase.name, figure(delays[count/2]), figure(p99s[len(p99s)-1]), figure(delays[count-1]))
		}
		if calls.Load() == 0 {
			return errors.New("the function was never called")
		}
		r.verdicts = append(r.verdicts,
			atMost("latency", "p99 at 1,000 a second, ms", p99s[0], 20), atMost("latency", "p99 beside a hanging function, times that", p99s[1]/p99s[0], 2))
		return nil
	})
}

// trickle publishes an event each millisecond, without waiting for answers. It
// returns their delays in milliseconds to a channel that gets them all, shortest first.
func (s *served) trickle(load *brokerLoad, channel string) ([]float64, error) {
	l, arrivals := newListeners(), make(map[uint64]time.Time)
	l.expected = int64(len(load.events))
	defer l.close()
	err := l.add(s, channel, func(data []byte) {
		var notification struct{ Seq uint64 }
		if now := time.Now(); json.Unmarshal(data, &notification) == nil {
			arrivals[notification.Seq] = now
		}
	})
	if err != nil {
		return nil, err
	}
	sendings := make([]struct {
		Seq uint64 `json:"last_seq"`
		at  time.Time
	}, len(load.events))
	failures := make([]error, len(load.events))
	var sending sync.WaitGroup
	began := time.Now()
	for i, event := range load.events {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Millisecond)))
		sendings[i].at = time.Now()
		sending.Go(func() {
			answer, err := s.call(http.MethodPost, load.path(), event.Data)
			failures[i] = cmp.Or(err, json.Unmarshal(answer, &sendings[i]))
		})
	}
	sending.Wait()
	if err := cmp.Or(failures...); err != nil {
		return nil, err
	}
	if err := l.await(); err != nil {
		return nil, err
	}
	l.close()
	delays := make([]float64, len(sendings))
	for i, sent := range sendings {
		arrived, found := arrivals[sent.Seq]
		if !found {
			return nil, fmt.Errorf("event %d never came", sent.Seq)
		}
		delays[i] = arrived.Sub(sent.at).Seconds() * 1000
	}
	slices.Sort(delays)
	return delays, nil
}

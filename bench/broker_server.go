package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/testkit/process"
	"github.com/hark/hark/internal/testkit/workload"
)

// brokerPatience bounds every wait for the server.
const brokerPatience = 2 * time.Minute

// A brokerLoad is a workload on one topic, and what the library delivers for it. A subscription's id is its index.
type brokerLoad struct {
	queries []string
	events  []workload.Event
	// These count notifications.
	ofEvent, ofQuery []int64
}

func newBrokerLoad(kind string, size, events int) (*brokerLoad, error) {
	source, err := workload.New(kind, size, 1)
	load, engine := &brokerLoad{ofQuery: make([]int64, size)}, hark.New()
	for i := 0; i < size && err == nil; i++ {
		load.queries = append(load.queries, source.Query().String())
		err = engine.Subscribe(strconv.Itoa(i), load.queries[i])
	}
	if err == nil {
		load.events, err = drawEvents(kind, size, 1, events)
	}
	engine.Compact()
	var notes []hark.Notification
	for i := 0; i < events && err == nil; i++ {
		notes, err = engine.Publish(context.Background(), hark.Event{Topic: load.events[i].Topic, Data: load.events[i].Data}, notes[:0])
		load.ofEvent = append(load.ofEvent, int64(len(notes)))
		for _, note := range notes {
			index, _ := strconv.Atoi(note.Subscription)
			load.ofQuery[index]++
		}
	}
	return load, errors.Join(err, engine.Close())
}

// served is a running server and its client.
type served struct {
	binary, data, url string
	server            *process.Server
	http              http.Client
	// peers are the other nodes of its cluster.
	peers []*served
}

// withServer runs work on a new server that has the load's subscriptions, on so many channels, or with 0 on their own.
func (r *brokerRun) withServer(load *brokerLoad, channels int, work func(*served) error) (err error) {
	s := &served{binary: r.binary, http: http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256, ResponseHeaderTimeout: brokerPatience}}}
	if s.data, err = os.MkdirTemp(r.folder, "data"); err != nil {
		return err
	}
	defer func() {
		if s.http.CloseIdleConnections(); s.server != nil {
			err = errors.Join(err, s.server.Kill())
		}
		err = errors.Join(err, os.RemoveAll(s.data))
	}()
	if err := errors.Join(s.start(), r.out.Flush()); err != nil {
		return err
	}
	if err := s.subscribe(load, channels); err != nil {
		return err
	}
	return work(s)
}

func (s *served) start() (err error) {
	if s.server, err = process.Start(s.binary, s.data); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), brokerPatience)
	defer cancel()
	s.url, err = s.server.Await(ctx)
	return err
}

// call waits and tries again while the server says that it is busy, and has stored nothing.
func (s *served) call(method, path string, body []byte) ([]byte, error) {
	for deadline := time.Now().Add(brokerPatience); ; time.Sleep(time.Second) {
		request, err := http.NewRequest(method, s.url+path, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		response, err := s.http.Do(request)
		if err != nil {
			return nil, err
		}
		answer, err := io.ReadAll(response.Body)
		if err = errors.Join(err, response.Body.Close()); err != nil || response.StatusCode/100 == 2 {
			return answer, err
		}
		if response.StatusCode != http.StatusTooManyRequests || time.Now().After(deadline) {
			return nil, fmt.Errorf("%s %s: %s", method, path, answer)
		}
	}
}

func (s *served) subscribe(load *brokerLoad, channels int) (err error) {
	const each = 10_000
	index := 0
	for queries := range slices.Chunk(load.queries, each) {
		var body bytes.Buffer
		for _, query := range queries {
			line := map[string]string{"id": strconv.Itoa(index), "query": query}
			if index++; channels > 0 {
				line["channel"] = "c" + strconv.Itoa(index%channels)
			}
			err = errors.Join(err, json.NewEncoder(&body).Encode(line))
		}
		if err == nil {
			_, err = s.call(http.MethodPost, "/v1/subscriptions", body.Bytes())
		}
	}
	if err == nil {
		_, err = s.settle()
	}
	return err
}

// metrics sums the series of each name, over all nodes.
func (s *served) metrics() (map[string]float64, error) {
	sums, err := s.ownMetrics()
	for _, peer := range s.peers {
		more, failure := peer.ownMetrics()
		for name, value := range more {
			sums[name] += value
		}
		err = errors.Join(err, failure)
	}
	return sums, err
}

func (s *served) ownMetrics() (map[string]float64, error) {
	text, err := s.call(http.MethodGet, "/metrics", nil)
	sums := make(map[string]float64)
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "#") {
			value, failure := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			sums[line[:strings.IndexAny(line, "{ ")]] += value
			err = errors.Join(err, failure)
		}
	}
	return sums, err
}

// settle waits until all notifications can be read, and returns their number.
func (s *served) settle() (float64, error) {
	for deadline := time.Now().Add(brokerPatience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if m, err := s.metrics(); err != nil || m["hark_partition_lag_bytes"]+m["hark_partition_unindexed_records"] == 0 {
			return m["hark_notifications_total"], err
		}
	}
	return 0, errors.New("the server does not catch up")
}

func (l *brokerLoad) path() string { return "/v1/topics/" + l.events[0].Topic + "/events" }

// flood publishes so many events, going round the load's, and times that until their notifications can be read.
func (s *served) flood(load *brokerLoad, count, each, connections int) (took time.Duration, notifications float64, err error) {
	before, err := s.settle()
	if err != nil {
		return 0, 0, err
	}
	var taken, expected atomic.Int64
	began := time.Now()
	err = together(connections, func() error {
		own, err := dial(strings.TrimPrefix(s.url, "http://"))
		if err != nil {
			return err
		}
		client := served{url: s.url, http: http.Client{Transport: own}}
		for body := []byte(nil); err == nil; body = body[:0] {
			from := int(taken.Add(int64(each))) - each
			if from >= count {
				break
			}
			for i := from; i < min(from+each, count); i++ {
				body = append(append(body, load.events[i%len(load.events)].Data...), '\n')
				expected.Add(load.ofEvent[i%len(load.events)])
			}
			_, err = client.call(http.MethodPost, load.path(), body)
		}
		return errors.Join(err, own.socket.Close())
	})
	if err != nil {
		return 0, 0, err
	}
	after, err := s.settle()
	if notifications = after - before; err == nil && notifications != float64(expected.Load()) {
		err = fmt.Errorf("disagreement: the broker delivers %.0f, and the library %d", notifications, expected.Load())
	}
	return time.Since(began), notifications, err
}

func together(workers int, work func() error) error {
	var group sync.WaitGroup
	failures := make([]error, workers)
	for i := range failures {
		group.Go(func() { failures[i] = work() })
	}
	group.Wait()
	return cmp.Or(failures...)
}

// peakMegabytes is the server's greatest resident size, or 0 where the system does not say.
func (s *served) peakMegabytes() float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.server.PID()))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024 / 1e6
}

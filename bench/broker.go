package main

import (
	"errors"
	"io"
	"strconv"
	"time"
)

// brokerRun measures the real binary over HTTP on loopback, with every write synced:
//
//	go run -C bench . broker
//
// Clients and server share the machine. Each count of notifications is checked against the library's.
type brokerRun struct{ serverSuite }

func measureBroker(arguments []string, out, usage io.Writer) error {
	var r brokerRun
	r.setUp("broker", 200, out, usage)
	return r.run(arguments, r.withBinary,
		suiteCase{"own", r.ownChannels}, suiteCase{"shared", r.sharedChannels}, suiteCase{"latency", r.latency}, suiteCase{"searches", r.searches})
}

// A pace is one way to publish, and how many times plain JetStream's rate it should reach.
type pace struct {
	name                      string
	events, each, connections int
	target                    float64
}

func (r *brokerRun) ownChannels() error {
	return r.routing("own channels", 0, pace{"requests of 1,000", 400_000, 1000, 4, 10}, pace{"single events on 64 connections", 60_000, 1, 64, 2.5})
}

func (r *brokerRun) sharedChannels() error {
	return r.routing("100 channels", 100, pace{"requests of 1,000", 600_000, 1000, 4, 25})
}

func (r *brokerRun) routing(name string, channels int, paces ...pace) error {
	size := 100_000 / r.scale
	r.heading("routing, %d subscriptions on %s", size, name)
	load, err := newBrokerLoad("routing", size, min(50_000, paces[0].events/r.scale))
	if err != nil {
		return err
	}
	return r.withServer(load, channels, func(s *served) error {
		row(r.out, "", "events/s", "notifications/s", "plain JetStream, events/s", "times that")
		for _, p := range paces {
			plain, err := plainJetStream(r.folder, load.events, 2*time.Second/time.Duration(r.scale))
			if err != nil {
				return err
			}
			count := p.events / r.scale
			took, notifications, err := s.flood(load, count, p.each, p.connections)
			if err != nil {
				return err
			}
			rate := float64(count) / took.Seconds()
			row(r.out, p.name, figure(rate), figure(notifications/took.Seconds()), figure(plain), figure(rate/plain))
			r.verdicts = append(r.verdicts, atLeast(name, p.name+", times JetStream", rate/plain, p.target))
		}
		return nil
	})
}

func (r *brokerRun) searches() error {
	size, count, streams := million/r.scale, 10_000/r.scale, 10_000/r.scale
	r.heading("searches, %d subscriptions on own channels, %d open streams", size, streams)
	load, err := newBrokerLoad("searches", size, count)
	if err != nil {
		return err
	}
	began := time.Now()
	return r.withServer(load, 0, func(s *served) error {
		row(r.out, "to start and subscribe, s", figure(time.Since(began).Seconds()))
		listeners, err := s.listenToSome(load, streams)
		if err != nil {
			return err
		}
		defer listeners.close()
		began := time.Now()
		_, notifications, err := s.flood(load, count, 1000, 2)
		if err == nil {
			err = listeners.await()
		}
		if err != nil {
			return err
		}
		rate, peak := notifications/time.Since(began).Seconds(), s.peakMegabytes()
		row(r.out, "notifications/s", figure(rate))
		row(r.out, "of them streamed", strconv.FormatInt(listeners.expected, 10))

		began = time.Now()
		if err := errors.Join(s.server.Kill(), s.start()); err != nil {
			return err
		}
		restart := time.Since(began).Seconds()
		if kept, err := s.metrics(); err != nil || kept["hark_subscriptions"] != float64(size) || kept["hark_log_last_seq"] != float64(count) {
			return errors.Join(err, errors.New("the restart lost subscriptions or events"))
		}
		row(r.out, "restart after kill -9, s", figure(restart))
		r.verdicts = append(r.verdicts,
			atLeast("searches", "notifications a second, with 10,000 streams", rate, 300_000), atMost("searches", "restart, s", restart, 20))
		if again := s.peakMegabytes(); peak > 0 {
			row(r.out, "peak RSS, MB", figure(peak))
			row(r.out, "peak RSS of the restart, MB", figure(again))
			r.verdicts = append(r.verdicts, atMost("searches", "peak RSS, MB", max(peak, again), 1500))
		}
		return nil
	})
}

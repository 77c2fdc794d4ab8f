package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/hark/hark/internal/testkit/process"
)

// crossingRun counts the events that cross between real servers, linked on loopback:
//
//	go run -C bench . crossing
//
// What the home site delivers is checked against the library.
type crossingRun struct {
	serverSuite
	window time.Duration
}

func measureCrossing(arguments []string, out, usage io.Writer) error {
	var r crossingRun
	r.setUp("crossing", 20, out, usage)
	r.flags.DurationVar(&r.window, "window", 4*time.Second, "the `length` of the top 10's window")
	withKey := func(work func() error) error {
		if r.window < 100*time.Millisecond {
			return errors.New("-window is at least 100ms")
		}
		return r.withBinary(func() error {
			if err := os.WriteFile(filepath.Join(r.folder, "key"), []byte(rand.Text()+rand.Text()), 0o600); err != nil {
				return err
			}
			return work()
		})
	}
	return r.run(arguments, withKey, suiteCase{"few", func() error { return r.wanted(1000) }},
		suiteCase{"many", func() error { return r.wanted(100_000) }}, suiteCase{"top", r.topTen})
}

// withSites runs work on a star of new servers. The first is the hub.
func (r *crossingRun) withSites(count int, work func([]*served) error) (err error) {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err == nil {
		err = socket.Close()
	}
	var sites []*served
	defer func() {
		for _, s := range sites {
			s.http.CloseIdleConnections()
			err = errors.Join(err, s.server.Kill(), os.RemoveAll(s.data))
		}
	}()
	ctx, cancel := context.WithTimeout(context.Background(), brokerPatience)
	defer cancel()
	for i, role := 0, "--link-listen"; i < count && err == nil; i, role = i+1, "--link" {
		name := "s" + strconv.Itoa(i)
		s := &served{data: filepath.Join(r.folder, name), http: http.Client{Transport: &http.Transport{ResponseHeaderTimeout: brokerPatience}}}
		s.server, err = process.Start(r.binary, s.data, "--site", name, "--link-key", filepath.Join(r.folder, "key"), "--link-export", "#",
			"--link-delay", crossingDelay.String(), role, socket.LocalAddr().String())
		if err == nil {
			sites = append(sites, s)
			s.url, err = s.server.Await(ctx)
		}
	}
	if err != nil {
		return err
	}
	return work(sites)
}

// crossingDelay is generous, as all the sites share one machine.
const crossingDelay = 3 * time.Second

func (s *served) get(path string, into any) error {
	body, err := s.call(http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

// until polls a condition.
func until(what string, holds func() (bool, error)) error {
	for deadline := time.Now().Add(brokerPatience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if done, err := holds(); done || err != nil {
			return err
		}
	}
	return fmt.Errorf("still waiting for %s", what)
}

// subscribeAcross returns once so many other sites have the queries.
func (s *served) subscribeAcross(queries []string, others int) error {
	if err := s.subscribe(&brokerLoad{queries: queries}, 1); err != nil {
		return err
	}
	return until("the other sites to have the subscriptions", func() (bool, error) {
		var sites struct{ Ready []string }
		err := s.get(fmt.Sprintf("/v1/subscriptions/%d/sites?wait=1s", len(queries)-1), &sites)
		return len(sites.Ready) == others, err
	})
}

// awaitNotifications returns the metrics once there are as many as the library gives.
func (s *served) awaitNotifications(want int) (metrics map[string]float64, err error) {
	err = until("the notifications", func() (_ bool, err error) {
		metrics, err = s.metrics()
		return metrics["hark_notifications_total"] >= float64(want), err
	})
	if got := metrics["hark_notifications_total"]; got != float64(want) {
		err = errors.Join(err, fmt.Errorf("disagreement: the sites deliver %.0f, and the library %d", got, want))
	}
	return metrics, err
}

func (s *served) publishAll(events [][]byte) error {
	_, err := s.call(http.MethodPost, "/v1/topics/"+crossingTopic+"/events", bytes.Join(events, []byte("\n")))
	return err
}

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hark/hark/internal/localcluster"
)

// probes are channels that are made one after another, and so lie in all partitions.
const probes = 60

func (s *served) subscribeProbes() error {
	var body strings.Builder
	for i := range probes {
		fmt.Fprintf(&body, "SUBSCRIBE probe%d FROM probe WHERE round > 0;\n", i)
	}
	_, err := s.call(http.MethodPost, "/v1/subscriptions", []byte(body.String()))
	return err
}

// failOver kills a node, and then the NATS server that leads the log, three times each.
func (r *clusterRun) failOver(f fleet) error {
	round := 0
	for _, victim := range []struct {
		name string
		pick func() (*localcluster.Process, error)
	}{
		{"a node", func() (*localcluster.Process, error) { return f.Nodes[1+round%2], nil }},
		{"the log's NATS leader", f.logLeader},
	} {
		var seconds []float64
		for range 3 {
			round++
			p, err := victim.pick()
			if err != nil {
				return err
			}
			took, err := f.resumeAfter(p, round)
			if err != nil {
				return err
			}
			seconds = append(seconds, took.Seconds())
		}
		fmt.Fprintf(r.out, "\nseconds until all partitions deliver again, after kill -9 of %s: %s\n", victim.name, figures(seconds))
		r.verdicts = append(r.verdicts, atMost("cluster", "the longest pause after losing "+victim.name+", s", slices.Max(seconds), 15))
	}
	return nil
}

// resumeAfter times how long a new event takes to reach every probe, and returns once the cluster is whole again.
func (f fleet) resumeAfter(victim *localcluster.Process, round int) (took time.Duration, err error) {
	pid := victim.PID()
	running, err := os.FindProcess(pid)
	if err != nil {
		return 0, err
	}
	began, event := time.Now(), fmt.Appendf(nil, `{"round":%d}`, round)
	if err := running.Kill(); err != nil {
		return 0, err
	}
	insist := func(method, path string, body []byte, enough func([]byte) bool) {
		for ; err == nil; time.Sleep(50 * time.Millisecond) {
			if answer, failure := f.nodes[0].call(method, path, body); failure == nil && enough(answer) {
				return
			} else if time.Since(began) > brokerPatience {
				err = errors.Join(errors.New("notifications do not resume"), failure)
			}
		}
	}
	insist(http.MethodPost, "/v1/topics/probe/events", event, json.Valid)
	for i := range probes {
		insist(http.MethodGet, fmt.Sprintf("/v1/channels/probe%d/notifications", i), nil, func(page []byte) bool { return strings.Contains(string(page), string(event)) })
	}
	for took = time.Since(began); victim.PID() == pid && err == nil; {
		time.Sleep(100 * time.Millisecond)
	}
	// A NATS server needs a moment to catch up.
	time.Sleep(5 * time.Second)
	return took, errors.Join(err, f.awaitSpread())
}

func (f fleet) logLeader() (*localcluster.Process, error) {
	connection, err := nats.Connect(f.NATS[0].URL)
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	client, err := jetstream.New(connection)
	if err != nil {
		return nil, err
	}
	log, err := client.Stream(context.Background(), "HARK_LOG")
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(f.NATS, func(p *localcluster.Process) bool { return p.Name == log.CachedInfo().Cluster.Leader })
	if at < 0 {
		return nil, errors.New("the log has no leader")
	}
	return f.NATS[at], nil
}

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hark/hark/internal/localcluster"
)

// clusterRun measures one broker on three NATS servers, with 1 to 4 nodes in turn, all on this machine:
//
//	go run -C bench . cluster
type clusterRun struct {
	serverSuite
	load *brokerLoad
	// empty is the live heap of a node without subscriptions, and alone what all of them add to one node.
	empty, alone float64
}

// A fleet is a running cluster, with a client of each node.
type fleet struct {
	*localcluster.Cluster
	nodes []*served
}

func measureCluster(arguments []string, out, usage io.Writer) error {
	var r clusterRun
	r.setUp("cluster", 200, out, usage)
	onlyMemory := r.flags.Bool("memory", false, "measure only the memory")
	return r.run(arguments, r.withBinary, suiteCase{"searches", func() error { return r.searches(*onlyMemory) }})
}

func (r *clusterRun) searches(onlyMemory bool) (err error) {
	if r.load, err = newBrokerLoad("searches", million/r.scale, 20_000/r.scale); err != nil {
		return err
	}
	r.heading("searches, %d subscriptions on own channels, %d events in requests of 1,000", len(r.load.queries), len(r.load.events))
	// Memory comes before any event, whose caches would count too.
	if err := cmp.Or(r.withNodes(1, r.subscribe), r.withNodes(1, r.weigh), r.withNodes(3, r.weigh)); err != nil {
		return err
	}
	counts := []int{1, 2, 4, 3}
	if onlyMemory {
		counts = nil
	} else {
		row(r.out, "nodes", "live MB on each, with caches", "CPU µs an event on each", "on the NATS servers together", "events/s", "notifications an event")
	}
	for _, nodes := range counts {
		if err := r.withNodes(nodes, r.measure); err != nil {
			return fmt.Errorf("with %d nodes: %w", nodes, err)
		}
	}
	return nil
}

func (r *clusterRun) withNodes(count int, work func(fleet) error) error {
	cluster, err := localcluster.Start(context.Background(), localcluster.Options{
		Hark: r.binary, Dir: r.folder, Nodes: count, Rest: 20 * time.Second, Say: func(string, ...any) {},
	})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	f := fleet{Cluster: cluster}
	for _, p := range cluster.Nodes {
		f.nodes = append(f.nodes, &served{url: p.URL, http: http.Client{Timeout: brokerPatience}})
	}
	f.nodes[0].peers = f.nodes[1:]
	return work(f)
}

func (r *clusterRun) subscribe(f fleet) (err error) {
	if r.empty, err = f.nodes[0].liveMegabytes(); err != nil {
		return err
	}
	return errors.Join(f.nodes[0].subscribeProbes(), f.nodes[0].subscribe(r.load, 0))
}

func (r *clusterRun) measure(f fleet) error {
	first, count := f.nodes[0], len(f.nodes)
	if err := f.awaitSpread(); err != nil {
		return err
	}
	memory, err := r.memoryOf(f)
	if err != nil {
		return err
	}
	before := f.processorSeconds()
	took, notifications, err := first.flood(r.load, len(r.load.events), 1000/r.scale, 2)
	if err != nil {
		return err
	}
	events, used := float64(len(r.load.events)), f.processorSeconds()
	for i := range used {
		used[i] = (used[i] - before[i]) / events * 1e6
	}
	row(r.out, fmt.Sprint(count), figures(memory), figures(used[3:]), figure(used[0]+used[1]+used[2]), figure(events/took.Seconds()), figure(notifications/events))
	if count != 3 {
		return nil
	}
	return r.failOver(f)
}

func (r *clusterRun) weigh(f fleet) error {
	if err := f.awaitSpread(); err != nil {
		return err
	}
	memory, err := r.memoryOf(f)
	if err != nil {
		return err
	}
	if fmt.Fprintf(r.out, "  the subscriptions' MB on each of %d: %s\n", len(memory), figures(memory)); len(memory) == 1 {
		r.alone = memory[0]
	} else {
		r.verdicts = append(r.verdicts, atMost("cluster", "the most on one of three nodes, % of one node's", 100*slices.Max(memory)/r.alone, 45))
	}
	return nil
}

func (r *clusterRun) memoryOf(f fleet) (megabytes []float64, err error) {
	// A round of upkeep moves the catalog to disk.
	time.Sleep(6 * time.Second)
	for _, node := range f.nodes {
		live, err := node.liveMegabytes()
		if err != nil {
			return nil, err
		}
		megabytes = append(megabytes, live-r.empty)
	}
	return megabytes, nil
}

func figures(values []float64) string {
	var texts []string
	for _, value := range values {
		texts = append(texts, figure(value))
	}
	return strings.Join(texts, ", ")
}

// awaitSpread returns once all nodes have their shares, and have loaded them.
func (f fleet) awaitSpread() error {
	for deadline := time.Now().Add(brokerPatience); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		var status struct {
			Healthy       bool
			Subscriptions int
			Nodes         []struct{ Subscriptions int }
			Partitions    []struct {
				Node  string
				Calls bool
			}
		}
		body, err := f.nodes[0].call(http.MethodGet, "/v1/status", nil)
		if err != nil || json.Unmarshal(body, &status) != nil || !status.Healthy || len(status.Nodes) != len(f.nodes) {
			continue
		}
		held, most, loaded, plain := make(map[string]int), 0, 0, 0
		for _, p := range status.Partitions {
			if !p.Calls {
				held[p.Node]++
				most, plain = max(most, held[p.Node]), plain+1
			}
		}
		for _, node := range status.Nodes {
			loaded += node.Subscriptions
		}
		if loaded == status.Subscriptions && len(held) == len(f.nodes) && (most-1)*len(f.nodes) < plain {
			return nil
		}
	}
	return errors.New("the partitions do not spread")
}

// liveMegabytes makes garbage until the server has collected twice, and returns what it then found in use.
func (s *served) liveMegabytes() (float64, error) {
	const cycles, live = "go_gc_duration_seconds_count", "go_gc_heap_live_bytes"
	junk := make([]byte, 8<<20)
	first, err := s.ownMetrics()
	for now := first; err == nil; now, err = s.ownMetrics() {
		if now[cycles] >= first[cycles]+2 {
			return now[live] / 1e6, nil
		}
		_, _ = s.call(http.MethodPost, "/v1/match", junk) // It is refused, as it is no JSON.
	}
	return 0, err
}

// processorSeconds returns what each process has used so far, or 0 where the system does not say.
func (f fleet) processorSeconds() (seconds []float64) {
	const userField, ticksASecond = 11, 100
	for _, p := range f.All() {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID()))
		var user, system float64
		if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > userField+1 {
			_, _ = fmt.Sscan(fields[userField]+" "+fields[userField+1], &user, &system)
		}
		seconds = append(seconds, (user+system)/ticksASecond)
	}
	return seconds
}

package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hark/hark/internal/broker/cluster"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/matcher"
)

const (
	reportTopic = "progress"
	// A node reports its partitions so often while they move, and every tenth time while they do not.
	reportInterval = 100 * time.Millisecond
	// leavingTime bounds the handover at a stop.
	leavingTime = 2 * time.Second
)

// A report is what a partition's holder tells the other nodes.
type report struct {
	Progress matcher.Progress
	Stats    matcher.Stats
}

// peers is what this node knows of the cluster.
type peers struct {
	id       string
	findings []journal.Finding

	mutex   sync.Mutex
	reports map[int]report
}

// nodeID returns the id in the data folder, and puts one there at first.
func nodeID(folder string) (string, error) {
	path := filepath.Join(folder, "node")
	data, err := os.ReadFile(path)
	if id := strings.TrimSpace(string(data)); id != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return id, err
	}
	id := strings.ToLower(rand.Text())
	return id, os.WriteFile(path, []byte(id+"\n"), 0o600)
}

func (b *Broker) join(ctx context.Context) (err error) {
	host, _ := os.Hostname() // It is only a label.
	node := b.config.Node
	node.ID, node.Name = "alone", cmp.Or(node.Name, host)
	if b.journal.Shared() {
		if node.ID, err = nodeID(b.config.Storage.Dir); err != nil {
			return err
		}
		node.Name = cmp.Or(b.config.Node.Name, host+"-"+node.ID[:min(4, len(node.ID))])
		node.Settings = b.config.commonSettings()
	}
	b.peers = peers{id: node.ID, reports: make(map[int]report), findings: b.journal.Checkup(ctx, b.config.RetentionBytes)}
	for _, finding := range b.peers.findings {
		if finding.Weakens {
			b.config.Logger.Warn(finding.Text)
		} else {
			b.config.Logger.Info(finding.Text)
		}
	}
	if err := b.journal.Hear(reportTopic, b.hearReports); err != nil {
		return err
	}
	b.member, err = cluster.Join(ctx, b.journal, cluster.Options{
		Node: node, Kinds: []int{b.layout.Partitions, b.layout.CallPartitions}, Lease: b.config.Lease, Logger: b.config.Logger,
	})
	if err != nil {
		return err
	}
	for _, warning := range b.disagreements(b.member.Roster()) {
		b.config.Logger.Warn(warning)
	}
	b.takeQuestions()
	b.work("keeping the lease", b.member.Run)
	if b.journal.Shared() {
		b.work("reporting progress", b.keepReporting)
	}
	return nil
}

func (b *Broker) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), leavingTime)
	defer cancel()
	if err := b.member.Leave(ctx); err != nil {
		b.config.Logger.Info("this node's partitions will move when its lease ends", "reason", err)
	}
}

func (b *Broker) keepReporting(ctx context.Context) error {
	var last map[int]report
	for round, ticks := 0, time.Tick(reportInterval); ; round++ {
		reports := make(map[int]report)
		for number, p := range b.partitions {
			if b.member.Holds(number) && b.member.HasLease() {
				reports[number] = report{p.Progress(), p.Stats()}
			}
		}
		if round%10 == 0 || !maps.Equal(reports, last) {
			data, err := json.Marshal(reports)
			if err != nil {
				return err
			}
			b.journal.Announce(reportTopic, data)
			last = reports
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (b *Broker) hearReports(data []byte) {
	var reports map[int]report
	if json.Unmarshal(data, &reports) != nil {
		return
	}
	b.peers.mutex.Lock()
	defer b.peers.mutex.Unlock()
	for number, r := range reports {
		if number >= 0 && number < len(b.partitions) {
			b.peers.reports[number] = r
			b.partitions[number].Learn(r.Progress)
		}
	}
}

// Refresh returns once this node knows of all that any node had acknowledged before the call. On one machine it always does.
func (b *Broker) Refresh(ctx context.Context) error {
	if !b.journal.Shared() {
		return nil
	}
	ctx, cancel := b.during(ctx)
	defer cancel()
	_, err := b.ledger.CatchUp(ctx)
	return err
}

package broker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
)

func nodesOn(t *testing.T, url string, count int) (nodes []*rig) {
	t.Helper()
	for i := range count {
		nodes = append(nodes, newRig(t, Config{Storage: Storage{URL: url}, Node: Node{Name: fmt.Sprint("n", i)}, CallPartitions: 1}))
	}
	awaitSpread(t, nodes)
	return nodes
}

// awaitSpread returns once every node sees the partitions spread evenly over these nodes, and runs its own.
func awaitSpread(t *testing.T, nodes []*rig) {
	t.Helper()
	testkit.Eventually(t, "an even spread", func() bool {
		for _, node := range nodes {
			b, held := node.broker, 0
			roster := b.member.Roster()
			for number, p := range b.partitions[:b.layout.Partitions] {
				if _, err := p.Machine(); err == nil {
					held++
				} else if roster.Holders[number] == b.peers.id {
					return false
				}
			}
			if held != 6/len(nodes) || slices.Contains(roster.Holders, "") || !slices.Equal(roster.Holders, nodes[0].broker.member.Roster().Holders) {
				return false
			}
		}
		return true
	})
}

func TestAnyNodeAnswersForAllPartitions(t *testing.T) {
	nodes := nodesOn(t, externalServer(t), 3)
	var bulk Bulk
	for i := range 120 {
		bulk.Subscriptions = append(bulk.Subscriptions, SubscriptionSpec{ID: fmt.Sprint("s", i), Query: fmt.Sprintf("WHERE Size >= %d TOP 2 BY Size PER 1h", i)})
	}
	testkit.Must(nodes[0].Apply(t.Context(), bulk))(t)
	// These span several messages of this NATS server.
	large := fmt.Sprintf(`{"Size":200,"text":%q}`, strings.Repeat("x", 20_000))
	nodes[1].publish("t", `{"Size":50}`, large)

	held := 0
	for _, node := range nodes {
		testkit.Check(t, node.broker.Sync(t.Context()))
		for _, p := range node.broker.Stats().Partitions {
			held += p.Subscriptions
		}
		for i := range 12 {
			id := fmt.Sprint("s", i)
			testkit.Equal(t, brief(testkit.Must(node.Top(t.Context(), id))(t)), id+":2 "+id+":1")
			testkit.Equal(t, testkit.Must(node.Why(t.Context(), id, 1))(t).Rank, 2)
			first := testkit.Must(nodes[0].Read(t.Context(), ReadRequest{Channel: id, Limit: 1}))(t)
			testkit.Equal(t, brief(node.read(id, first.Cursor).Notifications), id+":2")
		}
		testkit.Equal(t, len(testkit.Must(node.Match(t.Context(), Event{Topic: "t", Data: []byte(strings.Replace(large, "200", "29", 1))}, false))(t).Matches), 30)
		for _, answer := range gather(t.Context(), node.broker, node.broker.ask.columns, 0)[:6] {
			testkit.Check(t, answer.err)
			testkit.Equal(t, answer.value.Names, []string{"Size"})
		}
		testkit.Eventually(t, "every holder's report", func() bool {
			total := 0
			for _, p := range testkit.Must(node.Status())(t).Partitions {
				total += p.Subscriptions
			}
			return total == 120
		})
	}
	testkit.Equal(t, held, 120)
}

func TestWindowsMoveWithTheirPartitions(t *testing.T) {
	nodes := nodesOn(t, externalServer(t), 3)
	for i := range 24 {
		nodes[i%3].subscribe(fmt.Sprint("s", i), "TOP 1 BY n PER 1h")
	}
	nodes[0].publish("t", `{"n":5}`)
	nodes[2].close()
	awaitSpread(t, nodes[:2])
	nodes[1].publish("t", `{"n":4}`, `{"n":6}`)
	nodes[2].open()
	awaitSpread(t, nodes)
	nodes[2].publish("t", `{"n":5}`, `{"n":7}`)
	for i := range 24 {
		id := fmt.Sprint("s", i)
		testkit.Equal(t, brief(nodes[i%3].read(id, "").Notifications), id+":1 "+id+":3 "+id+":5")
	}
}

func TestALargeChangeIsNotOvertakenForEver(t *testing.T) {
	nodes := nodesOn(t, externalServer(t), 2)
	done := make(chan struct{})
	var editing sync.WaitGroup
	editing.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-done:
				return
			default:
				if _, err := nodes[1].PutSubscription(t.Context(), SubscriptionSpec{ID: "small", Query: fmt.Sprint("n = ", i)}); err != nil {
					t.Error(err)
				}
			}
		}
	})
	var bulk Bulk
	for i := range 5000 {
		bulk.Subscriptions = append(bulk.Subscriptions, SubscriptionSpec{ID: fmt.Sprint("s", i), Query: fmt.Sprint("n = ", i)})
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := nodes[0].Apply(ctx, bulk)
	close(done)
	editing.Wait()
	testkit.Check(t, err)
}

func TestACopiedDataFolderIsNoticed(t *testing.T) {
	first := nodesOn(t, externalServer(t), 1)[0]
	config := first.config
	config.Storage.Dir = t.TempDir()
	testkit.Check(t, os.WriteFile(filepath.Join(config.Storage.Dir, "node"), []byte(first.broker.peers.id), 0o600))
	second := newRig(t, config)
	<-first.broker.Done()
	if err := first.broker.Err(); !strings.Contains(err.Error(), "must not be copied") {
		t.Errorf("got %v", err)
	}
	testkit.Check(t, first.broker.Close())
	awaitSpread(t, []*rig{second})
	second.close()
	first.open()
}

func TestStatusTellsOfNodesWithOtherSettings(t *testing.T) {
	nodes := nodesOn(t, externalServer(t), 2)
	differences := func(node *rig) []string {
		return slices.DeleteFunc(testkit.Must(node.Status())(t).Warnings, func(text string) bool { return !strings.Contains(text, "differs") })
	}
	testkit.Equal(t, len(differences(nodes[1])), 0)
	nodes[1].config.RetentionAge, nodes[1].config.Functions = time.Hour, []string{"f(n) = exec('cat')"}
	nodes[1].restart()
	testkit.Eventually(t, "the warning", func() bool { return len(differences(nodes[0])) == 1 })
	if text := differences(nodes[0])[0]; !strings.Contains(text, "n1 differs from this one in retention-age, functions:") {
		t.Errorf("got %s", text)
	}
}

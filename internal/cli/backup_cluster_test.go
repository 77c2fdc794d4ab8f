//go:build unix

package cli_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
)

// cluster runs hark cluster until the test ends, and returns the URLs that it prints, by name.
func (o *operator) cluster(nodes int) map[string]string {
	o.t.Helper()
	command := o.command("cluster", "--nodes", fmt.Sprint(nodes), "--port", "0", "--data", "cluster")
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	table, err := command.StdoutPipe()
	testkit.Check(o.t, err)
	testkit.Check(o.t, command.Start())
	o.t.Cleanup(func() {
		if _ = command.Wait(); !command.ProcessState.Success() {
			o.t.Errorf("hark cluster ended with %v", command.ProcessState)
		}
	})
	urls := make(map[string]string)
	for lines := bufio.NewScanner(table); len(urls) < 1+3+nodes; {
		if !lines.Scan() {
			o.t.Fatalf("hark cluster ended after %v", urls)
		}
		cells := strings.Fields(lines.Text())
		urls[cells[0]] = cells[2]
	}
	return urls
}

func (o *operator) await(what string, holds func() bool) {
	o.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			o.t.Fatalf("waited in vain for %s", what)
		}
	}
}

func TestMoveFromOneServerToACluster(t *testing.T) {
	o := newOperator(t)
	type notifications struct{ Notifications []struct{ ID string } }
	var mutex sync.Mutex
	received := make(map[string][]string)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var payload struct{ Data notifications }
		if err := json.NewDecoder(r.Body).Decode(&payload); err != nil {
			t.Error(err)
		}
		mutex.Lock()
		defer mutex.Unlock()
		for _, n := range payload.Data.Notifications {
			received[r.URL.Path] = append(received[r.URL.Path], n.ID)
		}
	}))
	defer receiver.Close()
	channels := []string{"/a", "/b", "/c", "/d"}
	setPaused := func(channel string, paused bool) {
		o.call(http.MethodPut, "/v1/channels"+channel, fmt.Sprintf(`{"webhook":{"url":%q},"paused":%t}`, receiver.URL+channel, paused))
	}
	awaitPushes := func(channel string, count int) {
		t.Helper()
		var feed notifications
		o.await("all of "+channel+", once and in order", func() bool {
			testkit.Check(t, json.Unmarshal([]byte(o.call(http.MethodGet, "/v1/channels"+channel+"/notifications", "")), &feed))
			mutex.Lock()
			defer mutex.Unlock()
			return len(feed.Notifications) == count &&
				slices.EqualFunc(feed.Notifications, received[channel], func(n struct{ ID string }, id string) bool { return n.ID == id })
		})
	}
	publish := func(from, to int) {
		for n := from; n < to; n++ {
			o.call(http.MethodPost, "/v1/topics/t/events", fmt.Sprintf(`{"n":%d}`, n))
		}
	}

	allow := []string{"--allow-webhook", "127.0.0.1/32"}
	o.serve(allow...)
	token := o.run(0, "", "token", "create", "--role", "admin")
	o.token = token
	for i, channel := range channels {
		setPaused(channel, i > 0)
		o.call(http.MethodPut, "/v1/subscriptions"+channel, `{"query": "WHERE n >= 0 ONCE PER n"}`)
	}
	publish(0, 20)
	awaitPushes("/a", 20)
	o.stop(syscall.SIGTERM)
	o.run(0, "^$", "backup", "--data", "hark-data", "backup")

	o.token = ""
	urls := o.cluster(2)
	o.await("hark status to show both nodes", func() bool {
		shown, err := o.command("status", "--server", urls["node-2"]).Output()
		return err == nil && strings.HasPrefix(string(shown), "2 nodes") && strings.Contains(string(shown), "7 (calls)") && !strings.Contains(string(shown), "warning")
	})
	storage := []string{"--nats", urls["nats-1"] + "," + urls["nats-2"] + "," + urls["nats-3"], "--nats-prefix", "moved", "--data", "node"}
	o.run(0, "restored into NATS", slices.Concat([]string{"restore", "--partitions", "3", "backup"}, storage)...)
	o.serve(slices.Concat(allow, storage)...)
	o.run(1, "not known", "token", "list", "--token", "wrong")
	o.token = token
	publish(15, 25)
	for _, channel := range channels {
		setPaused(channel, false)
		awaitPushes(channel, 25)
	}
	var status struct {
		Partitions []any
		Warnings   []string
	}
	testkit.Check(t, json.Unmarshal([]byte(o.run(0, "^$", "status", "--format", "json")), &status))
	// With fewer than three replicas there would be another warning.
	if len(status.Partitions) != 3+2 || len(status.Warnings) != 1 || !strings.Contains(status.Warnings[0], "nats-monitor") {
		t.Errorf("got %+v", status)
	}
	o.stop(syscall.SIGTERM)
}

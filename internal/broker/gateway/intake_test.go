package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/api"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/natstest"
)

func TestAnswers(t *testing.T) {
	t.Parallel()
	c := newRig(t, broker.Config{}).client("")
	key := nats.Header{"idempotency-key": {"a"}}
	largest := `{"n":"` + strings.Repeat("x", event.MaxBytes-8) + `"}`
	for _, test := range []struct {
		topic, body string
		header      nats.Header
		want        answer
	}{
		{"a.b", `{"n": 1}`, nil, answer{Accepted: 1, LastSeq: 1}},
		{"a", "{\"n\": 2}\n{\"n\": 3}\n", nil, answer{Accepted: 2, LastSeq: 3}},
		{"a", "n,m\n4,1\n5,1\n", nil, answer{Accepted: 2, LastSeq: 5}},
		{"a", `[{"n": 6}]`, key, answer{Accepted: 1, LastSeq: 6}},
		{"a", `[{"n": 6}]`, key, answer{Accepted: 1, LastSeq: 6}},
		{"a", `[{"n": 6}]`, nats.Header{nats.MsgIdHdr: {"a"}}, answer{Accepted: 1, LastSeq: 6}},
		{"a", `{"n": 7}`, key, answer{Status: 422}},
		{"a", `[]`, key, answer{Status: 422}},
		{"a", "{\"n\": 7}\n\n{\"n\": x}\n", nil, answer{Status: 400, Line: 3}},
		{"a,b", `{"n": 7}`, nil, answer{Status: 400}},
		{"a", largest, nil, answer{Accepted: 1, LastSeq: 7}},
	} {
		if got := c.ask(test.topic, test.body, test.header); got != test.want {
			t.Errorf("%.40q on %s: got %+v, want %+v", test.body, test.topic, got, test.want)
		}
	}
}

func TestSameAsOverHTTP(t *testing.T) {
	t.Parallel()
	overNATS, overHTTP := newRig(t, broker.Config{}), newRig(t, broker.Config{})
	c, handler := overNATS.client(""), api.New(overHTTP.broker, api.Options{})
	for _, body := range []string{
		`{"n": 1}`, "{\n \"n\": 2\n}\n", `{"n":3}{"n":4}`, `[]`, `[{"n": 5}, 6]`, "{}\n{\"n\": x}", `{"n": 7`, "a;b\n1,5;x\n", "{\"n\": \"\xff\"}",
		`{"type":"FeatureCollection","features":[{"type":"Feature","geometry":null,"properties":{"n":8}}]}`,
	} {
		recorder := httptest.NewRecorder()
		handler.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "http://localhost/v1/topics/a/events", strings.NewReader(body)))
		got := testkit.Must(c.Request("hark.pub.a", []byte(body), patience))(t)
		if want := strings.TrimSpace(recorder.Body.String()); string(got.Data) != want {
			t.Errorf("%q: got %s, want %s", body, got.Data, want)
		}
		if status := cmp.Or(got.Header.Get(micro.ErrorCodeHeader), "200"); status != strconv.Itoa(recorder.Code) {
			t.Errorf("%q: the status is %s, want %d", body, status, recorder.Code)
		}
	}
	if got, want := overNATS.stored(), overHTTP.stored(); len(got) < 6 || !slices.Equal(got, want) {
		t.Errorf("stored %q, want %q", got, want)
	}
}

func (r *rig) stored() (data []string) {
	for request := (broker.EventsRequest{Limit: broker.MaxLimit}); ; {
		page := testkit.Must(r.Events(r.t.Context(), request))(r.t)
		for _, e := range page.Events {
			data = append(data, string(e.Data))
		}
		if request.After = page.Next; len(page.Events) == 0 {
			return data
		}
	}
}

func TestOrderIsKeptWhileCommitsAreShared(t *testing.T) {
	t.Parallel()
	const count = 3000
	r := newRig(t, broker.Config{})
	c := r.client("")
	replies := c.listen("_INBOX.test.*")
	for n := 1; n <= count; n++ {
		message := nats.Msg{Subject: "hark.pub.a", Data: numbered(n)}
		if n%3 != 1 {
			message.Reply = "_INBOX.test." + strconv.Itoa(n)
		}
		if n%3 == 2 {
			message.Header = nats.Header{"Idempotency-Key": {strconv.Itoa(n)}}
		}
		testkit.Check(t, c.PublishMsg(&message))
	}
	for range count / 3 * 2 {
		reply := await(t, replies)
		if got := decode[answer](t, reply); reply.Subject != fmt.Sprint("_INBOX.test.", got.LastSeq) {
			t.Fatalf("%s got %s", reply.Subject, reply.Data)
		}
	}
	page := testkit.Must(r.Events(t.Context(), broker.EventsRequest{Limit: count}))(t)
	// The events of one commit have its time.
	commits := make(map[time.Time]bool)
	for i, e := range page.Events {
		if commits[e.Time] = true; string(e.Data) != string(numbered(i+1)) {
			t.Fatalf("event %d is %s", i+1, e.Data)
		}
	}
	if len(page.Events) != count || len(commits) > count/2 {
		t.Errorf("%d events were stored in %d commits", len(page.Events), len(commits))
	}
}

func TestStopStoresWhatHasArrived(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{})
	c := r.client("")
	for n := range 5000 {
		testkit.Check(t, c.Publish("hark.pub.a", numbered(n)))
	}
	testkit.Check(t, c.Flush())
	r.close()
	if r.open(); len(r.stored()) != 5000 {
		t.Errorf("%d events are stored", len(r.stored()))
	}
}

func TestQueueIsBounded(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{})
	r.close()
	r.config.Storage.ReserveBytes = 1 << 61
	r.open()
	c := r.client("")
	if got := c.ask("a", "{}", nil); got.Status != 503 {
		t.Fatalf("on a full disk: %+v", got)
	}
	// This one waits for room, and the others behind it.
	testkit.Check(t, c.Publish("hark.pub.a", numbered(1)))
	large := strings.Repeat(" ", 4<<20)
	for range maxWaitingBytes/len(large) - 1 {
		testkit.Check(t, c.Publish("hark.pub.a", []byte(large)))
		testkit.Check(t, c.Flush())
	}
	if got := c.ask("a", large, nil); got.Status != 429 {
		t.Errorf("past the limit: %+v", got)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	r.gateway.Stop(ended)
}

func TestBrokersInOneAccountKeepToTheirPrefixes(t *testing.T) {
	t.Parallel()
	url := natstest.Start(t).ClientURL()
	outs := make(map[string]chan *nats.Msg)
	var c *client
	for _, prefix := range []string{"hark", "other"} {
		r := newRig(t, broker.Config{Storage: broker.Storage{URL: url, Prefix: prefix}, Partitions: 1, CallPartitions: 1})
		r.channel("alice", "all", "FROM a", false)
		c = r.client("")
		outs[prefix] = c.listen(prefix + ".out.alice.all")
	}
	decoy := c.listen("other.journal.decoy")
	testkit.Check(t, c.PublishRequest("hark.pub.b", "other.journal.decoy", numbered(0)))
	for n := 1; n <= 10; n++ {
		testkit.Must(c.Request("hark.pub.a", numbered(n), patience))(t)
		testkit.Must(c.Request("other.pub.a", numbered(100+n), patience))(t)
	}
	expect(t, outs["hark"], 1, 10)
	expect(t, outs["other"], 101, 110)
	if len(decoy) > 0 {
		t.Error("one broker answered on a subject of the other's journal")
	}
}

func TestTheUsersOwnServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{Storage: broker.Storage{URL: natstest.Start(t).ClientURL()}})
	r.token("", broker.Admin)
	c := r.client("")
	serveDouble(c)
	testkit.Must(r.PutFunction(t.Context(), "double(n) = nats('maths.double')"))(t)
	r.channel("alice", "big", "double(n) > 2", true)
	out := c.listen("hark.out.alice.big")

	// An answer must not be a way to write with hark's rights.
	journal := c.listen("hark.journal.decoy")
	testkit.Check(t, c.PublishRequest("hark.pub.a", "hark.journal.decoy", numbered(1)))
	if got := c.ask("a", `{"n":2}`, nil); got.LastSeq != 2 {
		t.Errorf("got %+v", got)
	}
	expect(t, out, 2, 2)
	if len(journal) > 0 {
		t.Error("hark answered on a subject of its journal")
	}

	large := fmt.Appendf(nil, `{"n":3,"more":%q}`, strings.Repeat("x", 1<<20))
	testkit.Must(r.Publish(t.Context(), []broker.Event{{Topic: "a", Data: large}}, broker.PublishOptions{}))(t)
	if got := await(t, out); got.Header.Get(tooLargeHeader) == "" || got.Header.Get(nats.MsgIdHdr) == "" {
		t.Errorf("past the server's payload limit: %v", got.Header)
	}
}

func BenchmarkRequests(b *testing.B) {
	const senders = 256
	c := newRig(b, broker.Config{}).client("")
	failures := make([]error, senders)
	var all sync.WaitGroup
	b.ResetTimer()
	for sender := range senders {
		all.Go(func() {
			for n := sender; n < b.N && failures[sender] == nil; n += senders {
				_, failures[sender] = c.Request("hark.pub.a", numbered(n), patience)
			}
		})
	}
	all.Wait()
	testkit.Check(b, errors.Join(failures...))
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}

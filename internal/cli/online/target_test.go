//go:build unix

package online_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestGenWaitsOutABusyServerAndStoresNothingTwice(t *testing.T) {
	t.Parallel()
	s := serve(t)
	var mutex sync.Mutex
	var tries []time.Time
	s.meddle.Store(new(meddler(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if mutex.Lock(); strings.HasPrefix(r.URL.Path, "/v1/topics/t.0/") {
			if tries = append(tries, time.Now()); len(tries) == 1 {
				server.ServeHTTP(httptest.NewRecorder(), r)
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(http.StatusServiceUnavailable)
				mutex.Unlock()
				return
			}
		}
		mutex.Unlock()
		server.ServeHTTP(w, r)
	})))
	_, said := s.run(0, `terms.low = "falling(1, 9)"
subscriptions = { count = 4, churn = 20, queries = ["x IS low"] }
events = { count = 30, rate = 100, topic_field = "on", fields = { on = "t.{n % 3}", x = "{n}" } }`, "gen", "-", "--send", "--channel", "load")
	expectText(t, said, "published 30 events")
	mutex.Lock()
	if waited := tries[1].Sub(tries[0]); waited < time.Second {
		t.Errorf("it tried again after %v", waited)
	}
	mutex.Unlock()
	_, said = s.run(0, "{}", "pub", "last")
	expectText(t, said, "the last as seq 31")
	exported, _ := s.run(0, "", "export")
	if strings.Count(exported, "x IS low") != 4 || strings.Contains(exported, `"s1"`) || strings.Contains(exported, "SUBSCRIBE s1 ") {
		t.Errorf("want 4 subscriptions, without the first:\n%s", exported)
	}
}

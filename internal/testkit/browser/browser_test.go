package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// The other tests rely on these faults being noticed.
func TestFaultsAreNoticed(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(other.Close)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, `<!doctype html><link rel="icon" href="data:,"><script src="lost.js"></script><img src="%s/elsewhere">
			<button onclick="throw new Error('clicked')">Go</button>`, other.URL)
	}))
	t.Cleanup(server.Close)
	p := Open(t, server.URL+"/")
	p.Click("button", "Go")
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		p.mutex.Lock()
		faults := strings.Join(p.faults, "\n")
		p.mutex.Unlock()
		if strings.Contains(faults, "clicked") && strings.Contains(faults, "lost.js") && strings.Contains(faults, "another origin") {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("it noticed only:\n%s", faults)
		}
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.faults = nil
}

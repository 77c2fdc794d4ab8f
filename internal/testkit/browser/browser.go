// Package browser drives a headless Chromium for tests of pages on loopback.
//
// Every action waits for its element, and fails the test if that does not come.
// A test also fails if its page logs an error, breaks its Content-Security-Policy,
// lacks a file, or asks another origin for anything.
package browser

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// A Page is the one tab of a browser of its own.
type Page struct {
	t      testing.TB
	ctx    context.Context
	origin string

	mutex  sync.Mutex
	faults []string
}

// program finds Chromium in $HARK_TEST_BROWSER or on PATH. Without it the test is skipped, unless HARK_TEST_ALL is set.
func program(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("HARK_TEST_BROWSER"); path != "" {
		return path
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const lack = "Chromium is not on PATH; install it, or name it in HARK_TEST_BROWSER"
	if os.Getenv("HARK_TEST_ALL") != "" {
		t.Fatal(lack)
	}
	t.Skip(lack)
	return ""
}

// Open starts a browser that ends with the test, and loads an address of the test's own server.
// Start that server first, so that the browser and its streams are gone when it closes.
func Open(t testing.TB, address string) *Page {
	t.Helper()
	target, err := url.Parse(address)
	if err != nil || target.Hostname() != "127.0.0.1" && target.Hostname() != "localhost" && target.Hostname() != "::1" {
		t.Fatalf("%q is not an address on loopback", address)
	}
	// Without UserDataDir, chromedp makes a new one and removes it.
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(program(t)), chromedp.WSURLReadTimeout(patience)}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
		"disable-component-update", "disable-sync", "disable-dev-shm-usage", "hide-scrollbars",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	options = append(options, chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	p := &Page{t: t, ctx: ctx, origin: target.Scheme + "://" + target.Host}
	var watchers sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		watchers.Wait()
		for _, fault := range p.faults {
			t.Error(fault)
		}
	})
	// The first action starts the browser, which lives as long as that action's context.
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting Chromium: %v", err)
	}
	p.watch(&watchers)
	p.Resize(1280, 900)
	p.Go(strings.TrimPrefix(address, p.origin))
	return p
}

func (p *Page) watch(watchers *sync.WaitGroup) {
	messages, requests := chromedp.Console(p.ctx), chromedp.Events(p.ctx, network.RequestWillBeSent)
	watchers.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			// The browser logs each refusal of the API, which a page may well expect.
			path := strings.TrimPrefix(message.URL, p.origin)
			refusal := message.Source == "network" && (strings.HasPrefix(path, "/v1/") || path == "/metrics" || path == "/demo/town")
			if message.IsException() || message.Type == chromedp.ConsoleError && !refusal {
				p.fault("the page logged %s (%s:%d)", message, message.URL, message.Line+1)
			}
		}
	})
	watchers.Go(func() {
		for sent, err := range requests {
			if err != nil {
				return
			}
			if address := sent.Request.URL; !strings.HasPrefix(address, p.origin+"/") && !strings.HasPrefix(address, "data:") {
				p.fault("the page asked another origin for %s", address)
			}
		}
	})
}

func (p *Page) fault(format string, arguments ...any) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.faults = append(p.faults, fmt.Sprintf(format, arguments...))
}

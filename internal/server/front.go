package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// No timeout covers a whole request or answer, since uploads are large and streams last.
const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	// maxHeaderBytes leaves room for a long query in a URL.
	maxHeaderBytes = 256 << 10
)

// A front is the HTTP server. It answers probes until the API is ready.
type front struct {
	config *Config
	http   http.Server
	// url is "" until it listens.
	url    string
	failed chan error
	api    atomic.Pointer[http.Handler]
	// places has one for each open connection.
	places chan struct{}

	streams    context.Context
	endStreams context.CancelFunc
}

func newFront(config *Config) *front {
	f := &front{config: config, failed: make(chan error, 1), places: make(chan struct{}, config.MaxConnections)}
	f.streams, f.endStreams = context.WithCancel(context.Background())
	f.http = http.Server{
		Handler: f, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(config.Broker.Logger.With("part", "http").Handler(), slog.LevelWarn),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed || state == http.StateHijacked {
				<-f.places
			}
		},
	}
	return f
}

func (f *front) listen(secure *tls.Config) error {
	inner, err := net.Listen("tcp", pinLocalhost(f.config.Listen))
	if err != nil {
		return fmt.Errorf("%w; is another server running? --listen sets the address", err)
	}
	listener := limitedListener{inner, f.places, f.streams.Done()}
	serve := f.http.Serve
	if f.url = "http://" + inner.Addr().String(); secure != nil {
		f.url, f.http.TLSConfig = "https://"+inner.Addr().String(), secure.Clone()
		serve = func(l net.Listener) error { return f.http.ServeTLS(l, "", "") }
	}
	go func() { f.failed <- serve(listener) }()
	f.config.Broker.Logger.Info("listening", "url", f.url)
	return nil
}

func (f *front) open(api http.Handler) { f.api.Store(&api) }

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Body != http.NoBody {
		// The API sets its own while it reads. This one is for a body that is refused unread, which net/http would wait for.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(headerTimeout))
	}
	api := f.api.Load()
	if api == nil {
		answerStarting(w, r)
		return
	}
	(*api).ServeHTTP(w, r)
}

func answerStarting(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/healthz" {
		fmt.Fprintln(w, "ok")
		return
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.Header().Set("Retry-After", "1")
	w.WriteHeader(http.StatusServiceUnavailable)
	fmt.Fprintln(w, `{"type":"about:blank","title":"Service Unavailable","status":503,"code":"unavailable","detail":"the server is starting"}`)
}

func (f *front) drain(ctx context.Context) {
	f.endStreams()
	if err := f.http.Shutdown(ctx); errors.Is(err, context.DeadlineExceeded) {
		f.config.Broker.Logger.Warn("cutting off the requests that did not finish within stop-timeout")
	}
}

func (f *front) close() {
	f.endStreams()
	_ = f.http.Close() // Its only error is a listener's that is closed already.
}

// A limitedListener leaves new connections waiting while all places are taken.
type limitedListener struct {
	net.Listener
	places   chan struct{}
	stopping <-chan struct{}
}

func (l limitedListener) Accept() (net.Conn, error) {
	select {
	case l.places <- struct{}{}:
	case <-l.stopping:
		return nil, net.ErrClosed
	}
	connection, err := l.Listener.Accept()
	if err != nil {
		<-l.places
	}
	return connection, err
}

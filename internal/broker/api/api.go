// Package api is the broker's HTTP interface. It turns requests into calls of a
// broker.Session, which decides what is allowed.
//
// One table of routes feeds the router, the check of parameters and the OpenAPI
// document, so that they cannot disagree. The exported types are the bodies.
package api

import (
	"cmp"
	"context"
	"crypto/cipher"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/broker/deliver/mail"
	"github.com/hark/hark/internal/site"
)

// Options set up the handler. The zero value works.
type Options struct {
	// Deliveries is nil for a server that pushes nothing, and Site for one without links.
	Deliveries *deliver.Service
	Site       *site.Site
	// MailTemplates make the pages behind the links in e-mail. Without them, those routes fail.
	MailTemplates *mail.Templates
	// Logger defaults to slog's. It hears of failures, and at debug level of every request.
	Logger *slog.Logger
	// Version is the program's.
	Version string
	// Hosts may stand in the Host header while there are no tokens, beside localhost
	// and the loopback addresses. A port in one is ignored.
	Hosts []string
	// Collectors are added to /metrics.
	Collectors []prometheus.Collector
	// PublicMetrics lets anyone read /metrics, which otherwise needs an admin once there are tokens.
	PublicMetrics bool
	// Stopping, when it is done, ends the open streams and makes /readyz fail. Cancel it
	// before http.Server.Shutdown, which would wait for them. Other requests go on.
	Stopping context.Context
	// Heartbeat (15 seconds) is the longest silence on a stream.
	Heartbeat time.Duration
	// StallTimeout (10 seconds) is how long a client may leave a read or a write of 64 KiB waiting.
	StallTimeout time.Duration
}

type server struct {
	Options
	broker  *broker.Broker
	mux     *http.ServeMux
	metrics *metrics
	tickets cipher.AEAD
	// document returns the OpenAPI document.
	document func() ([]byte, error)
	// held is the bytes of the request bodies in memory.
	held atomic.Int64
	// lingering counts the streams that have just sent notifications.
	lingering atomic.Int64
}

// New returns the handler of all routes. It sets its own deadlines for bodies, so
// its http.Server needs only a ReadHeaderTimeout and an IdleTimeout.
func New(b *broker.Broker, options Options) http.Handler {
	options.Logger = cmp.Or(options.Logger, slog.Default())
	options.Version = cmp.Or(options.Version, "unknown")
	options.Stopping = cmp.Or(options.Stopping, context.Background())
	options.Heartbeat = cmp.Or(options.Heartbeat, 15*time.Second)
	options.StallTimeout = cmp.Or(options.StallTimeout, 10*time.Second)
	s := &server{Options: options, broker: b, mux: http.NewServeMux(), metrics: newMetrics(b, options), tickets: newTicketSeal(b.Secret("tickets"))}

	routes := s.routes()
	s.document = sync.OnceValues(func() ([]byte, error) { return describe(routes, s.Version).MarshalJSON() })
	methods := make(map[string][]string)
	for _, r := range routes {
		path := r.path
		if path == "/" {
			path = "/{$}"
		}
		s.handle(r.method+" "+path, r)
		if methods[path] = append(methods[path], r.method); r.method == http.MethodGet {
			methods[path] = append(methods[path], http.MethodHead)
		}
	}
	for path, allowed := range methods {
		s.handle(path, strayRoute(func(c *call) error {
			list := strings.Join(slices.Sorted(slices.Values(allowed)), ", ")
			c.writer.Header().Set("Allow", list)
			return refuse(http.StatusMethodNotAllowed, "this path takes %s, not %.20s", list, c.request.Method)
		}))
	}
	s.handle("/", strayRoute(func(c *call) error {
		return refuse(http.StatusNotFound, "there is no route %.100q; /openapi.json lists them", c.request.URL.Path)
	}))
	return s.mux
}

// strayRoute answers the requests that fit no route.
func strayRoute(handle func(*call) error) route {
	return route{name: "stray", access: anyone, handle: handle}
}

func (s *server) handle(pattern string, r route) {
	s.mux.HandleFunc(pattern, func(writer http.ResponseWriter, request *http.Request) {
		start := time.Now()
		c := &call{server: s, route: &r, writer: writer, request: request, control: http.NewResponseController(writer)}
		defer func() {
			s.held.Add(-c.holding)
			s.metrics.observe(c, time.Since(start))
			// The query is left out, as it may hold a ticket.
			s.Logger.LogAttrs(request.Context(), slog.LevelDebug, "request", slog.String("method", request.Method),
				slog.String("path", request.URL.EscapedPath()), slog.Int("status", c.status), slog.Duration("took", time.Since(start)))
		}()
		if err := c.run(); err != nil {
			c.fail(err)
		}
	})
}

func (c *call) run() error {
	header := c.writer.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	if c.request.ContentLength != 0 {
		// Before it sends a refusal, net/http waits for a body that was not read.
		c.setReadDeadline(time.Now().Add(c.StallTimeout))
	}
	if err := c.checkSite(); err != nil {
		return err
	}
	if c.route.access != anyone {
		if err := c.readParameters(); err != nil {
			return err
		}
		if err := c.admit(); err != nil {
			return err
		}
	}
	return c.route.handle(c)
}

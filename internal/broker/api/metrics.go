package api

import (
	"log/slog"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hark/hark/internal/broker"
)

// metrics has no label that a user chooses, so its series are few and give nothing away.
type metrics struct {
	handler                  http.Handler
	requests                 *prometheus.CounterVec
	durations                *prometheus.HistogramVec
	streams                  prometheus.Gauge
	stalled, streamed, paged prometheus.Counter
}

func newMetrics(b *broker.Broker, options Options) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(collectors.WithGoCollectorRuntimeMetrics(collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile("^/gc/heap/live:bytes$")})), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), brokerCollector{b})
	registry.MustRegister(options.Collectors...)
	with := promauto.With(registry)
	with.NewGauge(prometheus.GaugeOpts{Name: "hark_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": options.Version}}).Set(1)
	sent := with.NewCounterVec(prometheus.CounterOpts{Name: "hark_http_notifications_sent_total", Help: "Notifications written to readers, once for each reading."}, []string{"as"})
	return &metrics{
		handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorLog: slog.NewLogLogger(options.Logger.Handler(), slog.LevelError)}),
		requests: with.NewCounterVec(prometheus.CounterOpts{Name: "hark_http_requests_total", Help: "Requests that have ended. Code 499 is a client that left first."}, []string{"route", "code"}),
		durations: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hark_http_request_duration_seconds", Help: "Time to answer, streams left out.", Buckets: []float64{.001, .0025, .005, .01, .02, .05, .1, .25, 1, 5, 30},
		}, []string{"route"}),
		streams:  with.NewGauge(prometheus.GaugeOpts{Name: "hark_http_streams", Help: "Open streams of server-sent events."}),
		stalled:  with.NewCounter(prometheus.CounterOpts{Name: "hark_http_streams_stalled_total", Help: "Streams that were dropped because their reader stalled."}),
		streamed: sent.WithLabelValues("stream"),
		paged:    sent.WithLabelValues("page"),
	}
}

func (m *metrics) observe(c *call, took time.Duration) {
	m.requests.WithLabelValues(c.route.name, strconv.Itoa(c.status)).Inc()
	if !c.streaming {
		m.durations.WithLabelValues(c.route.name).Observe(took.Seconds())
	}
}

func serveMetrics(c *call) error {
	c.status = http.StatusOK
	c.setWriteDeadline(time.Now().Add(c.StallTimeout))
	c.metrics.handler.ServeHTTP(c.writer, c.request)
	return nil
}

// A brokerCollector takes all its figures from one reading of the Stats, so that they add up.
type brokerCollector struct{ broker *broker.Broker }

func (b brokerCollector) Describe(to chan<- *prometheus.Desc) { prometheus.DescribeByCollect(b, to) }

func (b brokerCollector) Collect(to chan<- prometheus.Metric) {
	var labels prometheus.Labels
	reporter := func(kind prometheus.ValueType, suffix string) func(name string, value uint64, help string) {
		return func(name string, value uint64, help string) {
			to <- prometheus.MustNewConstMetric(prometheus.NewDesc("hark_"+name+suffix, help, nil, labels), kind, float64(value))
		}
	}
	gauge, counter := reporter(prometheus.GaugeValue, ""), reporter(prometheus.CounterValue, "_total")

	s := b.broker.Stats()
	gauge("subscriptions", s.Subscriptions, "Subscriptions of all owners.")
	gauge("channels", s.Channels, "Channels of all owners.")
	gauge("terms", s.Terms, "Terms.")
	gauge("functions", s.Functions, "Costly functions.")
	gauge("tokens", s.Tokens, "Tokens.")
	gauge("log_last_seq", s.LastSeq, "The number of the last event.")
	gauge("log_trimmed_seq", s.TrimmedSeq, "The number of the last event that retention has removed.")
	gauge("log_bytes", s.LogBytes, "The size of the log.")
	gauge("idempotency_keys", uint64(s.IdempotencyKeys), "Idempotency keys that are remembered.")
	gauge("waiting_readers", uint64(s.WaitingReaders), "Readers that wait at the ends of their feeds.")
	gauge("watches", uint64(s.Watches), "Open watches.")
	counter("events_accepted", s.EventsAccepted, "Events that were acknowledged, without repeats.")
	counter("publishes_repeated", s.RequestsRepeated, "Requests to publish whose idempotency key had been used.")
	counter("publishes_busy", s.RequestsBusy, "Requests to publish that were refused because matching was behind.")
	counter("publishes_full", s.RequestsFull, "Requests to publish that were refused for want of storage.")
	counter("notifications", s.Notifications, "Notifications put in feeds: the sum over the partitions.")
	counter("clock_ticks", s.Ticks, "Steps of the clock that were logged, to close windows on a quiet stream.")
	counter("snapshots", s.Snapshots, "Snapshots taken.")
	counter("trims", s.Trims, "Times that retention trimmed the log.")
	counter("upkeep_failures", s.UpkeepFailures, "Failures of snapshots, trimming or expiry.")
	for number, p := range s.Partitions {
		labels = prometheus.Labels{"partition": strconv.Itoa(number), "calls": strconv.FormatBool(p.Calls)}
		gauge("partition_unindexed_records", p.Unindexed, "Its output that cannot be read from this node yet.")
		if !p.Held {
			continue // Its own node tells the rest.
		}
		gauge("partition_subscriptions", uint64(p.Subscriptions), "Subscriptions that the partition matches.")
		gauge("partition_lag_events", s.LastSeq-min(p.Seq, s.LastSeq), "Events that it has yet to match.")
		gauge("partition_lag_bytes", p.LagBytes, "Log that it has yet to match.")
		counter("partition_notifications", p.Notifications, "Notifications that it has put in feeds.")
		counter("partition_failures", p.Failures, "Steps of the log that its engine refused.")
		counter("partition_function_calls", p.FunctionCalls, "Calls of functions, without retries and cache hits.")
		counter("partition_function_failures", p.FunctionFailures-p.FunctionRefusals, "Those of the calls that stayed without a result.")
		counter("partition_function_refusals", p.FunctionRefusals, "Results that are missing without a call, as while a function rests.")
		counter("partition_dropped_events", p.DroppedEvents, "Events waiting in windows that were given up at a limit.")
		counter("partition_forgotten_keys", p.ForgottenKeys, "Repeat keys that were given up at a limit.")
	}
}

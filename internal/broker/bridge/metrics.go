package bridge

import "github.com/prometheus/client_golang/prometheus"

// The outcomes of a message.
const (
	stored    = "stored"
	ownOutput = "own_output"
	notJSON   = "not_json"
	tooLarge  = "too_large"
	badTopic  = "bad_topic"
)

type metrics struct {
	messages            *prometheus.CounterVec
	waits, lostSessions prometheus.Counter
	filters             prometheus.Gauge
}

func newMetrics() metrics {
	m := metrics{
		messages:     prometheus.NewCounterVec(prometheus.CounterOpts{Name: "hark_mqtt_messages_total", Help: "Messages from the MQTT broker, by their outcome."}, []string{"outcome"}),
		waits:        prometheus.NewCounter(prometheus.CounterOpts{Name: "hark_mqtt_waits_total", Help: "Times that messages had to wait for a log that was busy, full or away."}),
		lostSessions: prometheus.NewCounter(prometheus.CounterOpts{Name: "hark_mqtt_lost_sessions_total", Help: "Connections at which the MQTT broker no longer had the bridge's session."}),
		filters:      prometheus.NewGauge(prometheus.GaugeOpts{Name: "hark_mqtt_filters", Help: "Filters that this node is subscribed to now."}),
	}
	for _, outcome := range []string{stored, ownOutput, notJSON, tooLarge, badTopic} {
		m.messages.WithLabelValues(outcome)
	}
	return m
}

// Collectors returns the bridge's metrics.
func (br *Bridge) Collectors() []prometheus.Collector {
	return []prometheus.Collector{br.metrics.messages, br.metrics.waits, br.metrics.lostSessions, br.metrics.filters}
}

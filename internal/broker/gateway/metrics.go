package gateway

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type metrics struct {
	messages *prometheus.CounterVec
	sent     prometheus.Counter
}

func newMetrics() metrics {
	return metrics{
		messages: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "hark_nats_messages_total", Help: "Messages on hark.pub, by their outcome and whether the sender was told of it.",
		}, []string{"code", "answered"}),
		sent: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "hark_nats_notifications_sent_total", Help: "Notifications sent on hark.out, once for each token that listened.",
		}),
	}
}

// Collectors returns the gateway's metrics.
func (g *Gateway) Collectors() []prometheus.Collector {
	return []prometheus.Collector{g.metrics.messages, g.metrics.sent}
}

// A throttle keeps a failure that repeats to one line of the log a second.
type throttle struct{ last atomic.Int64 }

func (t *throttle) allow() bool {
	now := time.Now().Unix()
	return t.last.Swap(now) != now
}

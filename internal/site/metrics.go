package site

import "github.com/prometheus/client_golang/prometheus"

// Describe says nothing, since the series come and go with sites. With Collect, it makes a prometheus.Collector.
func (s *Site) Describe(chan<- *prometheus.Desc) {}

// Collect gives the figures of the links, on the node that has them.
func (s *Site) Collect(to chan<- prometheus.Metric) {
	var labels prometheus.Labels
	report := func(kind prometheus.ValueType, name string, value float64, help string) {
		to <- prometheus.MustNewConstMetric(prometheus.NewDesc("hark_"+name, help, nil, labels), kind, value)
	}
	gauge := func(name string, value float64, help string) { report(prometheus.GaugeValue, name, value, help) }
	counter := func(name string, value uint64, help string) {
		report(prometheus.CounterValue, name+"_total", float64(value), help)
	}
	oneIf := map[bool]float64{true: 1}

	var overdue, hurried uint64
	for _, p := range s.broker.Stats().Partitions {
		overdue, hurried = overdue+p.Overdue, hurried+p.Hurried
	}
	counter("site_events_overdue", overdue, "Events that came too late for the link delay, once for each partition that ranks.")
	counter("site_events_hurried", hurried, "Events that were ranked before the link delay was over, as too many were waiting.")
	m := s.mesh.Load()
	if m == nil {
		return
	}
	status := m.status()
	counter("site_parcels_gossiped", status.Gossiped, "Missing parcels that gossip brought here.")
	counter("site_parcels_resent", status.Resent, "Parcels that this site sent again as their origin.")
	counter("site_messages_dropped", status.Dropped, "Messages for other sites that had no way on, or no room on it.")
	for _, l := range status.Links {
		if l.Site == "" {
			continue
		}
		labels = prometheus.Labels{"site": l.Site}
		gauge("link_up", oneIf[l.Up], "Whether the link to a neighbour is up.")
		gauge("link_round_trip_seconds", l.RoundTrip.Seconds(), "Its round trip.")
		gauge("link_loss_ratio", l.Loss, "The recent share of the packets sent on it that were lost.")
		counter("link_sent_bytes", l.SentBytes, "Bytes sent on it, with all headers.")
		counter("link_received_bytes", l.ReceivedBytes, "Bytes received on it, with all headers.")
		counter("link_repairs", l.Repairs, "Coded repairs and retransmissions sent on it.")
	}
	for _, other := range status.Sites {
		labels = prometheus.Labels{"site": other.Site}
		gauge("site_reachable", oneIf[other.Reachable], "Whether there is a way to another site.")
		gauge("site_behind_seconds", other.Behind.Seconds(), "How far behind its log this site may be.")
		counter("site_events_sent", other.EventsSent, "Events picked for it.")
		counter("site_events_received", other.EventsReceived, "Its events stored here.")
		counter("site_gaps", other.Gaps, "Stretches of its log that were gone before they could be sent.")
	}
	for cause, count := range m.endpoint.Stats().Refusals {
		labels = prometheus.Labels{"cause": string(cause)}
		counter("link_refusals", count, "Peers and packets that were refused.")
	}
}

package server

import "context"

// A part is a job of the server beside the broker, with settings of its own.
type part interface {
	settings() []Setting
	// start runs once the broker is open. It may add to the server's senders, API options and stops.
	start(*server) error
}

// parts are in the order in which they start. Deliveries need the senders of those before.
func (c *Config) parts() []part {
	return []part{&c.webhooks, &c.mail, &c.mqtt, &c.deliveries, &c.sites}
}

// onStop has a function called while the broker still runs, before those added earlier. Its context is stop-timeout.
func (s *server) onStop(stop func(context.Context)) { s.stops = append(s.stops, stop) }

func (s *server) stopParts(ctx context.Context) {
	for len(s.stops) > 0 {
		last := len(s.stops) - 1
		s.stops[last](ctx)
		s.stops = s.stops[:last]
	}
}

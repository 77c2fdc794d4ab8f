package server

import (
	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
)

type deliveryPart struct{ options deliver.Options }

func (p *deliveryPart) settings() []Setting {
	o := &p.options
	return []Setting{
		{Name: "retry-waits", Default: "1s,5s,15s,30s,1m,2m,5m,10m,30m,1h", Help: "wait `TIMES`, joined by commas, between the attempts at a push; the last repeats", List: true, set: listOf(&o.RetryWaits, duration)},
		{Name: "retry-for", Default: "3d", Help: "make a dead letter of a push that has failed for `TIME`", set: duration(&o.RetryFor)},
		{Name: "dead-letter-size", Default: "256MiB", Help: "keep at most `SIZE` of dead letters", set: size(&o.DeadLetterBytes)},
	}
}

func (p *deliveryPart) start(s *server) error {
	if s.gateway != nil {
		s.senders[broker.NATS] = s.gateway.Sender()
	}
	p.options.Senders, p.options.Logger = s.senders, s.config.Broker.Logger
	service := deliver.Start(s.broker, p.options)
	s.api.Deliveries, s.api.Collectors = service, append(s.api.Collectors, service)
	s.onStop(service.Stop)
	return nil
}

// listOf reads a list of values that each would read.
func listOf[T any](field *[]T, each func(*T) func(string) error) func(string) error {
	return func(value string) error {
		var items []string
		err := list(&items)(value)
		*field = make([]T, len(items))
		for i := 0; i < len(items) && err == nil; i++ {
			err = each(&(*field)[i])(items[i])
		}
		return err
	}
}

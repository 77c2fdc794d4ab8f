package broker

import (
	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/lang"
)

const withoutNATS = ", as this server runs without --nats-listen or --nats"

func (b *Broker) hasNATS() bool { return b.config.NATSFunction != nil }

// FunctionWarnings say why this server could not call some stored functions.
func (b *Broker) FunctionWarnings(names ...string) (warnings []*lang.Diagnostic) {
	if b.hasNATS() {
		return nil
	}
	for _, name := range names {
		if f, found := b.catalog().Function(name); found {
			if parsed, err := lang.ParseFunction(f.Declaration); err == nil && parsed.Transport == "nats" {
				warnings = append(warnings, &lang.Diagnostic{Message: "the function " + name + " gives no result" + withoutNATS})
			}
		}
	}
	return warnings
}

// callWarnings are the FunctionWarnings of a subscription in a draft.
func (s *Session) callWarnings(d *catalog.Draft, id string) []*lang.Diagnostic {
	if s.broker.hasNATS() || d.Counts.Functions == 0 {
		return nil
	}
	sub, _ := d.Subscription(s.grant.Owner, id)
	return s.broker.FunctionWarnings(sub.Functions()...)
}

// warnOfUnreachable logs the stored functions that this server's settings leave idle.
func (b *Broker) warnOfUnreachable() {
	if b.hasNATS() {
		return
	}
	for f := range b.catalog().Functions("") {
		for _, warning := range b.FunctionWarnings(f.Name) {
			b.config.Logger.Warn(warning.Message)
		}
	}
}

package server

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver/webhook"
)

type webhookPart struct{ options webhook.Options }

func (p *webhookPart) settings() []Setting {
	o := &p.options
	return []Setting{
		{Name: "allow-webhook", Help: "let webhooks also reach the networks `CIDR`, joined by commas, that are not public", List: true, set: listOf(&o.Allow, network)},
		{Name: "webhook-timeout", Default: "15s", Help: "give a webhook's receiver `TIME` to answer", set: duration(&o.Timeout)},
		{Name: "webhook-rotation", Default: "24h", Help: "also sign with a webhook's old secret for `TIME`", set: duration(&o.Rotation)},
		{Name: "webhook-requests", Default: "2048", Help: "have at most `N` requests under way to healthy receivers, and as many to the others", set: count(&o.Places)},
	}
}

func (p *webhookPart) start(s *server) error {
	p.options.Version = s.config.Version
	sender := webhook.New(p.options)
	s.senders[broker.Webhook] = sender
	s.onStop(func(context.Context) { sender.Close() })
	return nil
}

// network also takes one address.
func network(field *netip.Prefix) func(string) error {
	return func(value string) (err error) {
		if address, err := netip.ParseAddr(value); err == nil {
			*field = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
			return nil
		}
		if *field, err = netip.ParsePrefix(value); err != nil {
			return fmt.Errorf("%q is not a network such as 10.1.0.0/16 or 127.0.0.1/32", value)
		}
		return nil
	}
}

package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	netmail "net/mail"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver/mail"
)

type mailPart struct {
	smtp      remote
	options   mail.Options
	templates string
}

func (p *mailPart) settings() []Setting {
	o := &p.options
	ports := map[string]string{"smtp": "587", "smtps": "465", "smtp+plain": "25"}
	return append(p.smtp.settings("smtp", "send e-mail through the server at `URL`, such as smtps://USER@HOST", ports), []Setting{
		{Name: "smtp-connections", Default: "4", Help: "send on at most `N` connections at once", set: count(&o.Relay.Connections)},
		{Name: "mail-from", Help: "send e-mail from `ADDRESS`", set: p.setFrom},
		{Name: "mail-rate", Default: "50/s", Help: "send at most `RATE` mails, such as 14/s, 30/m or 500/h", set: p.setRate},
		{Name: "mail-spacing", Default: "10s", Help: "leave `TIME` between two mails of a channel, and gather what comes meanwhile", set: duration(&o.Spacing)},
		{Name: "mail-cap", Default: "20", Help: "show at most `N` events in a mail", set: count(&o.Cap)},
		{Name: "mail-templates", Help: "replace built-in templates of e-mail with those in `DIR`", path: true, set: text(&p.templates)},
		{Name: "public-url", Help: "start the links in e-mail with `URL` (default: the address of listen)", set: p.setPublicURL},
	}...)
}

func (p *mailPart) setFrom(value string) (err error) {
	if p.options.From, err = netmail.ParseAddress(value); err != nil {
		return fmt.Errorf(`%q is not an address, such as alerts@example.com or "Flat alerts <alerts@example.com>"`, value)
	}
	return nil
}

func (p *mailPart) setRate(value string) error {
	var mails int
	number, unit, _ := strings.Cut(value, "/")
	period := map[string]time.Duration{"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour}[unit]
	if count(&mails)(number) != nil || period == 0 {
		return fmt.Errorf("%q is not a rate, such as 14/s, 30/m or 500/h", value)
	}
	p.options.Relay.Rate = float64(mails) / period.Seconds()
	return nil
}

func (p *mailPart) setPublicURL(value string) error {
	parsed, err := url.Parse(value)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil || strings.ContainsAny(value, "?#<>") {
		return fmt.Errorf("%q is not a URL such as https://alerts.example.com, without a query", value)
	}
	p.options.PublicURL = strings.TrimRight(parsed.String(), "/")
	return nil
}

func (p *mailPart) start(s *server) (err error) {
	options := p.options
	if options.Templates, err = mail.LoadTemplates(p.templates); err != nil {
		return fmt.Errorf("mail-templates: %w", err)
	}
	s.api.MailTemplates = options.Templates
	if (p.smtp.url == nil) != (options.From == nil) {
		return errors.New("smtp and mail-from go together")
	}
	if p.smtp.url == nil {
		s.keepIdle(broker.Email, mail.New(s.broker, options))
		return nil
	}
	if options.Relay, err = p.relay(); err != nil {
		return err
	}
	options.PublicURL = cmp.Or(options.PublicURL, s.front.url)
	p.warnOfLinks(s)
	sender := mail.New(s.broker, options)
	s.senders[broker.Email] = sender

	// A relay that is down must not keep the broker down, but a wrong password should show at once.
	ctx, cancel := context.WithCancel(context.Background())
	checked := make(chan struct{})
	go func() {
		defer close(checked)
		if err := options.Relay.Check(ctx); err != nil && ctx.Err() == nil {
			s.config.Broker.Logger.Warn("e-mail cannot be sent for now, and will wait", "smtp", options.Relay.Address, "error", err)
		}
	}()
	s.onStop(func(context.Context) {
		cancel()
		<-checked
		sender.Close()
	})
	return nil
}

func (p *mailPart) relay() (relay mail.Relay, err error) {
	relay = p.options.Relay
	relay.Address = p.smtp.address()
	if relay.User, relay.Password, err = p.smtp.login(); err != nil {
		return relay, err
	}
	switch scheme := p.smtp.url.Scheme; {
	case scheme == "smtps":
		relay.Security = mail.ImplicitTLS
	case scheme == "smtp+plain":
		relay.Security = mail.Plain
	case isPublic(relay.Address) || p.smtp.ca != "":
		relay.Security = mail.StartTLS
	case relay.User != "":
		relay.Security = mail.StartTLSIfOffered
	default:
		// A relay on the same machine seldom has a certificate that could be checked.
		relay.Security = mail.Plain
	}
	relay.TLS, err = p.smtp.tlsConfig()
	return relay, err
}

func (p *mailPart) warnOfLinks(s *server) {
	logger := s.config.Broker.Logger
	public, _ := url.Parse(p.options.PublicURL) // It was parsed before.
	elsewhere := public.Host != "" && isPublic(public.Hostname()+":0")
	switch {
	case public.Host == "" && (isPublic(s.config.Listen) || isPublic(p.smtp.address())):
		logger.Warn("recipients may be unable to reach the links in e-mail; set public-url", "url", s.front.url)
	case elsewhere && !s.broker.HasTokens() && !slices.Contains(s.config.Hosts, public.Hostname()):
		logger.Warn("without tokens this server does not answer as the host of public-url, so the links in e-mail fail; give it an admin-token")
	case elsewhere && public.Scheme != "https":
		logger.Warn("mail programs offer one-click unsubscribing only if public-url starts with https://")
	}
}

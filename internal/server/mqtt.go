package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/bridge"
	"github.com/hark/hark/internal/broker/deliver/mqtt"
)

// firstSubscriptionTime is how long the start waits for the bridge, so that what is published once the server is ready is not missed.
const firstSubscriptionTime = 3 * time.Second

type mqttPart struct {
	remote              remote
	options             bridge.Options
	cert, key, retained string
}

func (p *mqttPart) settings() []Setting {
	o := &p.options
	ports := map[string]string{"mqtt": "1883", "tcp": "1883", "mqtts": "8883", "ssl": "8883"}
	return append(p.remote.settings("mqtt", "be a client of the MQTT broker at `URL`, such as mqtt://localhost or mqtts://USER@HOST", ports), []Setting{
		{Name: "mqtt-cert", Help: "show that server the certificate in `FILE`", path: true, set: text(&p.cert)},
		{Name: "mqtt-key", Help: "the `FILE` with the key of mqtt-cert", path: true, set: text(&p.key)},
		{Name: "mqtt-topic", Help: "store the messages that fit `FILTERS`, joined by commas, as events; a level +NAME becomes a field", List: true, set: p.setFilters},
		{Name: "mqtt-retained", Default: "skip", Help: "`WHAT` to do with retained messages: skip, or store them once", set: choice(&p.retained, "skip", "once")},
		{Name: "mqtt-expiry", Default: "7d", Help: "have messages kept for `TIME` while hark is away", set: duration(&o.Expiry)},
		{Name: "mqtt-client-id", Help: "connect as `ID` (default: one that stays with the data)", set: text(&o.ClientID)},
		{Name: "mqtt-prefix", Default: "hark/out", Help: "let subscribers publish only below `TOPIC`/OWNER/", set: p.setPrefix},
	}...)
}

func (p *mqttPart) setFilters(value string) error {
	p.options.Filters = nil
	for filter := range strings.SplitSeq(value, ",") {
		p.options.Filters = append(p.options.Filters, strings.TrimSpace(filter))
	}
	return bridge.CheckFilters(p.options.Filters)
}

func (p *mqttPart) setPrefix(value string) error {
	p.options.Prefix = strings.TrimRight(value, "/")
	return mqtt.CheckTopic(p.options.Prefix)
}

func (p *mqttPart) start(s *server) (err error) {
	options := p.options
	if p.remote.url == nil {
		if options.Filters != nil {
			return errors.New("mqtt-topic needs mqtt, the URL of the broker")
		}
		s.keepIdle(broker.MQTT, mqtt.New(options.Options))
		return nil
	}
	if options.Server, err = p.server(); err != nil {
		return err
	}
	options.Logger, options.Retained = s.config.Broker.Logger, p.retained == "once"
	// Every MQTT broker takes 23 letters and digits, and the sender adds 7.
	options.ClientID = cmp.Or(options.ClientID, fmt.Sprintf("hark%.6x", s.broker.Secret("mqtt client id")))
	if options.Server.TLS == nil && options.Server.Password != "" && isPublic(options.Server.Address) {
		options.Logger.Warn("the MQTT password crosses the network in the clear; mqtts:// would have TLS")
	}
	sender := mqtt.New(options.Options)
	s.senders[broker.MQTT] = sender
	s.onStop(func(context.Context) { sender.Close() })
	if options.Filters == nil {
		return nil
	}
	running := bridge.Start(s.broker, options)
	s.api.Collectors = append(s.api.Collectors, running.Collectors()...)
	s.onStop(func(context.Context) { running.Stop() })
	select {
	case <-running.Tried():
	case <-time.After(firstSubscriptionTime):
	}
	return nil
}

func (p *mqttPart) server() (server mqtt.Server, err error) {
	server.Address = p.remote.address()
	if server.User, server.Password, err = p.remote.login(); err != nil {
		return server, err
	}
	switch scheme := p.remote.url.Scheme; {
	case (p.cert == "") != (p.key == ""):
		return server, errors.New("mqtt-cert and mqtt-key go together")
	case scheme == "mqtts" || scheme == "ssl":
	case p.cert != "" || p.remote.ca != "":
		return server, errors.New("mqtt-ca, mqtt-cert and mqtt-key need a URL that starts with mqtts://")
	default:
		return server, nil
	}
	if server.TLS, err = p.remote.tlsConfig(); err != nil || p.cert == "" {
		return server, err
	}
	certificate, err := tls.LoadX509KeyPair(p.cert, p.key)
	if err != nil {
		return server, fmt.Errorf("mqtt-cert: %w", err)
	}
	server.TLS.Certificates = []tls.Certificate{certificate}
	return server, nil
}

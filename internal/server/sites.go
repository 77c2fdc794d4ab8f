package server

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/site"
	"github.com/hark/hark/internal/site/gossip"
	"github.com/hark/hark/internal/site/peer"
	"github.com/hark/hark/internal/topic"
)

type sitePart struct {
	config  site.Config
	keyFile string
	delay   time.Duration
	exports []string

	gossipStyle                string
	gossipFanout, gossipBuffer int
}

func (p *sitePart) settings() []Setting {
	c := &p.config
	return []Setting{
		{Name: "site", Help: "be the site `NAME` among linked sites", set: checked(&c.Name, site.CheckName)},
		{Name: "link-listen", Help: "take links from other sites on the UDP address `ADDR`", set: address(&c.Listen)},
		{Name: "link", Help: "keep a link to each site at `ADDRS`, joined by commas", List: true, set: checkedList(&c.Dial, checkLink)},
		{Name: "link-key", Help: "the `FILE` with the key that all sites share", path: true, set: text(&p.keyFile)},
		{Name: "link-export", Help: "let the events on topics that fit `PATTERNS` leave, joined by commas", List: true, set: checkedList(&p.exports, topic.CheckPattern)},
		{Name: "link-rate", Help: "send at most `SIZE` a second on each link", set: size(&c.RateCap)},
		{Name: "link-delay", Default: "1s", Help: "have ranked subscriptions wait `TIME` for the events of other sites", set: duration(&p.delay)},
		{Name: "link-timeout", Default: "5s", Help: "route around a link that has been silent for `TIME`", set: duration(&c.Timeout)},
		{
			Name: "gossip", Default: string(gossip.PushPull), Help: "repair from other sites in `STYLE`: push, pull or push-pull",
			set: choice(&p.gossipStyle, string(gossip.Push), string(gossip.Pull), string(gossip.PushPull)),
		},
		{Name: "gossip-fanout", Default: "2", Help: "gossip with `N` sites a round", set: count(&p.gossipFanout)},
		{Name: "gossip-buffer", Default: "32MiB", Help: "keep the last `SIZE` of what passes for gossip", set: size(&p.gossipBuffer)},
	}
}

func checked(field *string, check func(string) error) func(string) error {
	return func(value string) error {
		*field = value
		return check(value)
	}
}

func checkedList(field *[]string, check func(string) error) func(string) error {
	return func(value string) error {
		err := list(field)(value)
		for _, item := range *field {
			err = errors.Join(err, check(item))
		}
		return err
	}
}

func checkLink(value string) error {
	if err := address(new(string))(value); err != nil || strings.HasPrefix(value, ":") || strings.HasSuffix(value, ":0") {
		return fmt.Errorf("%q is not a host and a port, such as east.example.com:7071", value)
	}
	return nil
}

// check refuses half a configuration.
func (p *sitePart) check() error {
	c := &p.config
	hasLinks := c.Listen != "" || len(c.Dial) > 0
	switch {
	case c.Name == "" && (hasLinks || p.keyFile != "" || len(p.exports) > 0):
		return errors.New("link, link-listen, link-key and link-export need site, which gives this site its name")
	case c.Name == "":
		return nil
	case !hasLinks:
		return errors.New("site needs link or link-listen: one end of a link names the other, which listens")
	case p.keyFile == "":
		return errors.New("site needs link-key, a file that all sites share; make one with: head -c 32 /dev/urandom | base64")
	}
	return nil
}

func (p *sitePart) forBroker() broker.Site {
	if p.config.Name == "" {
		return broker.Site{}
	}
	return broker.Site{Name: p.config.Name, Delay: p.delay, Exports: p.exports}
}

func (p *sitePart) start(s *server) (err error) {
	if p.config.Name == "" {
		return nil
	}
	config := p.config
	config.Logger, config.Gossip = s.config.Broker.Logger, gossip.DefaultConfig()
	config.Gossip.Style, config.Gossip.Fanout, config.Gossip.BufferBytes = gossip.Style(p.gossipStyle), p.gossipFanout, p.gossipBuffer
	if config.Key, err = peer.ReadKey(p.keyFile); err != nil {
		return fmt.Errorf("link-key: %w", err)
	}
	linked, err := site.Start(s.broker, config)
	if err != nil {
		return err
	}
	if len(p.exports) == 0 {
		config.Logger.Info("no events leave this site, as link-export names no topics")
	}
	s.api.Site, s.api.Collectors = linked, append(s.api.Collectors, linked)
	s.onStop(func(context.Context) { linked.Stop() })
	return nil
}

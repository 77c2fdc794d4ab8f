package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/hark/hark/internal/testkit/process"
)

// A deliveryRun measures pushes through the real binary, to receivers in this process:
//
//	go run -C bench . delivery
type deliveryRun struct{ serverSuite }

func measureDelivery(arguments []string, out, usage io.Writer) error {
	var r deliveryRun
	r.setUp("delivery", 100, out, usage)
	return r.run(arguments, r.withBinary, suiteCase{"hanging", r.hanging}, suiteCase{"idle", r.idle}, suiteCase{"digests", r.digests})
}

// A pusher is a server with settings for pushing.
type pusher struct {
	served
	flags []string
}

func (r *deliveryRun) withPusher(work func(*pusher) error, flags ...string) (err error) {
	p := &pusher{flags: append(flags, "--allow-webhook", "127.0.0.1/32")}
	p.binary, p.http.Transport = r.binary, &http.Transport{MaxIdleConnsPerHost: 64, ResponseHeaderTimeout: brokerPatience}
	if p.data, err = os.MkdirTemp(r.folder, "data"); err != nil {
		return err
	}
	if err = p.launch(); err == nil {
		err = work(p)
	}
	if p.server != nil {
		err = errors.Join(err, p.server.Kill())
	}
	return errors.Join(err, os.RemoveAll(p.data))
}

func (p *pusher) launch() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), brokerPatience)
	defer cancel()
	if p.server, err = process.Start(p.binary, p.data, p.flags...); err == nil {
		p.url, err = p.server.Await(ctx)
	}
	return err
}

// declare puts so many channels, as line spells each with its subscriptions, and waits until all of them push.
func (p *pusher) declare(channels int, line func(number int) string) error {
	const each = 10_000
	for from := 0; from < channels; from += each {
		var body bytes.Buffer
		for number := from; number < min(from+each, channels); number++ {
			fmt.Fprintln(&body, line(number))
		}
		if _, err := p.call(http.MethodPost, "/v1/subscriptions", body.Bytes()); err != nil {
			return err
		}
	}
	if _, err := p.settle(); err != nil {
		return err
	}
	return p.awaitMetric("hark_delivery_channels", channels)
}

func (p *pusher) awaitMetric(name string, want int) error {
	for deadline := time.Now().Add(5 * brokerPatience); ; time.Sleep(100 * time.Millisecond) {
		m, err := p.metrics()
		if err != nil || m[name] == float64(want) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%s stays at %.0f, and should be %d", name, m[name], want)
		}
	}
}

func (p *pusher) publish(topic, events string) error {
	_, err := p.call(http.MethodPost, "/v1/topics/"+topic+"/events", []byte(events))
	return err
}

func webhookLines(number int, url, query string) string {
	return fmt.Sprintf(`{"declare_channel":{"id":"c%d","webhook":{"url":%q}}}`+"\n"+`{"id":"c%[1]d","query":%[3]q}`, number, url, query)
}

// millisecondsAt returns a quantile of some times, which it sorts.
func millisecondsAt(times []time.Duration, quantile float64) float64 {
	slices.Sort(times)
	return times[int(quantile*float64(len(times)-1))].Seconds() * 1000
}

package main

import (
	"fmt"
	"io"

	"github.com/hark/hark/internal/experiment/sites"
)

// plotSites prints and plots what "hark bench sites --format json" wrote:
//
//	go run -C bench . sites -out out sites.json
func plotSites(arguments []string, out, usage io.Writer) error {
	isGenuine := func(result sites.Result) bool { return len(result.Trials) > 0 && len(result.Config.Peers) > 0 }
	return replot("sites", arguments, out, usage, isGenuine, func(result sites.Result) map[string][]panel {
		return map[string][]panel{
			"messages": sitePanels(result, "all peers", func(m sites.Measurement) float64 { return m.Messages }),
			"busiest":  sitePanels(result, "the busiest peer", func(m sites.Measurement) float64 { return m.Busiest }),
		}
	})
}

// sitePanels lets the peers grow under the most subscriptions, and the subscriptions on the fewest and the most peers.
func sitePanels(result sites.Result, where string, figure func(sites.Measurement) float64) []panel {
	first, last := result.Trials[0], result.Trials[len(result.Trials)-1]
	newChart := func(title string, count int, x string) *chart {
		return &chart{title: fmt.Sprintf("%d %s: at %s", count, title, where), x: x, y: "messages an event", isLogX: true, isLogY: true}
	}
	byPeers := newChart("subscriptions", last.Subscriptions, "peers")
	onFewest, onMost := newChart("peers", first.Peers, "subscriptions"), newChart("peers", last.Peers, "subscriptions")
	for _, t := range result.Trials {
		for _, m := range t.Measurements {
			if t.Subscriptions == last.Subscriptions {
				byPeers.add(m.Scheme, float64(t.Peers), figure(m))
			}
			if t.Peers == first.Peers {
				onFewest.add(m.Scheme, float64(t.Subscriptions), figure(m))
			}
			if t.Peers == last.Peers {
				onMost.add(m.Scheme, float64(t.Subscriptions), figure(m))
			}
		}
	}
	return []panel{byPeers.draw, onFewest.draw, onMost.draw}
}

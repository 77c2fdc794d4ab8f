package api

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/site"
)

func siteRoutes() []route {
	return []route{
		{path: "GET /v1/sites", name: "listSites", summary: "Show the links, and the other sites", access: admins, gives: asJSON[Sites](), handle: listSites},
		{path: "DELETE /v1/sites/{name}", name: "forgetSite", summary: "Forget a site that is retired", access: admins, handle: forgetSite},
		{
			path: "GET /v1/subscriptions/{id}/sites", name: "subscriptionSites", summary: "Say which other sites send their events for a subscription",
			access: subscribers, gives: asJSON[SubscriptionSites](), handle: subscriptionSites,
			parameters: []parameter{text("wait", "How long to wait until all do, in seconds or as in 500ms or 10s.")},
		},
	}
}

// Sites describes this site's place among the others.
type Sites struct {
	Site  string      `json:"site" doc:"Its name, which is empty for a server without links."`
	Links []Link      `json:"links"`
	Sites []OtherSite `json:"sites"`
}

// A Link is the connection to a neighbour.
type Link struct {
	Site          string  `json:"site" doc:"It is empty for an address that has never answered."`
	Address       string  `json:"address"`
	Up            bool    `json:"up"`
	RoundTrip     float64 `json:"round_trip_seconds"`
	Loss          float64 `json:"loss" doc:"The recent share of the packets sent that were lost, from 0 to 1."`
	SentBytes     uint64  `json:"sent_bytes"`
	ReceivedBytes uint64  `json:"received_bytes"`
	Repairs       uint64  `json:"repairs" doc:"Coded repairs and retransmissions that were sent."`
}

// An OtherSite is one that is linked to this, directly or through others.
type OtherSite struct {
	Site           string  `json:"site"`
	Reachable      bool    `json:"reachable"`
	Via            string  `json:"via" doc:"The neighbour that the way to it starts with."`
	EventsSent     uint64  `json:"events_sent" doc:"Since this server started."`
	EventsReceived uint64  `json:"events_received" doc:"Over the life of this site's log."`
	Gaps           uint64  `json:"gaps" doc:"Stretches of its log that were gone before they could be sent."`
	BehindSeconds  float64 `json:"behind_seconds" doc:"How far behind its log this site may be."`
}

func listSites(c *call) (err error) {
	var status site.Status
	if c.Site != nil {
		if status, err = c.Site.Status(c.context()); err != nil {
			return err
		}
	}
	return c.answer(Sites{
		Site: status.Site,
		Links: convert(status.Links, func(l site.LinkStatus) Link {
			return Link{l.Site, l.Address, l.Up, float64(l.RoundTrip.Microseconds()) / 1e6, l.Loss, l.SentBytes, l.ReceivedBytes, l.Repairs}
		}),
		Sites: convert(status.Sites, func(s site.SiteStatus) OtherSite {
			return OtherSite{s.Site, s.Reachable, s.Via, s.EventsSent, s.EventsReceived, s.Gaps, float64(s.Behind.Milliseconds()) / 1000}
		}),
	})
}

func forgetSite(c *call) error {
	return deleting("name", func(_ *broker.Session, ctx context.Context, name string) error {
		if c.Site == nil {
			return refuse(http.StatusNotFound, "this server has no links to other sites")
		}
		return c.Site.Forget(ctx, name)
	})(c)
}

// SubscriptionSites sorts the other sites by whether they know what a subscription wants.
type SubscriptionSites struct {
	Complete bool     `json:"complete" doc:"No site is waited for, and this one has either found another or has no links."`
	Ready    []string `json:"ready" doc:"The subscription sees all that these accept from now on, on the topics that they export."`
	Waiting  []string `json:"waiting"`
}

func subscriptionSites(c *call) error {
	wait, err := parseWait(c.query.Get("wait"))
	if err != nil {
		return err
	}
	sub, err := c.session.Subscription(c.request.PathValue("id"))
	if err != nil {
		return err
	}
	coverage := site.Coverage{Complete: true}
	if c.Site != nil {
		ctx, end := c.untilStop()
		defer end()
		if coverage, err = c.Site.Coverage(ctx, sub.Step, wait); err != nil {
			return err
		}
	}
	return c.answer(SubscriptionSites{coverage.Complete, coverage.Ready, coverage.Waiting})
}

func parseWait(value string) (time.Duration, error) {
	spelled := value
	if _, err := strconv.ParseUint(value, 10, 64); err == nil || value == "" {
		spelled = "0" + value + "s"
	}
	wait, err := time.ParseDuration(spelled)
	if err != nil || wait < 0 || wait > maxWaitSeconds*time.Second {
		return 0, invalid("wait is a time of up to %d seconds, such as 10 or 500ms, not %.40q", maxWaitSeconds, value)
	}
	return wait, nil
}

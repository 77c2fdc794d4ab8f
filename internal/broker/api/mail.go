package api

import (
	"net/http"
	"strings"

	"github.com/hark/hark/internal/broker/deliver/mail"
)

// Email is the settings of an e-mail channel.
type Email struct {
	To     string      `json:"to"`
	Status mail.Status `json:"status,omitzero" enum:"unconfirmed,confirmed,unsubscribed" doc:"Only a confirmed address gets the feed. An admin's is confirmed at once; any other is sent an invitation."`
}

func (e *Email) check() error {
	_, err := mail.Settings(*e).Check()
	return err
}

func mailRoutes() (routes []route) {
	key := []parameter{text("key", "Comes with the link in a mail, and stands in for a token.")}
	for _, r := range []struct {
		action        mail.Action
		name, summary string
	}{
		{mail.Confirm, "confirmAddress", "Confirm an e-mail address"},
		{mail.Unsubscribe, "unsubscribeAddress", "Stop a channel's e-mail, also in one click by RFC 8058"},
	} {
		post := route{
			path: "POST " + r.action.Path(), name: r.name, summary: r.summary, access: anyone, parameters: key, gives: content{"text/html": ""},
			handle: func(c *call) error { return answerLink(c, r.action) },
		}
		get := post
		get.path, get.name, get.summary = "GET "+r.action.Path(), r.name+"Page", "A page with the button for this; it changes nothing"
		routes = append(routes, get, post)
	}
	return routes
}

// answerLink passes over the body and other parameters, such as those that a mail service adds to links.
func answerLink(c *call, action mail.Action) (err error) {
	if c.MailTemplates == nil {
		return refuse(http.StatusNotFound, "this server sends no e-mail")
	}
	link, status := mail.Link{Action: action, Key: c.request.URL.Query().Get("key")}, http.StatusOK
	var page mail.Page
	if c.request.Method != http.MethodPost {
		page = link.Look(c.broker)
	} else if page, err = link.Follow(c.context(), c.broker); err != nil {
		return err
	}
	if !page.Valid {
		if status = http.StatusNotFound; !strings.Contains(c.request.Header.Get("Accept"), "text/html") {
			return refuse(status, "the link is out of date, or was not copied whole")
		}
	}
	html, err := c.MailTemplates.Page(page)
	if err != nil {
		return err
	}
	header := c.writer.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src https: data:; form-action 'self'; frame-ancestors 'none'")
	// The key must not leave as a referrer. With no-referrer the form's Origin would be null, which a server without tokens refuses.
	header.Set("Referrer-Policy", "same-origin")
	header.Set("X-Robots-Tag", "noindex")
	return c.send(status, "text/html; charset=utf-8", html)
}

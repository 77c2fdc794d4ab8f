package demo

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/hark/hark/internal/broker/console"
	"github.com/hark/hark/internal/demo/inbox"
)

const (
	pagePath   = "/demo/"
	pagePolicy = console.Policy + "; frame-src 'self'"
	// mailPolicy gives a mail its inline styles, and no script, origin or request.
	mailPolicy = "sandbox allow-popups allow-popups-to-escape-sandbox; default-src 'none'; style-src 'unsafe-inline'; " +
		"form-action 'none'; frame-ancestors 'self'"
	typeHTML, typeText = "text/html; charset=utf-8", "text/plain; charset=utf-8"
)

//go:embed assets
var assets embed.FS

var mediaTypes = map[string]string{".html": typeHTML, ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8"}

// Handler adds the page and its routes to the API.
func (d *Demo) Handler(api http.Handler) http.Handler {
	own := http.NewServeMux()
	// Anyone may ask for /healthz, so it stands for the checks of Host and Origin alone.
	own.Handle("GET "+pagePath+"{file...}", guarded(api, "/healthz", serveAsset))
	own.Handle("GET "+pagePath+"town", guarded(api, "/v1/settings", d.serveTown))
	own.Handle("GET "+pagePath+"inbox", guarded(api, "/v1/owners", d.serveInbox))
	// A frame cannot send a token. A mail's id is the secret that opens it.
	own.Handle("GET "+pagePath+"inbox/{id}", guarded(api, "/healthz", d.serveMail))
	own.Handle("GET /{$}", guarded(api, "/healthz", serveConsole))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path+"/", pagePath) || r.URL.Path == "/" && r.Method == http.MethodGet {
			own.ServeHTTP(w, r)
		} else {
			api.ServeHTTP(w, r)
		}
	})
}

// guarded lets through those whom the API lets get one of its own routes, and gives the others its refusal.
func guarded(api http.Handler, like string, serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		probe, answer := r.Clone(r.Context()), &recording{header: make(http.Header), status: http.StatusOK}
		probe.Method, probe.URL, probe.Body, probe.ContentLength = http.MethodGet, &url.URL{Path: like}, http.NoBody, 0
		if api.ServeHTTP(answer, probe); answer.status == http.StatusOK {
			serve(w, r)
			return
		}
		maps.Copy(w.Header(), answer.header)
		w.WriteHeader(answer.status)
		_, _ = answer.WriteTo(w) // The client has gone.
	}
}

type recording struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recording) Header() http.Header    { return r.header }
func (r *recording) WriteHeader(status int) { r.status = status }

func send(w http.ResponseWriter, mediaType, policy string, body []byte) {
	for name, value := range map[string]string{
		"Content-Type": mediaType, "Content-Security-Policy": policy,
		"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", "Cache-Control": "no-store",
	} {
		w.Header().Set(name, value)
	}
	_, _ = w.Write(body) // The client has gone.
}

func sendJSON(w http.ResponseWriter, members map[string]any) {
	body, err := json.Marshal(members)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	send(w, "application/json", pagePolicy, body)
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(r.PathValue("file"), "index.html")
	if data, err := assets.ReadFile("assets/" + name); err == nil {
		send(w, mediaTypes[path.Ext(name)], pagePolicy, data)
	} else {
		http.NotFound(w, r)
	}
}

// serveConsole adds a link to the page, which the console knows nothing of.
func serveConsole(w http.ResponseWriter, _ *http.Request) {
	page, _ := console.Find(console.Page)
	send(w, typeHTML, console.Policy, slices.Concat(page.Data, []byte(`<script type="module" src="demo/link.js"></script>`)))
}

// serveTown answers once there is a market to show.
func (d *Demo) serveTown(w http.ResponseWriter, r *http.Request) {
	select {
	case <-d.opened:
		sendJSON(w, map[string]any{
			"town": json.RawMessage(d.town), "rate": d.options.Rate,
			"searches": d.broker.Load().Stats().Subscriptions, "inbox": d.options.Inbox != nil,
		})
	case <-r.Context().Done():
	}
}

func (d *Demo) mails() ([]inbox.Mail, int) {
	if d.options.Inbox == nil {
		return nil, 0
	}
	return d.options.Inbox.Mails()
}

func (d *Demo) serveInbox(w http.ResponseWriter, _ *http.Request) {
	mails, received := d.mails()
	sendJSON(w, map[string]any{"mails": append([]inbox.Mail{}, mails...), "received": received})
}

func (d *Demo) serveMail(w http.ResponseWriter, r *http.Request) {
	mails, _ := d.mails()
	switch at := slices.IndexFunc(mails, func(m inbox.Mail) bool { return m.ID == r.PathValue("id") }); {
	case at < 0:
		http.Error(w, "This mail is no longer kept.", http.StatusNotFound)
	case r.URL.Query().Has("source") || mails[at].HTML == nil:
		send(w, typeText, mailPolicy, mails[at].Source)
	default:
		// Links open in a tab, as in a mail program.
		send(w, typeHTML, mailPolicy, slices.Concat(mails[at].HTML, []byte(`<base target="_blank">`)))
	}
}

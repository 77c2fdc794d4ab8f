package server

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hark/hark/internal/broker/deliver/mail"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/mailtest"
)

func wantText(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Fatalf("no %q in\n%s", want, got)
		}
	}
}

func fileWith(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	testkit.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestASubscriberConfirmsAndUnsubscribes(t *testing.T) {
	const admin = "an-admin-token-of-some-length"
	relay := mailtest.New(t, mailtest.StartTLS)
	r := start(t, t.TempDir(), map[string]string{
		"admin-token": admin, "smtp": "smtp://" + mailtest.User + "@" + relay.Address, "smtp-ca": relay.CAFile,
		"smtp-password-file": fileWith(t, mailtest.Password+"\n"), "mail-from": "Flats <alerts@hark.test>", "mail-spacing": "1ms",
	})
	token := regexp.MustCompile(`"secret":"(.*?)"`).FindStringSubmatch(r.expect(201, "POST /v1/tokens", admin, `{"role":"subscriber","owner":"ada"}`))[1]
	put := func(status, want string) {
		t.Helper()
		wantText(t, r.expect(200, "PUT /v1/channels/flats", token, `{"email":{"to":"ada@hark.test","status":"`+status+`"}}`), `"status":"`+want+`"`)
	}
	publish := func(title string) {
		r.expect(200, "POST /v1/topics/listings/events", admin, `{"rent":900,"title":"`+title+`"}`)
	}
	link := func(text string) string {
		return strings.TrimPrefix(regexp.MustCompile(`http://[^\s>]+`).FindString(text), r.url)
	}
	put("confirmed", "unconfirmed")
	for _, id := range []string{"cheap", "any"} {
		r.expect(200, "PUT /v1/subscriptions/"+id, token, `{"query":"FROM listings WHERE rent < 1000","channel":"flats"}`)
	}
	publish("Loft")
	confirm := link(relay.Await(1).Text)
	wantText(t, r.expect(200, "GET "+confirm, "", ""), "<button", "ada@hark.test")
	put("confirmed", "unconfirmed")
	wantText(t, r.expect(200, "POST "+confirm, "", ""), "is confirmed")
	m := relay.Await(2)
	wantText(t, m.Text, "1 new match\n", "Loft", "any (100%), cheap (100%)")

	unsubscribe := link(m.Header.Get("List-Unsubscribe"))
	r.expect(200, "GET "+unsubscribe, "", "")
	r.expect(200, "HEAD "+unsubscribe, "", "")
	put("confirmed", "confirmed")
	r.expect(200, "POST "+unsubscribe, "", m.Header.Get("List-Unsubscribe-Post"))
	publish("Attic")
	put("confirmed", "unsubscribed")
	r.expect(404, "POST "+confirm, "", "")
	put("unconfirmed", "unconfirmed")
	invitation := relay.Await(3)
	wantText(t, invitation.Subject, "Confirm")
	r.expect(200, "POST "+link(invitation.Text), "", "")
	if last := relay.Await(4); last.Subject != "Attic" || !last.Encrypted {
		t.Errorf("the last mail:\n%s", last.Raw)
	}
}

func TestLinksWorkFromABrowserWithoutTokens(t *testing.T) {
	relay := mailtest.New(t, mailtest.Plain)
	r := start(t, t.TempDir(), map[string]string{"smtp": "smtp://" + relay.Address, "mail-from": "alerts@hark.test"})
	wantText(t, r.expect(200, "PUT /v1/channels/cheap", "", `{"email":{"to":"ada@hark.test"}}`), `"status":"confirmed"`)
	r.expect(200, "PUT /v1/subscriptions/cheap", "", `{"query":"FROM listings"}`)
	r.expect(200, "POST /v1/topics/listings/events", "", `{}`)
	link := strings.Trim(relay.Await(1).Header.Get("List-Unsubscribe"), "<>")
	visit := func(method, link string, header http.Header, status int, want string) {
		request := testkit.Must(http.NewRequest(method, link, nil))(t)
		request.Header = header
		request.Header.Set("Accept", "text/html")
		response, err := r.client.Do(request)
		testkit.Check(t, err)
		defer func() { testkit.Check(t, response.Body.Close()) }()
		wantText(t, fmt.Sprint(response.StatusCode, " ", string(testkit.Must(io.ReadAll(response.Body))(t))), fmt.Sprint(status, " <!doctype"), want)
	}
	visit("GET", link+"&utm_source=mail", http.Header{"Sec-Fetch-Site": {"cross-site"}}, 200, "<button")
	visit("POST", link[:len(link)-2], http.Header{}, 404, "no longer works")
	visit("POST", link, http.Header{"Origin": {r.url}, "Sec-Fetch-Site": {"same-origin"}}, 200, "You have unsubscribed")
	wantText(t, r.expect(200, "GET /v1/channels/cheap", "", ""), `"status":"unsubscribed"`)
}

func TestPlainTextOnlyOnLoopbackOrOnRequest(t *testing.T) {
	for url, want := range map[string]mail.Relay{
		"smtp://mail.example.com":         {Address: "mail.example.com:587", Security: mail.StartTLS},
		"smtp://192.0.2.1:25/":            {Address: "192.0.2.1:25", Security: mail.StartTLS},
		"smtps://a@b.test:p%2Fw@[::1]":    {Address: "[::1]:465", Security: mail.ImplicitTLS, User: "a@b.test", Password: "p/w"},
		"smtp+plain://mail.example.com":   {Address: "mail.example.com:25", Security: mail.Plain},
		"smtp://localhost:1025":           {Address: "127.0.0.1:1025", Security: mail.Plain},
		"smtp://me:secret@localhost:1025": {Address: "127.0.0.1:1025", Security: mail.StartTLSIfOffered, User: "me", Password: "secret"},
	} {
		got := testkit.Must(configure(t, "unused", map[string]string{"smtp": url, "mail-rate": "30/m"}).mail.relay())(t)
		if want.TLS, want.Rate, want.Connections = got.TLS, 0.5, 4; got != want {
			t.Errorf("%s: got %+v", url, got)
		}
	}
}

func TestMistakesInMailAndMQTTSettings(t *testing.T) {
	const from, closed = "alerts@hark.test", "127.0.0.1:0"
	for want, flags := range map[string]map[string]string{
		"with %XX":              {"smtp": "smtp://me:secret/1@" + closed},
		"one of smtp, smtp+":    {"smtp": "me:secret@" + closed},
		"go together":           {"smtp": "smtp://me:secret@" + closed},
		"the password once":     {"smtp": "smtp://me:secret@" + closed, "smtp-password": "secret", "mail-from": from},
		"needs a user":          {"mqtt": "mqtt://" + closed, "mqtt-password": "secret"},
		"holds no certificate":  {"smtp": "smtps://" + closed, "smtp-ca": fileWith(t, "text"), "mail-from": from},
		"is not an address":     {"mail-from": "alerts"},
		"is not a rate":         {"mail-rate": "5/week"},
		"is not a URL":          {"public-url": "alerts.example.com"},
		"mail-templates: ":      {"mail-templates": t.TempDir()},
		"mqtt-topic needs mqtt": {"mqtt-topic": "a"},
		"overlap":               {"mqtt-topic": "a/#, a/b"},
		"starts with mqtts://":  {"mqtt": "mqtt://" + closed, "mqtt-ca": "ca.pem"},
	} {
		flags["listen"], flags["data"] = "localhost:0", t.TempDir()
		config, err := Load("", flags, noEnvironment)
		if err == nil {
			config.LogTo(io.Discard)
			err = Run(t.Context(), config)
		}
		if wantText(t, fmt.Sprint(err), want); strings.Contains(err.Error(), "secret") {
			t.Errorf("the password shows: %v", err)
		}
	}
}

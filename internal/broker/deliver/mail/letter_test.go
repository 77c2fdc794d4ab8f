package mail

import (
	"encoding/json"
	"fmt"
	"maps"
	"mime"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/mailtest"
)

func TestOneMailForABatch(t *testing.T) {
	b := openBroker(t)
	r := newRig(t, b, mailtest.Plain, func(o *Options) { o.Cap = 3 })
	const loft = `{"title":"Loft by the canal","url":"https://flats.test/1?a=1&b=2","description":"Bright, with a balcony.","rent":950.50,"place":{"city":"Utrecht"},"tags":["lift","pets"]}`
	cleared := note("too_hot", 3, 0, `{"sensor":"boiler","celsius":61}`)
	cleared.Cleared = true
	notes := []broker.Notification{cleared, note("cheap", 1, 0.6, `{"name":"Attic"}`), note("cheap", 2, 0.7, loft), note("central", 2, 0.997, loft)}

	m := r.mailOf(notes...)
	testkit.Equal(t, m.Subject, "Loft by the canal and 2 more")
	unsubscribe := strings.Trim(m.Header.Get("List-Unsubscribe"), "<>")
	testkit.Equal(t, m.Text, `2 new matches, 1 alarm cleared

* Loft by the canal (99% match)
  https://flats.test/1?a=1&b=2
  Bright, with a balcony.
  rent: 950.50
  place.city: Utrecht
  tags: lift, pets
  For central (99%), cheap (70%); 4 Mar 2026 09:30 UTC

* Attic (60% match)
  For cheap (60%); 4 Mar 2026 09:30 UTC

* listings (cleared)
  sensor: boiler
  celsius: 61
  For too_hot (cleared); 4 Mar 2026 09:30 UTC

Sent to ada@hark.test for the saved searches of ada.
Unsubscribe: `+unsubscribe+"\n")
	contains(t, m.HTML, `href="https://flats.test/1?a=1&amp;b=2"`, "99% match", ">Cleared<", `href="`+unsubscribe+`"`)
	contains(t, m.Raw, "Auto-Submitted: auto-generated\r\n", "List-Unsubscribe-Post: List-Unsubscribe=One-Click\r\n", "List-Unsubscribe: <https://hark.test/mail/unsubscribe?key=")
	testkit.Equal(t, r.mailOf(cleared).Subject, "Cleared: too_hot in listings")
	testkit.Equal(t, r.mailOf(anyNote).Subject, "cheap: new match in listings")

	capped := r.mailOf(append(notes, note("cheap", 4, 1, `{}`), note("cheap", 5, 0.1, `{}`), note("central", 5, 0.1, `{}`))...)
	testkit.Equal(t, strings.Count(capped.Text, "\n* "), 3)
	contains(t, capped.Text, "4 new matches, 1 alarm cleared", "… and 2 more")
	contains(t, capped.HTML, "… and 2 more")

	other := newRig(t, b, mailtest.Plain)
	testkit.Equal(t, other.mailOf(notes...).Header.Get("Message-ID"), m.Header.Get("Message-ID"))
	testkit.Check(t, other.Send(t.Context(), &deliver.Batch{ID: "next", Channel: channelTo("ada@hark.test", Confirmed), Notifications: notes, Gap: true}))
	if next := other.relay.Await(2); next.Header.Get("Message-ID") == m.Header.Get("Message-ID") || !strings.Contains(next.Text, "no longer kept") {
		t.Fatalf("the next batch, after a gap:\n%s", next.Raw)
	}
	testkit.Check(t, other.send())
	testkit.Equal(t, len(other.relay.Mails()), 2)
}

func TestARankingKeepsItsOrder(t *testing.T) {
	notes := []broker.Notification{note("plain", 4, 0.8, `{}`)}
	for i, degree := range []float64{0.5, 0.9, 0.7} {
		n := note("cheapest", uint64(i+1), degree, `{}`)
		n.Rank = i + 1
		notes = append(notes, n)
	}
	var order []uint64
	for _, n := range bestFirst(notes) {
		order = append(order, n.Event.Seq)
	}
	testkit.Equal(t, order, []uint64{1, 4, 2, 3})
}

func TestEventTextStaysText(t *testing.T) {
	r := newRig(t, openBroker(t), mailtest.Plain)
	headers := slices.Sorted(maps.Keys(r.mailOf(anyNote).Header))
	for text, shown := range map[string]string{
		"a\r\nBcc: eve@hark.test\r\n\r\nb":     "a Bcc: eve@hark.test b",
		"a\r\n.\r\nQUIT\r\n":                   "a . QUIT",
		`<script>alert(1)</script><a href=x`:   `<script>alert(1)</script><a href=x`,
		"=?utf-8?q?a=0D=0Ab?=":                 "=?utf-8?q?a=0D=0Ab?=",
		"{{.To}} \x1b[2J\x00\u202eZoë\u2028日本": "{{.To}} [2J Zoë 日本",
		"javascript:alert(1)":                  "javascript:alert(1)",
		strings.Repeat("é", 5000):              strings.Repeat("é", 80),
	} {
		data, err := json.Marshal(map[string]string{"title": text, "url": text, "text": text, text: text})
		testkit.Check(t, err)
		m := r.mailOf(note("cheap", 1, 1, string(data)))
		testkit.Equal(t, m.Subject, shown)
		testkit.Equal(t, slices.Sorted(maps.Keys(m.Header)), headers)
		contains(t, m.Text, "\n* "+shown, "\n  url: "+shown)
		testkit.Equal(t, strings.Count(m.Text, "\n"), 10)
		testkit.Equal(t, len(regexp.MustCompile(`<script|<a `).FindAllString(m.HTML, -1)), 1)
	}
}

func TestDescriptions(t *testing.T) {
	for data, want := range map[string]string{
		`{}`: "|||[]",
		`{"type":"Feature","properties":{"Name":"Dom","link":"HTTP://a.test/x y"}}`: "Dom|HTTP://a.test/x%20y||[{type Feature}]",
		`{"title":" ","name":7,"url":"//a.test","href":"https://me@a.test"}`:        "7|||[{title } {url //a.test} {href https://me@a.test}]",
		`{"a":[{"b":1},{"b":2},3,[4]],"c":null,"d":{"e":{}},"f":true}`:              "|||[{a.b 1} {a.b 2} {a 3, 4} {f true}]",
	} {
		d := describe([]byte(data))
		testkit.Equal(t, fmt.Sprintf("%s|%s|%s|%v", d.Title, d.URL, d.Summary, d.Fields), want)
	}
	wide := describe([]byte(`{` + strings.Repeat(`"a":1,`, 50) + `"z":{"y":"last"}}`))
	testkit.Equal(t, []any{len(wide.Fields), wide.MoreFields, wide.Field("z.y"), wide.Field("none")}, []any{maxFields, true, "last", ""})
}

func FuzzDescribe(f *testing.F) {
	f.Add(`{"title":"a\r\n=?b","url":"https://a.test","x":[1,{"y":["\ud800"]}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		d := describe([]byte(data))
		if all := fmt.Sprint(d.Title, d.URL, d.Summary, d.Fields); !utf8.ValidString(all) || strings.ContainsFunc(all, unicode.IsControl) {
			t.Fatalf("%q", all)
		}
		line := oneLine(data, 150)
		decoded, err := new(mime.WordDecoder).DecodeHeader(encodeSubject(line))
		testkit.Check(t, err)
		testkit.Equal(t, decoded, line)
	})
}

func TestReplacedTemplates(t *testing.T) {
	load := func(name, text string) (*Templates, error) {
		folder := t.TempDir()
		testkit.Check(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
		return LoadTemplates(folder)
	}
	for _, c := range [][3]string{
		{"matches.html", "{{range .Items}}{{.Tilte}}{{end}}", "Tilte"},
		{"matches.txt", "\n{{if}}", "matches.txt:2"},
		{"matches.txt", " ", "empty"},
		{"invitation.html", `<a href="{{.ConfirmURL}}`, "invitation.html"},
		{"page.html", "{{if .Done}}{{.Who}}{{end}}", "Who"},
		{"match.html", "", `no template "match.html"`},
		{"logo.png", "", "holds none of"},
	} {
		_, err := load(c[0], c[1])
		contains(t, fmt.Sprint(err), c[2])
	}
	templates, err := load("matches.html", `{{range .Items}}<a href="{{link (.Field "shop.site")}}">{{.Field "shop.name"}}</a>{{end}}`)
	testkit.Check(t, err)
	m := newRig(t, openBroker(t), mailtest.Plain, func(o *Options) { o.Templates = templates }).
		mailOf(note("cheap", 1, 1, `{"shop":{"site":"mailto:a@hark.test","name":"<b>"}}`))
	testkit.Equal(t, m.HTML, `<a href="">&lt;b&gt;</a>`)
	contains(t, m.Text, "shop.name: <b>")
}

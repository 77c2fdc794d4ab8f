package demo_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/hark/hark/internal/testkit/browser"
)

// flat is a listing that fits the form as it starts, but for its distance to a grocery.
func flat(title string, metres int) string {
	return fmt.Sprintf(`{"title": %q, "lat": 45.0023, "lon": -30.002, "size": 60, "rent": 900, "grocery": {"name": %[1]q, "metres": %d}}`, title, metres)
}

func TestANewcomerSavesASearchAndUnderstandsIt(t *testing.T) {
	// Few listings come, so that the test's own stay in view.
	d := start(t, nil, "--rate", "0.1", "--mail-spacing", "100ms")
	page := browser.Open(t, d.url+"/demo/")
	page.See(".masthead", "Generated data")
	page.Fill("[name=rent]", "1500")
	page.See(".query", "rent <= 1500")
	page.Click(".search button", "Save this search")
	page.See(".search button", "Saved")
	if saved := d.expect(http.StatusOK, "GET /v1/subscriptions/my-flat", ""); !strings.Contains(saved, "rent <= 1500") {
		t.Errorf("the server has %s", saved)
	}

	// At the usual rate, this share of the generated listings is a match every few seconds.
	page.See(".tally", "of the last 500")
	if fitting, _ := strconv.Atoi(page.Text(".tally strong")); fitting < 40 {
		t.Errorf("only %d of 500 listings fit", fitting)
	}

	// The first match explains itself, and comes as mail.
	d.publish(flat("The first flat", 100))
	page.See(".matches li", "The first flat")
	page.See(".why", "As judged when it was sent to you")
	page.See(".why", "is within your €1,500")
	page.See(".inbox li", "The first flat")
	d.awaitMail("The first flat")

	// Markup stays text in the list, the explanation, the inbox and the mail.
	const markup = "<script>top.hacked = 1</script><img src=x>"
	d.publish(flat(markup, 400))
	page.See(".matches li", markup)
	page.Focus(".matches button:has([title='Degree 0.7'])")
	page.Press(browser.Enter)
	page.See(".why h3", markup)
	page.See(".why .weakest", "400 m to "+markup+" is fairly close")
	if mail := d.awaitMail("top.hacked"); strings.Contains(mail, "<script") || strings.Contains(mail, "<img") {
		t.Errorf("the mail holds markup: %s", mail)
	}
	page.See(".inbox li", markup)
	page.Focus(".inbox button")
	page.Press(browser.Enter)
	page.See(".letter", "you@harkford.example")
	if !browser.Eval[bool](page, `!window.hacked && !document.querySelector('main script, main img, dialog script, dialog img') &&
		(frame => frame.hasAttribute('sandbox') && !/scripts|same-origin/.test(frame.sandbox))(document.querySelector('iframe'))`) {
		t.Error("an event's text became markup, or the mail's frame is no sandbox")
	}
	page.Screenshot("demo-mail")
	page.Click(".letter button", "")

	// A stricter "close" takes matches off the map, and turns the same flat away.
	fitting, _ := strconv.Atoi(page.Text(".tally strong"))
	page.Fill("[name=close]", "200")
	page.See(".why .verdict", "No match.")
	page.Wait(fmt.Sprintf("document.querySelectorAll('.map .match .dot').length < %d", fitting/2))
	d.publish(flat("Turned away", 400) + flat("Next door", 50))
	page.See(".matches li", "Next door")

	// A laxer one, set as the console sets it, shows on the page and lets a farther flat in.
	d.expect(http.StatusOK, "PUT /v1/terms/close", `{"shape": "falling(900m, 1100m)"}`)
	page.See(".tuner .label", "1 km")
	page.Wait(fmt.Sprintf("document.querySelectorAll('.map .match .dot').length > %d", fitting))
	d.publish(flat("A longer walk", 900) + `{"title": {"onclick": "x"}, "lat": "north", "grocery": 5}`)
	page.See(".matches li", "A longer walk")
	if strings.Contains(page.Text(".matches"), "Turned away") {
		t.Error("a flat that was not close was delivered")
	}

	// The keyboard and the pin work the map, and a new visit finds the search again.
	page.Click(".why button", "A miss")
	page.See(".why .verdict", "No match.")
	page.Focus(".map")
	before := browser.Eval[string](page, "document.querySelector('.marker').outerHTML")
	page.Press(browser.Left + browser.Up)
	page.Wait("document.querySelector('.marker').outerHTML !== " + strconv.Quote(before))
	page.Drag(".pin", 60, -40)
	page.See(".search button", "Save the change")
	page.Resize(360, 740)
	page.Go("/demo/")
	page.See(".query", "rent <= 1500")
	page.See(".matches li", "A longer walk")
	if browser.Eval[bool](page, "document.documentElement.scrollWidth > innerWidth") {
		t.Error("the page is wider than a phone")
	}
	page.Focus(".search button.quiet")
	page.Press(browser.Enter)
	page.See(".matches", "Nothing saved yet")
	d.expect(http.StatusNotFound, "GET /v1/subscriptions/my-flat", "")

	// The page and the console lead to each other.
	page.See(".masthead a[href='"+d.url+"/']", "console")
	page.Go("/")
	page.See("header a[href='"+d.url+"/demo/']", "Demo")
	page.Screenshot("demo-console")
}

func TestThePageAsksForAToken(t *testing.T) {
	const token = "a-secret-of-over-twenty-bytes"
	d := start(t, []string{"HARK_ADMIN_TOKEN=" + token}, "--rate", "0.1", "--mail-spacing", "100ms")
	d.header.Set("Authorization", "Bearer "+token)
	page := browser.Open(t, d.url+"/demo/")
	page.Fill("[name=token]", "wrong")
	page.Click("button", "Sign in")
	page.See(".gate", "not known")
	page.Fill("[name=token]", token)
	page.Click("button", "Sign in")
	page.Click(".search button", "Save this search")
	page.See(".search button", "Saved")
	d.publish(flat("The first flat", 100))
	page.See(".matches li", "The first flat")
	page.See(".why", "As judged when it was sent to you")
	page.See(".inbox li", "The first flat")
}

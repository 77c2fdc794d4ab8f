package crash

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/hark/hark/internal/testkit/mailtest"
)

// Either side dies at each step of a mail, also when the relay has kept it and not yet answered.
func TestMailThroughKills(t *testing.T) {
	t.Parallel()
	relay := mailtest.New(t, mailtest.ImplicitTLS)
	s := newSite(t, "--smtp", "smtps://hark:s3cret%20pass@"+relay.Address, "--smtp-ca", relay.CAFile,
		"--mail-from", "alerts@hark.test", "--mail-spacing", "1ms", "--mail-cap", "1000").start()
	people := []string{"ada", "bob", "eve"}
	for _, name := range people {
		s.do(request{method: http.MethodPut, path: "/v1/channels/" + name, body: `{"email":{"to":"` + name + `@hark.test"}}`}, nil)
		for _, id := range []string{"1", "2"} {
			s.do(putting(name+id, subscription{Query: "FROM flats", Channel: name}), nil)
		}
	}
	var want []string
	publish := func() {
		want = append(want, fmt.Sprintf("flat-%02d", len(want)))
		s.do(publishing("flats", want[len(want)-1], `{"title":"`+want[len(want)-1]+`"}`), nil)
	}
	// read returns a person's events, with a mail that came again left out.
	read := func(name string) (titles []string) {
		byID := make(map[string][]string)
		for _, m := range relay.Mails() {
			if m.To != name+"@hark.test" {
				continue
			}
			id, shown := m.Header.Get("Message-ID"), regexp.MustCompile(`flat-\d+`).FindAllString(m.Text, -1)
			if first, again := byID[id]; again {
				sameLines(t, "a mail that came again", shown, first)
				continue
			}
			byID[id], titles = shown, append(titles, shown...)
		}
		return titles
	}
	for _, victim := range []string{"hark", "relay"} {
		for _, step := range []string{"RCPT", "DATA", "taken"} {
			reached, killed := make(chan struct{}, 100), make(chan struct{})
			relay.Hook(func(command, _ string) error {
				if command == step {
					reached <- struct{}{}
					<-killed
				}
				return nil
			})
			publish()
			eventually(t, "a mail at "+step, func() bool { return len(reached) > 0 })
			publish()
			relay.Hook(nil)
			if victim == "hark" {
				s.kill()
				close(killed)
				s.start()
			} else {
				relay.Kill()
				close(killed)
				relay.Start()
			}
			eventually(t, "all mail", func() bool {
				return !slices.ContainsFunc(people, func(name string) bool { return !slices.Contains(read(name), want[len(want)-1]) })
			})
		}
	}
	for _, name := range people {
		sameLines(t, name+"'s events", read(name), want)
	}
}

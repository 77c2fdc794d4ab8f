package mail

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	htmltemplate "html/template"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	texttemplate "text/template"
	"time"

	"github.com/hark/hark/internal/broker"
)

//go:embed templates
var builtInFiles embed.FS

// Each kind of mail has the templates KIND.subject.txt, KIND.txt and KIND.html.
const (
	matchesMail    = "matches"
	invitationMail = "invitation"
)

// Templates make the mails, and the page behind their links.
type Templates struct {
	text *texttemplate.Template
	html *htmltemplate.Template
}

var functions = map[string]any{
	// Only a full match reads as 100%.
	"percent": func(degree float64) string {
		return fmt.Sprintf("%.0f%%", min(math.Round(degree*100), 99+math.Floor(degree)))
	},
	"link": webLink,
}

// LoadTemplates reads the templates in a folder, unless that is "", takes the built-in ones for the rest, and tries them all out.
func LoadTemplates(folder string) (*Templates, error) {
	files, _ := fs.Sub(builtInFiles, "templates") // The path is valid.
	names, _ := fs.Glob(files, "*")
	var replaced []string
	if folder != "" {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name := entry.Name()
			if slices.Contains(names, name) {
				replaced = append(replaced, name)
			} else if extension := path.Ext(name); name[0] != '.' && (extension == ".txt" || extension == ".html") {
				return nil, fmt.Errorf("there is no template %q; the names are %s", name, strings.Join(names, ", "))
			}
		}
		if replaced == nil {
			return nil, fmt.Errorf("%s holds none of %s", folder, strings.Join(names, ", "))
		}
	}
	t := &Templates{texttemplate.New("").Funcs(functions), htmltemplate.New("").Funcs(functions)}
	for _, name := range names {
		source := files
		if slices.Contains(replaced, name) {
			source = os.DirFS(folder)
		}
		if err := t.parse(source, name); err != nil {
			return nil, err
		}
	}
	return t, t.tryOut()
}

func (t *Templates) parse(source fs.FS, name string) (err error) {
	if path.Ext(name) == ".html" {
		_, err = t.html.ParseFS(source, name)
	} else {
		_, err = t.text.ParseFS(source, name)
	}
	return err
}

// tryOut finds the mistakes that show only when a template runs, such as a misspelt field.
func (t *Templates) tryOut() error {
	full := broker.Event{Seq: 1, Topic: "listings", Time: time.Unix(0, 0), Data: []byte(`{"title":"Loft","url":"https://example.com/1","text":"Bright","rent":950}`)}
	samples := []broker.Notification{
		{Subscription: "cheap", Degree: 0.9, Event: full},
		{Subscription: "best", Degree: 0.8, Rank: 1, Event: full},
		{Subscription: "alarm", Cleared: true, Event: broker.Event{Seq: 2, Topic: "sensors", Data: []byte(`{}`)}},
		{Subscription: "alarm", Cleared: true, Event: broker.Event{Seq: 3, Topic: "sensors", Data: []byte(`{}`)}},
	}
	blank := Letter{To: "ada@example.com", Owner: broker.DefaultOwner, Channel: "ada", PublicURL: "https://example.com", UnsubscribeURL: "https://example.com/u"}
	invitation := blank
	invitation.ConfirmURL = "https://example.com/c"
	_, first := t.render(invitationMail, &invitation)
	for _, notifications := range [][]broker.Notification{samples, samples[:1], samples[2:3]} {
		letter := blank
		letter.Gap = len(notifications) > 1
		letter.fill(notifications, 2)
		_, err := t.render(matchesMail, &letter)
		first = cmp.Or(first, err)
	}
	for _, action := range []Action{Confirm, Unsubscribe} {
		for _, page := range []Page{{Action: action}, {Action: action, Valid: true}, {Action: action, Valid: true, Done: true}} {
			_, err := t.Page(page)
			first = cmp.Or(first, err)
		}
	}
	return first
}

// Page renders what a link shows.
func (t *Templates) Page(page Page) ([]byte, error) {
	var html bytes.Buffer
	err := t.html.ExecuteTemplate(&html, "page.html", page)
	return html.Bytes(), err
}

type parts struct{ subject, text, html string }

func (t *Templates) render(kind string, letter *Letter) (parts, error) {
	const maxSubjectRunes = 150
	var subject, text, html strings.Builder
	err := cmp.Or(
		t.text.ExecuteTemplate(&subject, kind+".subject.txt", letter),
		t.text.ExecuteTemplate(&text, kind+".txt", letter),
		t.html.ExecuteTemplate(&html, kind+".html", letter),
	)
	if err == nil && (strings.TrimSpace(text.String()) == "" || strings.TrimSpace(html.String()) == "") {
		err = errors.New("the templates " + kind + ".txt and " + kind + ".html must not come out empty")
	}
	return parts{oneLine(subject.String(), maxSubjectRunes), text.String(), html.String()}, err
}

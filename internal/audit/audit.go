// Package audit finds what subscriptions ask for and the events never offered:
// a field, a readable value or a topic. Such a subscription just stays silent,
// so a misspelling would otherwise look like a lack of matches.
package audit

import (
	"fmt"
	"strings"

	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/spelling"
)

// longestList is how many warnings of one kind are spelled out.
const longestList = 10

// An Audit is told of every subscription, and then of every event. It stops
// looking at events once nothing is in doubt. It is not safe for concurrent use.
type Audit struct {
	fields fieldAudit
	topics topicAudit
}

// New returns an Audit without subscriptions.
func New() *Audit { return &Audit{fields: newFieldAudit(), topics: newTopicAudit()} }

// Expect notes what a subscription asks for. It keeps no reference to its arguments.
func (a *Audit) Expect(id string, query *lang.Query) {
	a.fields.expect(id, query)
	a.topics.expect(id, query.From)
}

// Seal comes after the last Expect, and before the first Observe.
func (a *Audit) Seal() { a.topics.build() }

// Observe notes what a valid event offers. It keeps no reference to data.
func (a *Audit) Observe(topic string, data []byte) {
	a.fields.observe(data)
	a.topics.observe(topic)
}

// InDoubt reports whether more events could still settle something.
func (a *Audit) InDoubt() bool { return a.fields.doubts > 0 || a.topics.unfitted > 0 }

// Warnings returns what is still in doubt, in the order of the subscriptions.
func (a *Audit) Warnings() []string {
	missing, unreadable := list{noun: "missing field"}, list{noun: "unreadable field"}
	unfitted := list{noun: "unfitted FROM clause"}
	a.fields.warn(&missing, &unreadable)
	a.topics.warn(&unfitted)
	return unfitted.appendTo(unreadable.appendTo(missing.appendTo(nil)))
}

// A list holds the first warnings of a kind, and counts the rest.
type list struct {
	noun     string
	warnings []string
	more     int
}

// add calls spell only for a warning that is shown: spelling one may take a search.
func (l *list) add(spell func() string) {
	if len(l.warnings) < longestList {
		l.warnings = append(l.warnings, spell())
	} else {
		l.more++
	}
}

func (l *list) appendTo(warnings []string) []string {
	warnings = append(warnings, l.warnings...)
	if l.more > 0 {
		warnings = append(warnings, "and "+spelling.Count(l.more, "more "+l.noun))
	}
	return warnings
}

// users names the subscriptions that ask for something.
type users struct {
	first string
	count int
}

func (u *users) add(id string) {
	if u.count++; u.count == 1 {
		u.first = strings.Clone(id)
	}
}

func (u users) String() string {
	if u.count == 1 {
		return u.first
	}
	return fmt.Sprintf("%s and %s", u.first, spelling.Count(u.count-1, "other"))
}

// shortened cuts a user's text to a length that suits a message.
func shortened(text string) string {
	const longest = 100
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}

package audit

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/value"
)

// mostClues is the number of doubts up to which searching an event for their
// keys is cheaper than scanning it.
const mostClues = 4

type fieldAudit struct {
	schema *event.Schema
	// inOrder lists the fields as they were first used, and byNumber by their
	// number in the schema, with nil for a path that only leads to others.
	inOrder, byNumber []*field
	subscriptions     int
	// missing counts the fields that no event had, and doubts those and the unread ones.
	missing, doubts int
	// clues, unless nil, hold some bytes for each doubt that an event needs to settle it.
	clues    [][]byte
	document event.Document
	names    nameSample
}

type field struct {
	path  event.Path
	users users
	// lastUser numbers the last subscription that was counted.
	lastUser int
	// unread holds the readings that no value has passed.
	unread          []unread
	seen, seenEmpty bool
}

type unread struct {
	demand demand
	users  users
	// lastUser is as in field.
	lastUser int
	// example tells of the first values that failed.
	example string
}

func (f *field) inDoubt() bool { return !f.seen || len(f.unread) > 0 }

func newFieldAudit() fieldAudit { return fieldAudit{schema: event.NewSchema()} }

func (a *fieldAudit) expect(id string, query *lang.Query) {
	a.subscriptions++
	query.Uses(func(use lang.Use) {
		f := a.fieldOf(use.Path)
		if f.lastUser != a.subscriptions {
			f.lastUser = a.subscriptions
			f.users.add(id)
		}
		for _, reading := range use.Readings {
			a.expectValue(id, f, demand{forTest, reading})
		}
		if use.IsScore {
			a.expectValue(id, f, demand{purpose: forScore})
		}
		if use.IsKey {
			a.expectValue(id, f, demand{purpose: forKey})
		}
	})
}

func (a *fieldAudit) expectValue(id string, f *field, d demand) {
	at := slices.IndexFunc(f.unread, func(u unread) bool { return u.demand == d })
	if at < 0 {
		at, f.unread = len(f.unread), append(f.unread, unread{demand: d})
	}
	if u := &f.unread[at]; u.lastUser != a.subscriptions {
		u.lastUser = a.subscriptions
		u.users.add(id)
	}
}

func (a *fieldAudit) fieldOf(path event.Path) *field {
	number := a.schema.Acquire(event.Root, path)
	for int(number) >= len(a.byNumber) {
		a.byNumber = append(a.byNumber, nil)
	}
	if a.byNumber[number] == nil {
		a.byNumber[number] = &field{path: a.schema.Fields().Path(number)}
		a.inOrder = append(a.inOrder, a.byNumber[number])
		a.missing++
		a.doubts++
	}
	return a.byNumber[number]
}

func (a *fieldAudit) observe(data []byte) {
	if a.doubts == 0 {
		return
	}
	if a.mayHelp(data) {
		a.scan(data)
	}
	if a.missing > 0 {
		a.names.offer(data)
	}
}

func (a *fieldAudit) mayHelp(data []byte) bool {
	return a.clues == nil || slices.ContainsFunc(a.clues, func(clue []byte) bool { return bytes.Contains(data, clue) })
}

func (a *fieldAudit) scan(data []byte) {
	defer a.document.Reset()
	if a.document.Scan(a.schema.Fields(), data) != nil {
		return
	}
	for _, number := range a.document.Present() {
		if f := a.byNumber[number]; f != nil && f.inDoubt() && a.document.Exists(number, event.Whole) {
			a.examine(f, number)
		}
	}
	if a.doubts <= mostClues && len(a.clues) != a.doubts+1 {
		a.findClues()
	}
}

func (a *fieldAudit) examine(f *field, number event.Field) {
	if !f.seen {
		f.seen = true
		a.missing--
	}
	f.seenEmpty = f.seenEmpty || a.document.Empties(number, event.Whole) != 0
	values := a.document.Values(number, event.Whole)
	for i := len(f.unread) - 1; i >= 0 && len(values) > 0; i-- {
		u := &f.unread[i]
		if u.demand.isMetBy(values) {
			f.unread = slices.Delete(f.unread, i, i+1)
		} else if u.example == "" {
			u.example = u.demand.describeFailure(values)
		}
	}
	if !f.inDoubt() {
		a.doubts--
	}
}

// findClues takes from the last key of each doubt its longest run of characters
// that JSON can spell in only one other way, with \u.
func (a *fieldAudit) findClues() {
	a.clues = [][]byte{[]byte(`\u`)}
	for _, f := range a.inOrder {
		if !f.inDoubt() {
			continue
		}
		keys := keysOf(f.path)
		var clue string
		for run := range strings.FieldsFuncSeq(keys[len(keys)-1], hasOtherSpellings) {
			if len(run) > len(clue) {
				clue = run
			}
		}
		a.clues = append(a.clues, []byte(clue))
	}
}

// hasOtherSpellings errs toward yes. The Kelvin sign becomes a K in NFC.
func hasOtherSpellings(r rune) bool { return r > 'z' || r == 'K' || !event.InName(r) }

func keysOf(path event.Path) []string {
	var keys []string
	for _, step := range path {
		if !step.IsIndex {
			keys = append(keys, step.Key)
		}
	}
	return keys
}

func (a *fieldAudit) warn(missing, unreadable *list) {
	for _, f := range a.inOrder {
		if !f.seen {
			missing.add(func() string {
				warning := fmt.Sprintf("no event had the field %s (used by %s)", shortened(f.path.String()), f.users)
				if nearest, ok := a.names.nearest(keysOf(f.path)); ok {
					warning += "; the nearest name seen is " + shortened(nearest)
				}
				return warning
			})
			continue
		}
		for _, u := range f.unread {
			// An empty array makes a test false, which is an answer.
			if u.example == "" && f.seenEmpty && u.demand.purpose == forTest {
				continue
			}
			unreadable.add(func() string {
				held := "it was always null"
				if u.example != "" {
					held = u.example
				} else if f.seenEmpty {
					held = "it never had a value"
				}
				return fmt.Sprintf("the field %s could never be read as %s (used by %s); %s", shortened(f.path.String()), u.demand, u.users, held)
			})
		}
	}
}

// Columns returns the names under which a table could hold the fields in use,
// those of them that are read as dates or times, and those that are read as text.
// Call it before Observe.
func (a *Audit) Columns() (all, dates, texts []string) {
	for _, f := range a.fields.inOrder {
		names := ColumnsOf(f.path)
		all = append(all, names...)
		if f.awaits(value.AsTime, value.AsDate) {
			dates = append(dates, names...)
		}
		if f.awaits(value.AsText, value.AsStrictText) {
			texts = append(texts, names...)
		}
	}
	return all, dates, texts
}

func (f *field) awaits(readings ...value.Reading) bool {
	return slices.ContainsFunc(f.unread, func(u unread) bool { return u.demand.purpose == forTest && slices.Contains(readings, u.demand.reading) })
}

// ColumnsOf returns the names under which a table could hold a path: PM2.5 is
// one column, or a part of the column PM2.
func ColumnsOf(path event.Path) []string {
	keys := keysOf(path)
	return slices.Compact([]string{keys[0], strings.Join(keys, ".")})
}

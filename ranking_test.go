package hark_test

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/testkit/resort"
)

// airFile holds hourly readings from 12 sites in Beijing, from the UCI Machine Learning Repository.
const airFile = "beijing_air_12_sites.csv.gz"

// One type's memory is read as the other's.
func TestPublicAndInnerTypesHaveOneLayout(t *testing.T) {
	var layout func(reflect.Type) string
	layout = func(of reflect.Type) string {
		text := fmt.Sprint(of.Size(), " bytes")
		for field := range of.Fields() {
			kind := field.Type.String()
			if field.Type.Kind() == reflect.Pointer {
				kind = "pointer to " + layout(field.Type.Elem())
			}
			text += fmt.Sprintf(", %s at %d is %s", field.Name, field.Offset, kind)
		}
		return text
	}
	if public, inner := layout(reflect.TypeFor[hark.Notification]()), layout(reflect.TypeFor[notice.Notification]()); public != inner {
		t.Errorf("the layouts differ:\n%s\n%s", public, inner)
	}
}

func atSecond(second int) time.Time { return time.Date(2024, 5, 1, 12, 0, second, 0, time.UTC) }

// publishScores publishes one event a second, whose Seq is that second.
func publishScores(t *testing.T, engine *hark.Engine, firstSecond int, scores ...float64) (notes []hark.Notification) {
	t.Helper()
	for i, score := range scores {
		second := firstSecond + i
		event := hark.Event{Time: atSecond(second), Data: fmt.Appendf(nil, `{"v":%v}`, score), Seq: uint64(second)}
		var err error
		if notes, err = engine.Publish(t.Context(), event, notes); err != nil {
			t.Fatal(err)
		}
	}
	return notes
}

// checkRanked wants a list of id#rank=score@seq.
func checkRanked(t *testing.T, what string, notes []hark.Notification, want string) {
	t.Helper()
	var got []string
	for _, note := range notes {
		got = append(got, fmt.Sprintf("%s#%d=%v@%d", note.Subscription, note.Rank, note.Score, note.Event.Seq))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("%s: got %v, want %s", what, got, want)
	}
}

func TestTheClockPromotesAndEndsPeriods(t *testing.T) {
	engine := newEngine(t)
	subscribe(t, engine, "slide", "TOP 1 BY v PER 10s")
	subscribe(t, engine, "digest", "TOP 2 BY v ASC EVERY 1m")
	if due, waits := engine.NextDue(); waits {
		t.Errorf("an empty engine waits for %v", due)
	}
	checkRanked(t, "arrivals", publishScores(t, engine, 0, 9, 5, 7), "slide#1=9@0")
	members, _ := engine.Members("digest")
	checkRanked(t, "Members", members, "digest#1=5@1 digest#2=7@2")
	if due, _ := engine.NextDue(); !due.Equal(atSecond(10)) {
		t.Errorf("NextDue is %v", due)
	}
	checkRanked(t, "too early", engine.Advance(atSecond(10).Add(-1), nil), "")
	checkRanked(t, "Advance", engine.Advance(atSecond(60), members[:1]), "digest#1=5@1 slide#1=7@2 digest#1=5@1 digest#2=7@2")
	checkRanked(t, "a late event", publishScores(t, engine, 3, 4), "slide#1=4@3")
	checkRanked(t, "Flush", engine.Flush(nil), "digest#1=4@3")
	checkRanked(t, "Flush again", engine.Flush(nil), "")
	checkRanked(t, "after Flush", engine.Advance(atSecond(600), nil), "")
	if due, waits := engine.NextDue(); waits {
		t.Errorf("a drained engine waits for %v", due)
	}
}

func TestMembersOfWhatDoesNotRank(t *testing.T) {
	engine := newEngine(t)
	subscribe(t, engine, "plain", "v > 0")
	subscribe(t, engine, "once", "ONCE PER v")
	publishScores(t, engine, 0, 1)
	for id, exists := range map[string]bool{"plain": true, "once": true, "absent": false, "": false, "#1": false} {
		if members, found := engine.Members(id); found != exists || len(members) > 0 {
			t.Errorf("%q: got %v, %t", id, members, found)
		}
	}
}

func TestSaveAndRestore(t *testing.T) {
	engine := newEngine(t, hark.WithMinDegree(0.2))
	setTerm(t, engine, "high", "rising(0, 10)")
	subscribe(t, engine, "s", "v IS high TOP 1 PER 3s ONCE PER v")
	checkRanked(t, "before", publishScores(t, engine, 0, 9, 3, 1), "s#1=0.9@0")
	var saved bytes.Buffer
	if err := engine.Save(&saved); err != nil {
		t.Fatal(err)
	}
	if err := newEngine(t).Restore(bytes.NewReader(saved.Bytes()[:saved.Len()-1])); err == nil {
		t.Error("a cut snapshot was accepted")
	}
	second := newEngine(t)
	if err := second.Restore(&saved); err != nil {
		t.Fatal(err)
	}
	for _, e := range []*hark.Engine{engine, second} {
		checkRanked(t, "after", publishScores(t, e, 6, 2, 9), "s#1=0.3@1 s#1=0.2@6")
	}
}

func TestRankingOptions(t *testing.T) {
	var reports []error
	engine := newEngine(t, hark.WithWindowLimit(2, 1<<20), hark.WithRepeatLimit(2), hark.WithReport(func(err error) { reports = append(reports, err) }))
	subscribe(t, engine, "window", "TOP 1 BY v PER 1h")
	subscribe(t, engine, "keys", "ONCE PER v")
	publishScores(t, engine, 0, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1)
	if stats := engine.Stats(); stats.DroppedEvents == 0 || stats.ForgottenKeys != 10 || len(reports) != 2 {
		t.Errorf("got %+v, and the reports %v", stats, reports)
	}
	for name, option := range map[string]func(){
		"WithMinDegree": func() { hark.WithMinDegree(2) }, "WithRepeatLimit": func() { hark.WithRepeatLimit(0) },
		"WithWindowLimit's events": func() { hark.WithWindowLimit(0, 1) }, "WithWindowLimit's bytes": func() { hark.WithWindowLimit(1, -1) },
	} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("%s takes a wrong value", name)
				}
			}()
			option()
		}()
	}
}

type airReading struct {
	Year, Month, Day, Hour int
	Station                string
	Particles              *float64 `json:"PM2.5"`
}

func TestRankingsOfBeijingAirAgreeWithSorting(t *testing.T) {
	t.Parallel()
	events := readEvents(t, airFile)
	rows := decodeAll[airReading](t, events)
	for i, row := range rows {
		events[i].Seq, events[i].Time = uint64(i), time.Date(row.Year, time.Month(row.Month), row.Day, row.Hour, 0, 0, 0, time.UTC)
	}
	slices.SortStableFunc(events, func(a, b hark.Event) int { return a.Time.Compare(b.Time) })
	// The model sorts the window for each event, so it gets a part of the years.
	for query, c := range map[string]struct {
		rule   resort.Rule
		events int
	}{
		"TOP 10 DISTINCT station BY PM2.5 EVERY 1h": {resort.Rule{K: 10, Distinct: true, Digest: true, Period: resort.Period{Length: time.Hour}}, len(events)},
		"TOP 3 BY PM2.5 PER 24h":                    {resort.Rule{K: 3, Period: resort.Period{Length: 24 * time.Hour}}, 10_000},
		"TOP 3 LATEST station BY PM2.5 PER 24h":     {resort.Rule{K: 3, Latest: true, Period: resort.Period{Length: 24 * time.Hour}}, 50_000},
	} {
		engine, model := newEngine(t), resort.New(c.rule)
		subscribe(t, engine, "s", query)
		var got []hark.Notification
		var want []resort.Delivery
		for _, event := range events[:min(lighter(c.events), len(events))] {
			var err error
			if got, err = engine.Publish(t.Context(), event, got); err != nil {
				t.Fatal(err)
			}
			row := rows[event.Seq]
			sight := resort.Sight{Seq: event.Seq, Degree: 1, Score: math.NaN(), Key: resort.Key(row.Station)}
			if row.Particles != nil {
				sight.Score = *row.Particles
			}
			want = append(append(want, model.Advance(event.Time)...), model.Arrive(sight)...)
		}
		got, want = engine.Flush(got), append(want, model.Flush()...)
		if len(want) < 50 || !slices.EqualFunc(got, want, func(note hark.Notification, d resort.Delivery) bool {
			return note.Event.Seq == d.Seq && int(note.Rank) == d.Rank && note.Score == d.Score
		}) {
			t.Errorf("%s: its %d deliveries are not the model's %d", query, len(got), len(want))
		}
	}
}

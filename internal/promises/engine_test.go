package promises

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/testkit"
)

// A savedEngine is what the library's Save wrote, and what that very engine then made of more events.
type savedEngine struct {
	State  []byte
	Events []string
	Notes  []string
}

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// run publishes an event a minute, moves the clock to the end, and returns a line for each notification.
func run(t *testing.T, engine *hark.Engine, from, end time.Time, events []string) (lines []string) {
	add := func(turn int, notes []hark.Notification) {
		for _, n := range notes {
			line := fmt.Sprintf("%d %s %d %.6f %t", turn, n.Subscription, n.Rank, n.Degree, n.Cleared)
			if n.Rank > 0 {
				line += " " + string(n.Event.Data)
			}
			lines = append(lines, line)
		}
	}
	for i, data := range events {
		add(i, testkit.Must(engine.Publish(t.Context(), hark.Event{Topic: "listings", Time: from.Add(time.Duration(i) * time.Minute), Data: []byte(data)}, nil))(t))
	}
	add(len(events), engine.Advance(end, nil))
	slices.Sort(lines)
	return lines
}

func goOnWith(t *testing.T, engine *hark.Engine, events []string) []string {
	return run(t, engine, noon.Add(time.Hour), noon.Add(72*time.Hour), events)
}

func saveEngine(t *testing.T) []byte {
	engine := hark.New()
	defer func() { testkit.Check(t, engine.Close()) }()
	for id, query := range statefulQueries() {
		if !strings.Contains(query, "rooms(") {
			testkit.Check(t, engine.Subscribe(id, query))
		}
	}
	run(t, engine, noon, noon.Add(time.Hour), slices.Concat(earlyListings, lateListings))
	var state bytes.Buffer
	testkit.Check(t, engine.Save(&state))
	return testkit.Must(json.Marshal(savedEngine{state.Bytes(), furtherListings, goOnWith(t, engine, furtherListings)}))(t)
}

func TestTheSavedEngineOfEveryFormatGoesOn(t *testing.T) {
	t.Parallel()
	for format := 1; format <= journal.Format; format++ {
		var saved savedEngine
		testkit.Check(t, json.Unmarshal(testkit.Must(os.ReadFile(unpack(t, format).path(engineName)))(t), &saved))
		engine := hark.New()
		testkit.Check(t, engine.Restore(bytes.NewReader(saved.State)))
		if got := goOnWith(t, engine, saved.Events); got == nil || !slices.Equal(got, saved.Notes) {
			t.Errorf("format %d gives\n%s\nand not\n%s", format, strings.Join(got, "\n"), strings.Join(saved.Notes, "\n"))
		}
		testkit.Check(t, engine.Close())
		saved.State[len("hark engine\n")] = 255
		if err := hark.New().Restore(bytes.NewReader(saved.State)); err == nil || !strings.Contains(err.Error(), "format 255") {
			t.Errorf("a newer format: %v", err)
		}
	}
}

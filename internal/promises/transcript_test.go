package promises

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

// A transcript is what the release that wrote some data answered about it, and then as it went on with it.
// It is stored with the data, so that no later change of the script can weaken it.
type transcript struct {
	// Formats are those of hark version.
	Formats map[string]any `json:"formats"`
	Admin   string         `json:"admin"`
	Steps   []step         `json:"steps"`
}

type step struct {
	request
	Status int `json:"status"`
	Answer any `json:"answer"`
}

// anything stands in an answer for a value that may differ.
const anything = "*"

// play repeats a reading until it is as wanted, since pushes take their time.
func (r *rig) play(s step, patience time.Duration) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		status, answer := r.send(s.request)
		wrong := difference("answer", s.Answer, answer)
		if status != s.Status {
			wrong = fmt.Sprintf("the status is %d, not %d: %v", status, s.Status, answer)
		}
		if wrong == "" {
			return nil
		}
		if isReading := strings.HasPrefix(s.Do, "GET ") || s.Do == "RECEIVED"; !isReading || time.Now().After(deadline) {
			return fmt.Errorf("%s: %s, in %.1000s", s.Do, wrong, fmt.Sprint(answer))
		}
	}
}

// telling are the fields that say something by their absence. A later release may add any other.
var telling = []string{"gap", "gaps", "lost", "dropped", "cleared", "next", "vocabulary_changed"}

// difference returns the first, or "".
func difference(at string, want, got any) string {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for _, key := range telling {
				if want[key] == nil && got[key] != nil && got[key] != false && got[key] != 0.0 {
					return fmt.Sprintf("%s.%s is %v", at, key, got[key])
				}
			}
			for _, key := range slices.Sorted(maps.Keys(want)) {
				if wrong := difference(at+"."+key, want[key], got[key]); wrong != "" {
					return wrong
				}
			}
			return ""
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				if wrong := difference(fmt.Sprintf("%s[%d]", at, i), want[i], got[i]); wrong != "" {
					return wrong
				}
			}
			return ""
		}
	case float64:
		// Processors round a score in their own ways.
		if got, ok := got.(float64); ok && math.Abs(got-want) <= 1e-9*math.Abs(want) {
			return ""
		}
	default:
		if want == anything || want == got {
			return ""
		}
	}
	spelledGot, _ := json.Marshal(got) // Both came from JSON.
	spelledWant, _ := json.Marshal(want)
	return fmt.Sprintf("%s is %.1000s, not %.1000s", at, spelledGot, spelledWant)
}

// blur puts anything in place of the fields with these names, at any depth but within events.
func blur(value any, names ...string) any {
	switch value := value.(type) {
	case map[string]any:
		blurred := maps.Clone(value)
		for key, member := range value {
			if slices.Contains(names, key) {
				blurred[key] = anything
			} else if key != "event" {
				blurred[key] = blur(member, names...)
			}
		}
		return blurred
	case []any:
		blurred := make([]any, len(value))
		for i, item := range value {
			blurred[i] = blur(item, names...)
		}
		return blurred
	}
	return value
}

func TestOnlyNewFieldsAreNoDifference(t *testing.T) {
	const original = `{"id": "a", "time": "now", "seq": 1, "items": [{"done": true}, {}]}`
	tryChanges(t, original, strings.Clone, func(promised, current string) ([]string, error) {
		return []string{difference("", blur(decoded([]byte(promised)), "time"), decoded([]byte(current)))}, nil
	}, []change{
		{`"now"`, `"later"`, ""},
		{`{}`, `{"added": 1}`, ""},
		{`{}`, `{"gap": true}`, ".items[1].gap is true"},
		{`"a"`, `"b"`, ".id is"},
		{`"id": "a", `, ``, ".id is null"},
		{`1`, `2`, ".seq is 2"},
		{`true`, `false`, ".items[0].done"},
		{`, {}`, ``, ".items is"},
		{`{}`, `{}, {}`, ".items is"},
		{`{}`, `[]`, ".items[1] is"},
	})
}

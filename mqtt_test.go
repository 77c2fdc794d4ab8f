package hark_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hark/hark/internal/testkit/corpus"
)

// mqttOnly says why a case of MQTT 3.1.1, section 4.7, has no counterpart, or returns "".
func mqttOnly(filter, topic string) string {
	switch {
	case filter != "" && slices.Contains(strings.Split(filter+"/"+topic, "/"), ""):
		return "MQTT allows empty levels, and a word is never empty"
	case strings.Contains(filter+topic, " "):
		return "MQTT allows spaces, and a word holds none"
	case strings.HasPrefix(topic, "$") && strings.IndexAny(filter, "+#") == 0:
		return "MQTT hides $ topics from wildcards, and here $ is an ordinary character"
	}
	return ""
}

func TestMQTTTopicExamples(t *testing.T) {
	text, err := os.ReadFile(corpus.Path(t, "conformance/mqtt_topics.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	translate, applied := strings.NewReplacer("/", ".", "+", "*").Replace, 0
	for line := range strings.Lines(string(text)) {
		var example struct {
			Filter, Topic string
			Expect        any
		}
		if err := json.Unmarshal([]byte(line), &example); err != nil {
			t.Fatal(err)
		}
		if reason := mqttOnly(example.Filter, example.Topic); reason != "" {
			t.Logf("%q on %q does not apply: %s", example.Filter, example.Topic, reason)
			continue
		}
		applied++
		query, event := "FROM "+translate(example.Filter), newEvent(translate(example.Topic), "{}")
		var c languageCase
		switch example.Expect {
		case true:
			c = languageCase{query: query, outcomes: []outcome{{event, 1}}}
		case false:
			c = languageCase{query: query, outcomes: []outcome{{event, 0}}}
		default:
			c = languageCase{refused: []string{query}}
		}
		t.Run(query+" on "+event.Topic, c.run)
	}
	if applied < 20 {
		t.Errorf("only %d examples applied", applied)
	}
}

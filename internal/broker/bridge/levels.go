package bridge

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/eclipse/paho.golang/paho"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/event"
)

// Devices often say who they are only in their topics, and the keys of TOP and ONCE PER are fields.
// So a filter may name a wildcard, as in air/+site, and that level becomes a field.

// valueField holds a payload that is not an object, such as 21.5.
const valueField = "value"

// A namedFilter has a name, or "", for each of its levels.
type namedFilter struct{ levels, names []string }

func namesOf(filter string) []string {
	names := levelsOf(filter)
	for i, level := range names {
		if name, isWildcard := strings.CutPrefix(level, "+"); isWildcard {
			names[i] = name
		} else {
			names[i] = ""
		}
	}
	return names
}

// withoutNames returns a filter as MQTT spells it.
func withoutNames(filter string) string {
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		if strings.HasPrefix(level, "+") {
			levels[i] = "+"
		}
	}
	return strings.Join(levels, "/")
}

func checkNames(filter string) error {
	names := namesOf(filter)
	for i, name := range names {
		switch {
		case strings.ContainsFunc(name, func(r rune) bool { return !event.InName(r) }):
			return fmt.Errorf("%q cannot name a field; use letters, digits and _, as in sensors/+room", name)
		case name == valueField:
			return fmt.Errorf("the field %s is for a payload that is not an object; give the level another name", name)
		case name != "" && slices.Contains(names[:i], name):
			return fmt.Errorf("two levels are named %s", name)
		}
	}
	return nil
}

func separateNames(filters []string) (plain []string, named []namedFilter) {
	for _, filter := range filters {
		bare := withoutNames(filter)
		if plain = append(plain, bare); bare != filter {
			named = append(named, namedFilter{levelsOf(bare), namesOf(filter)})
		}
	}
	return plain, named
}

// dataOf returns a payload with the fields that its filter names. One that is not JSON stays as it is.
func (br *Bridge) dataOf(m *paho.Publish) []byte {
	if br.named == nil {
		return m.Payload
	}
	levels := strings.Split(m.Topic, "/")
	at := slices.IndexFunc(br.named, func(f namedFilter) bool { return overlap(f.levels, levels) })
	if at < 0 || !jsontext.Value(m.Payload).IsValid(jsontext.AllowDuplicateNames(true)) {
		return m.Payload
	}
	payload := bytes.TrimSpace(m.Payload)
	var data []byte
	if payload[0] == '{' {
		data = bytes.Clone(bytes.TrimSpace(payload[:len(payload)-1]))
	} else {
		data = append([]byte(`{"`+valueField+`":`), payload...)
	}
	// These come last, and so count. The MQTT broker's access rules vouch for a topic, and nothing for a payload.
	for i, name := range br.named[at].names {
		if name == "" {
			continue
		}
		if len(data) > len("{") {
			data = append(data, ',')
		}
		data, _ = jsontext.AppendQuote(append(data, `"`+name+`":`...), levels[i]) // It replaces what is not UTF-8.
	}
	return append(data, '}')
}

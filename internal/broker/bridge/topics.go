package bridge

import (
	"fmt"
	"strings"

	"github.com/hark/hark/internal/broker/deliver/mqtt"
	"github.com/hark/hark/internal/topic"
)

// topicOf makes each level one word, so that wildcards on both sides line up. What a word cannot hold, and an empty level, become _.
func topicOf(mqttTopic string) string {
	levels := strings.Split(mqttTopic, "/")
	for i, level := range levels {
		if level == "" {
			level = "_"
		}
		levels[i] = strings.Map(func(r rune) rune {
			if topic.InWord(r) {
				return r
			}
			return '_'
		}, level)
	}
	return strings.Join(levels, ".")
}

// CheckFilters also refuses two that overlap, since an MQTT broker may send a message once for each.
func CheckFilters(filters []string) error {
	const maxFilters = 1000
	if len(filters) > maxFilters {
		return fmt.Errorf("give at most %d filters", maxFilters)
	}
	for i, filter := range filters {
		if err := mqtt.CheckText(filter); err != nil {
			return fmt.Errorf("%.100q: %w", filter, err)
		}
		if err := checkNames(filter); err != nil {
			return fmt.Errorf("%q: %w", filter, err)
		}
		levels := levelsOf(withoutNames(filter))
		for at, level := range levels {
			if strings.ContainsAny(level, "+#") && level != "+" && (level != "#" || at < len(levels)-1) {
				return fmt.Errorf("%q: + stands for a whole level, and # for all the last ones, as in sensors/+/readings/#", filter)
			}
		}
		for _, earlier := range filters[:i] {
			if overlap(levelsOf(withoutNames(earlier)), levels) {
				return fmt.Errorf("%q and %q overlap, so a message could be stored twice; give one filter that covers both", earlier, filter)
			}
		}
	}
	return nil
}

// levelsOf leaves out the group of a shared subscription.
func levelsOf(filter string) []string {
	levels := strings.Split(filter, "/")
	if len(levels) > 2 && levels[0] == "$share" {
		return levels[2:]
	}
	return levels
}

// overlap reports whether some topic fits both filters.
func overlap(a, b []string) bool {
	// No wildcard stands for a first level that starts with $.
	if strings.HasPrefix(a[0], "$") != strings.HasPrefix(b[0], "$") {
		return false
	}
	for ; len(a) > 0 && len(b) > 0; a, b = a[1:], b[1:] {
		switch {
		case a[0] == "#" || b[0] == "#":
			return true
		case a[0] != b[0] && a[0] != "+" && b[0] != "+":
			return false
		}
	}
	// What is left is of one filter. A last # also fits its parent.
	return len(a)+len(b) == 0 || append(a, b...)[0] == "#"
}

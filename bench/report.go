package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hark/hark/internal/experiment/topics"
)

// report is all that a run measured.
type report struct {
	Machine    machine        `json:"machine"`
	Seed       uint64         `json:"seed"`
	Events     int            `json:"events"`
	Rounds     int            `json:"rounds"`
	Cases      []caseResult   `json:"cases,omitempty"`
	Structures *topics.Result `json:"topic_structures,omitempty"`
	HotTopics  *hotResult     `json:"hot_topics,omitempty"`
	Targets    []verdict      `json:"targets,omitempty"`
}

type machine struct {
	Go        string `json:"go"`
	Platform  string `json:"platform"`
	Processor string `json:"processor,omitempty"`
	Cores     int    `json:"cores"`
}

type caseResult struct {
	Workload       string          `json:"workload"`
	Subscriptions  int             `json:"subscriptions"`
	MatchesAnEvent float64         `json:"matches_an_event"`
	DNanoseconds   float64         `json:"d_ns"`
	Hark           matcherResult   `json:"hark"`
	Peers          []matcherResult `json:"peers,omitempty"`
	LeftOut        []leftOut       `json:"left_out,omitempty"`
	Load           *loadResult     `json:"load,omitempty"`
}

// matcherResult holds figures for one event or one subscription.
type matcherResult struct {
	Name                 string  `json:"name"`
	EventNanoseconds     float64 `json:"event_ns"`
	EventD               float64 `json:"event_d"`
	Allocations          float64 `json:"allocations_an_event"`
	SubscribeNanoseconds float64 `json:"subscribe_ns"`
	SubscribeD           float64 `json:"subscribe_d"`
	HeapBytes            float64 `json:"heap_bytes_a_subscription"`
	// EventsChecked is on how many events a peer agreed with hark, or hark with plain evaluation.
	EventsChecked int `json:"events_checked"`
}

type leftOut struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

type loadResult struct {
	TwoCoreGain   float64 `json:"two_core_gain"`
	ChurnSlowdown float64 `json:"slowdown_while_replacing"`
	ChurnRate     float64 `json:"replacements_a_second"`
}

func (c caseResult) matchers() []matcherResult { return append([]matcherResult{c.Hark}, c.Peers...) }

func (c caseResult) matcher(name string) (result matcherResult, measured bool) {
	for _, candidate := range c.matchers() {
		if candidate.Name == name {
			return candidate, true
		}
	}
	return result, false
}

func thisMachine() machine {
	this := machine{Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH, Cores: runtime.GOMAXPROCS(0)}
	description, _ := os.ReadFile("/proc/cpuinfo") // Only Linux has it; elsewhere the processor goes unnamed.
	for line := range strings.Lines(string(description)) {
		if key, name, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			this.Processor = strings.TrimSpace(name)
		}
	}
	return this
}

func (r report) writeJSON(directory string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(directory, "results.json"), append(text, '\n'), 0o644)
}
